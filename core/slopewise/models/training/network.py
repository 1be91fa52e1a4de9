"""What the trainer asks of a network, and one network's place in a population."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from slopewise.models.splits import ValidationSplit

# Near a score of one half, squared error changes half as fast as log loss, whose penalty is ridge / 2.
# Scaled by this, a `ridge` on squared error is about as strong as logistic regression's.
RIDGE_SCALE = 0.25


class MiniBatch(NamedTuple):
    """Each member's own inputs `(members, d, n)` and labels `(members, 1, n)`.

    `share` is each row's part in its member's mean, and 0 for padding. All members get the same random
    numbers, `noise`, so that none depends on its company.
    """

    x: Tensor
    y: Tensor
    row_weight: Tensor
    noise: Tensor


class Network(ABC):
    """An architecture with no weights of its own: one member's weights are a row of `size` values.

    Samples run along the last axis, so that the products' long side is contiguous.
    """

    inputs: int
    # Values that one member holds for one sample, by which the work is cut to fit the cache.
    width: int
    # The penalty's strength beside the loss that `learner` descends: 1 for log loss.
    ridge_scale = 1.0

    @property
    @abstractmethod
    def size(self) -> int:
        """Weights and biases in one member."""

    @property
    def loss_name(self) -> str:
        """What the training error is called in progress events."""
        return "train_loss"

    def noise_size(self, batch_width: int) -> int:
        """How many random numbers one step takes."""
        return 0

    @abstractmethod
    def initial_weights(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """The weights `(size,)` from which a descent starts."""

    @abstractmethod
    def penalty_mask(self) -> NDArray[np.bool_]:
        """Which of the weights `(size,)` the ridge penalty holds small."""

    @abstractmethod
    def scorer(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        """For weights `(members, size)`, the function from samples `(d, n)` to outputs `(members, n)`."""

    @abstractmethod
    def gradient_function(self, weights: Tensor, drop: Tensor) -> Callable[[MiniBatch], Tensor]:
        """The function from a batch to the gradient of its mean loss, at whatever `weights` then hold.

        `drop` `(members, 1, 1)` is the share of nodes to leave out, in a network that does so.
        """

    def jacobian(self, weights: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        """One member's scores `(n,)` and their derivatives by its weights `(size, n)`, if it is small enough."""
        raise NotImplementedError

    def plotted_weights(self) -> dict[str, int]:
        """The names and places of a few weights by which to draw a swarm, if one may search them."""
        raise NotImplementedError

    def squared_errors(self, outputs: Tensor, x: Tensor, y: Tensor) -> Tensor:
        """Each member's error on each sample. `outputs` may be overwritten."""
        return outputs.sub_(y).square_()


@dataclass(frozen=True, eq=False)
class PopulationMember:
    """One network to train. Members that hold the same `samples` object share its copy on the device."""

    network: Network
    settings: Any
    optimizer_settings: Any
    samples: ValidationSplit
    initial_weights: NDArray[np.floating]
