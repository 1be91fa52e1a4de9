"""What every model takes and gives."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class TrainingSet:
    """Inputs `(n, d)`, labels of 0 or 1, and the weight that every loss gives each sample.

    Samples of one `block` are neighbours or copies, so no split of the set may part them.
    """

    x: NDArray[np.float32]
    y: NDArray[np.float32]
    weight: NDArray[np.float32]
    block: NDArray[np.integer] | None = None


class Model(Protocol):
    """A trained model."""

    def predict(self, x: NDArray[np.floating], device: "torch.device") -> NDArray[np.float32]:
        """A score from 0 to 1 for each row of `x`."""

    def input_weights(self) -> NDArray[np.float64] | None:
        """Each input column's share of the model's weights, where the model has such a reading."""
