"""ADAANN: Real AdaBoost (Friedman, Hastie and Tibshirani 2000) over small networks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.fitted import FitContext
from slopewise.models.networks.model import NetworkModel
from slopewise.models.networks.perceptron import Mlp
from slopewise.models.splits import ValidationSplit
from slopewise.models.tensors import to_device
from slopewise.models.training.network import PopulationMember
from slopewise.models.training.trainer import train_networks
from slopewise.progress import ProgressEvent, sub_reporter, trial_reporter

# A network's probabilities are kept this far from 0 and 1, or a single mistake would take all the weight.
_MIN_PROBABILITY = 0.005


class AdaAnn(NetworkModel):
    """Boosted perceptrons, with a row of `weights` for each. Their log-odds add up, which ranks better than votes."""

    network = staticmethod(Mlp.network)

    @classmethod
    def fit_members(cls, members: Sequence[PopulationMember], context: FitContext) -> list[Self]:
        boosters = [_Booster(member) for member in members]
        rounds = max(member.settings.rounds for member in members)
        for number in range(rounds):
            active = [booster for booster in boosters if number < booster.member.settings.rounds]
            report = trial_reporter(
                sub_reporter(context.report, number / rounds, (number + 1) / rounds),
                f"Network {number + 1} of {rounds}",
            )
            trained = train_networks(
                [booster.next_member(context.seed) for booster in active], replace(context, report=report)
            )
            for booster, weights in zip(active, trained, strict=True):
                booster.add(weights, context.device)
            if boosters[-1] is active[-1]:
                context.report(
                    ProgressEvent("Training", (number + 1) / rounds, number + 1, boosters[-1].losses[-1])
                )
        return [cls(b.member.settings, b.member.network.inputs, {"weights": b.result()}) for b in boosters]

    @property
    def values_per_row(self) -> int:
        return self.inputs + len(self.arrays["weights"]) * (self.settings.hidden + 1)

    def scorer(self, device: torch.device) -> Callable[[Tensor], Tensor]:
        score = self.network(self.settings, self.inputs).scorer(to_device(self.arrays["weights"], device))
        return lambda x: score(x).logit_(_MIN_PROBABILITY).sum(0).mul_(self.settings.shrinkage).sigmoid_()


@dataclass
class _Booster:
    """One model's networks so far, and the log-odds that they give its training and validation samples."""

    member: PopulationMember
    networks: list[NDArray[np.float32]] = field(default_factory=list)
    losses: list[dict[str, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.sets = [
            samples for samples in (self.member.split.training, self.member.split.validation) if samples
        ]
        self.log_odds = [np.zeros(len(samples.y)) for samples in self.sets]

    def next_member(self, seed: int) -> PopulationMember:
        """Return the next network to train, on samples reweighted by the mistakes so far."""
        start = self.member.network.initial_weights(np.random.default_rng([seed, 6, len(self.networks)]))
        return replace(
            self.member,
            initial_weights=start,
            split=ValidationSplit(*map(_reweighted, self.sets, self.log_odds)),
        )

    def add(self, weights: NDArray[np.float32], device: torch.device) -> None:
        """Add a trained network, and record the losses of all the networks together."""
        score = self.member.network.scorer(to_device(weights, device)[None])
        losses = {}
        for name, samples, log_odds in zip(
            ("train_loss", "validation_loss"), self.sets, self.log_odds, strict=False
        ):
            added = score(to_device(samples.x, device).T)[0].logit_(_MIN_PROBABILITY).cpu().numpy()
            log_odds += self.member.settings.shrinkage * np.nan_to_num(added)
            losses[name] = float(np.average((expit(log_odds) - samples.y) ** 2, weights=samples.weight))
        self.networks.append(weights)
        self.losses.append(losses)

    def result(self) -> NDArray[np.float32]:
        """Return the networks up to the round with the lowest validation loss, or all if there is no validation set."""
        held_out = [losses.get("validation_loss", -number) for number, losses in enumerate(self.losses)]
        return np.stack(self.networks[: np.argmin(held_out) + 1])


def _reweighted(samples: TrainingSet, log_odds: NDArray[np.float64]) -> TrainingSet:
    """Apply Real AdaBoost's weights, which grow exponentially with how wrong a sample's log-odds are."""
    weight = samples.weight * np.exp((0.5 - samples.y) * log_odds)
    return replace(samples, weight=(weight / weight.sum()).astype(np.float32))
