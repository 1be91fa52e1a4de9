"""The interface between a network architecture and the training loop."""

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
    """One step's inputs `(members, d, n)` and labels `(members, 1, n)`, drawn separately for each member.

    `row_weight` is each row's weight in its member's mean, and 0 for padding. All members get the same random
    numbers, `noise`, so that none depends on which others it trains with.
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
    # Values that one member holds for one sample, from which chunks are sized to fit the cache.
    width: int
    # The penalty's strength relative to the loss of `gradient_function`: 1 for log loss.
    ridge_scale = 1.0

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of weights and biases in one member."""

    @property
    def loss_name(self) -> str:
        """The name of the training error in progress events."""
        return "train_loss"

    def noise_size(self, batch_width: int) -> int:
        """Return how many random numbers one step takes."""
        return 0

    @abstractmethod
    def initial_weights(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """Draw the weights `(size,)` from which gradient descent starts."""

    @abstractmethod
    def penalty_mask(self) -> NDArray[np.bool_]:
        """Return which of the weights `(size,)` the ridge penalty applies to."""

    @abstractmethod
    def scorer(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        """Return the function from samples `(d, n)` to outputs `(members, n)`, for weights `(members, size)`."""

    @abstractmethod
    def gradient_function(self, weights: Tensor, drop: Tensor) -> Callable[[MiniBatch], Tensor]:
        """Return the function from a batch to the gradient of its mean loss, at whatever `weights` then hold.

        `drop` `(members, 1, 1)` is the dropout rate, for a network that uses dropout.
        """

    def jacobian(self, weights: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return one member's scores `(n,)` and their derivatives `(size, n)`. Only Levenberg-Marquardt needs it."""
        raise NotImplementedError

    def plotted_weights(self) -> dict[str, int]:
        """Return the names and indices of a few weights to plot a swarm by. Only a search of weights needs it."""
        raise NotImplementedError

    def squared_errors(self, outputs: Tensor, x: Tensor, y: Tensor) -> Tensor:
        """Return each member's squared error on each sample. `outputs` may be overwritten."""
        return outputs.sub_(y).square_()


@dataclass(frozen=True, eq=False)
class PopulationMember:
    """One network to train. Members that hold the same `split` object share its copy on the device."""

    network: Network
    settings: Any
    optimizer_settings: Any
    split: ValidationSplit
    initial_weights: NDArray[np.floating]
