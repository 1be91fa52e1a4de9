"""What every model learns from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class TrainingSet:
    """Inputs `(n, d)`, labels of 0 or 1, and the weight that every loss gives each sample.

    Samples of one `block` are neighbours or copies, so no split of the set may part them. `xy` is where each
    sample lies, if that is known; it is no input.
    """

    x: NDArray[np.float32]
    y: NDArray[np.float32]
    weight: NDArray[np.float32]
    block: NDArray[np.integer] | None = None
    xy: NDArray[np.float64] | None = None
