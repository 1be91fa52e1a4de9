"""Optimizers that follow the gradient, for a whole population of positions `(members, dimensions)`."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor

from slopewise.optimizers.settings import AdamSettings, SgdSettings


class Descent(ABC):
    """The base of the gradient optimizers.

    A step changes `position` and `memory` only in place, so that a CUDA graph can repeat it.
    """

    position: Tensor
    memory: list[Tensor]

    @staticmethod
    def rate(settings: Any) -> float:
        """Return the learning rate to pass to `step` for these settings."""
        return settings.learning_rate

    @abstractmethod
    def step(self, gradient: Tensor, rate: Tensor) -> None:
        """Take one step, given the gradient of a batch's mean loss, and one rate or each member's `(members, 1)`."""

    def keep(self, members: Tensor) -> None:
        """Drop all members but those with these indices."""
        self.position = self.position.index_select(0, members)
        self.memory = [values.index_select(0, members) for values in self.memory]


class Sgd(Descent):
    """Gradient descent with momentum."""

    def __init__(self, settings: SgdSettings, position: Tensor) -> None:
        self.momentum = settings.momentum
        self.position = position
        self.memory = [torch.zeros_like(position)] if self.momentum else []

    @staticmethod
    def rate(settings: SgdSettings) -> float:
        """Return the rate, times the batch size if it is per sample. The batch size then hardly changes a pass."""
        return settings.learning_rate * (settings.batch_size if settings.per_sample else 1)

    def step(self, gradient: Tensor, rate: Tensor) -> None:
        for velocity in self.memory:
            gradient = velocity.mul_(self.momentum).add_(gradient)
        self.position.addcmul_(gradient, rate, value=-1)


class Adam(Descent):
    """Adam with its authors' constants (Kingma and Ba 2015). Unlike torch's, it gives each member its own rate."""

    MEAN_DECAY = 0.9
    SQUARE_DECAY = 0.999
    EPSILON = 1e-8

    def __init__(self, settings: AdamSettings, position: Tensor) -> None:
        self.position = position
        self.memory = [torch.zeros_like(position), torch.zeros_like(position)]
        # The running means of 1, which are 1 - decay ** steps, correct the others for starting at 0.
        self.one = position.new_ones(())
        self.corrections = position.new_zeros(()), position.new_zeros(())

    def step(self, gradient: Tensor, rate: Tensor) -> None:
        mean, square = self.memory
        mean.lerp_(gradient, 1 - self.MEAN_DECAY)
        square.mul_(self.SQUARE_DECAY).addcmul_(gradient, gradient, value=1 - self.SQUARE_DECAY)
        of_mean = self.corrections[0].lerp_(self.one, 1 - self.MEAN_DECAY)
        of_size = self.corrections[1].lerp_(self.one, 1 - self.SQUARE_DECAY).sqrt()
        size = square.sqrt().add_(of_size, alpha=self.EPSILON)
        self.position.addcmul_(torch.div(mean, size, out=size), rate * of_size / of_mean, value=-1)
