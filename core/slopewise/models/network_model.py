"""The base of the models that are one trained network."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from slopewise.models.fitted import FittedModel, Job, Task
from slopewise.models.network import Member, Network
from slopewise.models.samples import Split, split
from slopewise.models.scaling import Scaler, rescaled, unscaled
from slopewise.models.tensors import to_device
from slopewise.models.trainer import train


class NetworkModel(FittedModel):
    """Its arrays are the network's `weights` and, if it scales its inputs, their `centre` and `scale`."""

    @staticmethod
    @abstractmethod
    def network(settings: Any, inputs: int) -> Network:
        """The architecture that the settings describe."""

    @staticmethod
    def scaling(settings: Any) -> Scaler:
        return unscaled

    @classmethod
    def fit_tasks(cls, tasks: Sequence[Task], job: Job) -> list[Self]:
        return cls.fit_members(cls.members(tasks, job.seed), job)

    @classmethod
    def fit_members(cls, members: Sequence[Member], job: Job) -> list[Self]:
        members, scalings = rescaled(members, [cls.scaling(member.settings) for member in members])
        return [
            cls(member.settings, member.network.inputs, {"weights": weights, **scaling})
            for member, weights, scaling in zip(members, train(members, job), scalings, strict=True)
        ]

    @classmethod
    def members(cls, tasks: Sequence[Task], seed: int) -> list[Member]:
        """Tasks of one set share its split, and those of one architecture their start."""
        start = cache(lambda network: network.initial(np.random.default_rng([seed, 2])))
        splits: dict[tuple[int, float], Split] = {}
        members = []
        for task in tasks:
            share = task.settings.validation_share
            if (key := (id(task.part), share)) not in splits:
                given = task.aside and Split(task.part, task.aside if share else None)
                splits[key] = given or split(task.part, share, np.random.default_rng([seed, 0]))
            network = cls.network(task.settings, task.part.x.shape[1])
            members.append(
                Member(network, task.settings, task.optimizer_settings, splits[key], start(network))
            )
        return members

    @property
    def values_per_row(self) -> int:
        return self.inputs + 2 * self.network(self.settings, self.inputs).width

    def scorer(self, device: torch.device) -> Callable[[Tensor], Tensor]:
        score = self.network(self.settings, self.inputs).scorer(
            to_device(self.arrays["weights"], device)[None]
        )
        if self.scaling(self.settings) is unscaled:
            return lambda x: score(x)[0]
        centre, scale = (to_device(self.arrays[name], device)[:, None] for name in ("centre", "scale"))
        return lambda x: score((x - centre).div_(scale))[0]
