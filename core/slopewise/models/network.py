"""What the trainer asks of a network."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor


class Network(Protocol):
    """An architecture with no weights of its own: one member's weights are a row of `size` values.

    Samples run along the last axis, so that the products' long side is contiguous.
    """

    @property
    def size(self) -> int:
        """Weights and biases in one member."""

    @property
    def width(self) -> int:
        """Values that one member holds for one sample, by which the work is cut to fit the cache."""

    def initial(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """The weights `(size,)` from which a descent starts."""

    def penalised(self) -> NDArray[np.bool_]:
        """Which of the weights `(size,)` the ridge penalty holds small."""

    def scorer(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        """For weights `(members, size)`, the function from samples `(d, n)` to scores `(members, n)`."""

    def gradient(self, weights: Tensor, x: Tensor, y: Tensor) -> Tensor:
        """The gradient of half the mean squared error, each member on its own batch `(members, d, n)`."""

    def jacobian(self, weights: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        """One member's scores `(n,)` and their derivatives by its weights `(size, n)`."""
