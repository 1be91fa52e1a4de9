"""The cumulative curve behind ROC, success rate and prediction rate, with its area and its best threshold."""

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Floats


def capture_curve(
    score: Floats, positive_weight: Floats, negative_weight: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the shares of the negative and the positive weight at or above each distinct score, and the scores.

    The curve starts at the highest score. With landslides as positives and non-landslides as negatives it is the
    ROC curve. With area as the negative weight it is the success or prediction rate curve.
    """
    levels, rank = np.unique(-score, return_inverse=True)
    x, y = (
        np.cumsum(np.bincount(rank + 1, weight)) / weight.sum()
        for weight in (negative_weight, positive_weight)
    )
    return x, y, np.append(np.inf, -levels)


def weighted_auc(score: Floats, positive_weight: Floats, negative_weight: Floats) -> float:
    """Return the area under the `capture_curve`.

    >>> weighted_auc(np.array([0.9, 0.8, 0.3, 0.1]), np.array([1.0, 0, 1, 0]), np.array([0.0, 1, 0, 1]))
    0.75
    """
    x, y, _ = capture_curve(score, positive_weight, negative_weight)
    return float(np.trapezoid(y, x))


def best_threshold(score: Floats, label: NDArray[np.bool_], weight: Floats) -> float:
    """Return the threshold with the highest Kappa when the classes weigh the same, midway between two scores."""
    false, true, levels = capture_curve(score, weight * label, weight * ~label)
    best = 1 + int(np.argmax((true - false)[1:]))
    return float(levels[best : best + 2].mean())
