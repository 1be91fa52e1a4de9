"""The training set, which every model learns from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class TrainingSet:
    """Encoded samples: inputs `x` of shape `(n, d)`, labels `y` of 0 or 1, and each sample's `weight` in the loss.

    Samples of one `block` are neighbours or copies, so a split of the set must keep them together. `xy` holds each
    sample's coordinates, if they are known; it is not an input of the model.
    """

    x: NDArray[np.float32]
    y: NDArray[np.float32]
    weight: NDArray[np.float32]
    block: NDArray[np.integer] | None = None
    xy: NDArray[np.float64] | None = None
