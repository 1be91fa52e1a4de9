"""Optimizers that follow the gradient, for a whole population of positions `(members, dimensions)`."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from slopewise.optimizers.settings import AdamSettings, SgdSettings


class Descent(ABC):
    """Moves `position` in place."""

    position: Tensor

    @abstractmethod
    def step(self, gradient: Tensor) -> None:
        """Take one step, given the gradient of a batch's mean loss at `position`."""


class Sgd(Descent):
    """Gradient descent with momentum. The rate is per sample, so the batch size hardly changes a pass."""

    def __init__(self, settings: SgdSettings, position: Tensor) -> None:
        self.settings = settings
        self.position = position
        self.velocity = torch.zeros_like(position)

    def step(self, gradient: Tensor) -> None:
        settings = self.settings
        self.velocity = torch.add(gradient, self.velocity, alpha=settings.momentum)
        self.position.sub_(self.velocity, alpha=settings.learning_rate * settings.batch_size)


class Adam(Descent):
    """Adam with its authors' constants (Kingma and Ba 2015).

    Written out because the first use of `torch.optim` takes longer than training one of these networks.
    """

    MEAN_DECAY = 0.9
    SQUARE_DECAY = 0.999
    EPSILON = 1e-8

    def __init__(self, settings: AdamSettings, position: Tensor) -> None:
        self.settings = settings
        self.position = position
        self.mean = torch.zeros_like(position)
        self.square = torch.zeros_like(position)
        self.steps = 0

    def step(self, gradient: Tensor) -> None:
        self.steps += 1
        self.mean.lerp_(gradient, 1 - self.MEAN_DECAY)
        self.square.lerp_(gradient.square(), 1 - self.SQUARE_DECAY)
        size = (self.square / (1 - self.SQUARE_DECAY**self.steps)).sqrt_().add_(self.EPSILON)
        rate = self.settings.learning_rate / (1 - self.MEAN_DECAY**self.steps)
        self.position.addcdiv_(self.mean, size, value=-rate)
