"""The deep belief network: two RBMs trained in turn, then fine-tuned with an output layer (Hinton et al. 2006)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from slopewise.models.fitted import FitContext
from slopewise.models.networks.layers import Dense
from slopewise.models.networks.model import NetworkModel
from slopewise.models.networks.rbm import Rbm
from slopewise.models.networks.scaling import Scaler, Scaling, fit_minmax, fit_zscore, scale_members
from slopewise.models.networks.stack import LayerStack
from slopewise.models.settings import DbnSettings, NetworkSettings
from slopewise.models.splits import ValidationSplit
from slopewise.models.training.network import PopulationMember
from slopewise.models.training.trainer import train_networks
from slopewise.optimizers.descent import Sgd
from slopewise.optimizers.settings import SgdSettings
from slopewise.progress import sub_reporter

_PRETRAINING_SHARE = 0.1  # each RBM's share of the progress
_RBM_SETTINGS = NetworkSettings(ridge=0, validation_share=0, target_error=0)


class Dbn(NetworkModel):
    """The deep belief network. Its RBMs see inputs from 0 to 1; with `standardise`, it is fine-tuned on z-scores."""

    @staticmethod
    def network(settings: DbnSettings, inputs: int) -> LayerStack:
        first, second = settings.first_hidden, settings.second_hidden
        hidden = Dense(inputs, first, "sigmoid", is_first=True), Dense(first, second, "sigmoid")
        return LayerStack(inputs, (*hidden, Dense(second, 1, None)))

    @staticmethod
    def scaling(settings: DbnSettings) -> Scaler:
        return fit_zscore if settings.standardise else fit_minmax

    @classmethod
    def fit_members(cls, members: Sequence[PopulationMember], context: FitContext) -> list[Self]:
        members = list(members)
        indices = [index for index, member in enumerate(members) if member.settings.rbm_epochs]
        chosen = [members[index] for index in indices]
        minmax_members, minmax_scalings = scale_members(chosen, [fit_minmax] * len(chosen))
        _, scalings = scale_members(chosen, [cls.scaling(member.settings) for member in chosen])
        for index, layers, old, new in zip(
            indices, pretrain_rbms(minmax_members, context), minmax_scalings, scalings, strict=True
        ):
            member = members[index]
            start = np.concatenate([layers, member.initial_weights[len(layers) :]])
            _change_scaling(start, member.settings.first_hidden, old, new)
            members[index] = replace(member, initial_weights=start)
        return super().fit_members(
            members, replace(context, report=sub_reporter(context.report, 2 * _PRETRAINING_SHARE, 1))
        )


def pretrain_rbms(members: Sequence[PopulationMember], context: FitContext) -> list[NDArray[np.floating]]:
    """Train each member's two RBMs in turn, without labels, and return their weights as its two hidden layers."""
    splits = {member.split: ValidationSplit(member.split.training) for member in members}
    learnt: list[NDArray[np.floating]] = [np.empty(0)] * len(members)
    for level in (1, 2):
        rbms = []
        for member, below in zip(members, learnt, strict=True):
            settings, batch_size = member.settings, member.optimizer_settings.batch_size
            rbm = Rbm((member.network.inputs, settings.first_hidden, settings.second_hidden)[: level + 1])
            descent = SgdSettings(
                batch_size,
                settings.rbm_epochs,
                0,
                learning_rate=settings.rbm_learning_rate,
                per_sample=False,
                average_weights=False,
            )
            start = np.concatenate(
                [below, rbm.initial_weights(np.random.default_rng([context.seed, 5, level]))]
            )
            rbms.append(PopulationMember(rbm, _RBM_SETTINGS, descent, splits[member.split], start))
        report = sub_reporter(context.report, (level - 1) * _PRETRAINING_SHARE, level * _PRETRAINING_SHARE)
        trained = train_networks(
            rbms, replace(context, optimizer=Sgd, report=report), f"Pre-training RBM {level}"
        )
        visible = [
            member.settings.first_hidden if level == 2 else member.network.inputs for member in members
        ]
        learnt = [weights[:-count] for weights, count in zip(trained, visible, strict=True)]
    return learnt


def _change_scaling(weights: NDArray[np.floating], hidden: int, old: Scaling, new: Scaling) -> None:
    """Change the first layer in place, so that it does on inputs scaled by `new` what it did by `old`."""
    count = len(old["scale"]) * hidden
    matrix = weights[:count].reshape(-1, hidden)
    weights[count : count + hidden] += ((new["centre"] - old["centre"]) / old["scale"]) @ matrix
    matrix *= (new["scale"] / old["scale"])[:, None]
