"""`NetworkModel`, the base of the models that the training loop fits."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from slopewise.models.fitted import FitContext, FitTask, FittedModel
from slopewise.models.networks.scaling import Scaler, no_scaling, scale_members
from slopewise.models.splits import ValidationSplit, train_validation_split
from slopewise.models.tensors import to_device
from slopewise.models.training.network import Network, PopulationMember
from slopewise.models.training.trainer import train_networks


class NetworkModel(FittedModel):
    """A trained network. Its arrays are its `weights` and, if it scales its inputs, their `centre` and `scale`."""

    @staticmethod
    @abstractmethod
    def network(settings: Any, inputs: int) -> Network:
        """Return the architecture that the settings describe."""

    @staticmethod
    def scaling(settings: Any) -> Scaler:
        """Return the function that fits this network's input scaling. By default there is none."""
        return no_scaling

    @classmethod
    def fit_tasks(cls, tasks: Sequence[FitTask], context: FitContext) -> list[Self]:
        return cls.fit_members(cls.members(tasks, context.seed), context)

    @classmethod
    def fit_members(cls, members: Sequence[PopulationMember], context: FitContext) -> list[Self]:
        """Scale the members' inputs, train them as one population, and return a model for each."""
        members, scalings = scale_members(members, [cls.scaling(member.settings) for member in members])
        return [
            cls(member.settings, member.network.inputs, {"weights": weights, **scaling})
            for member, weights, scaling in zip(
                members, train_networks(members, context), scalings, strict=True
            )
        ]

    @classmethod
    def members(cls, tasks: Sequence[FitTask], seed: int) -> list[PopulationMember]:
        """Make a member of each task. Tasks of one set share a split, and those of one architecture initial weights."""
        start = cache(lambda network: network.initial_weights(np.random.default_rng([seed, 2])))
        splits: dict[tuple[int, float], ValidationSplit] = {}
        members = []
        for task in tasks:
            share = task.settings.validation_share
            if (key := (id(task.training), share)) not in splits:
                given = task.validation and ValidationSplit(task.training, task.validation if share else None)
                splits[key] = given or train_validation_split(
                    task.training, share, np.random.default_rng([seed, 0])
                )
            network = cls.network(task.settings, task.training.x.shape[1])
            members.append(
                PopulationMember(network, task.settings, task.optimizer_settings, splits[key], start(network))
            )
        return members

    @property
    def values_per_row(self) -> int:
        return self.inputs + 2 * self.network(self.settings, self.inputs).width

    def scorer(self, device: torch.device) -> Callable[[Tensor], Tensor]:
        score = self.network(self.settings, self.inputs).scorer(
            to_device(self.arrays["weights"], device)[None]
        )
        if self.scaling(self.settings) is no_scaling:
            return lambda x: score(x)[0]
        centre, scale = (to_device(self.arrays[name], device)[:, None] for name in ("centre", "scale"))
        return lambda x: score((x - centre).div_(scale))[0]
