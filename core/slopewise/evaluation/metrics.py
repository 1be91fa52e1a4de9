"""Scores of one set of predictions. The two classes always weigh the same, however many samples each has."""

import numpy as np
from numpy.typing import NDArray

from slopewise.sampling.draw import balanced

Floats = NDArray[np.floating]

METRICS = ("auc", "accuracy", "kappa", "f1", "mcc", "mse", "mae", "rmse")


def capture_curve(score: Floats, found: Floats, spent: Floats) -> tuple[Floats, Floats, Floats]:
    """The shares of `spent` and of `found` at or above each distinct score, from the top, and those scores.

    With non-landslides spent and landslides found this is the ROC curve; with area spent, the prediction rate.
    """
    levels, rank = np.unique(-score, return_inverse=True)
    x, y = (np.cumsum(np.bincount(rank + 1, weight)) / weight.sum() for weight in (spent, found))
    return x, y, np.append(np.inf, -levels)


def area_under(score: Floats, found: Floats, spent: Floats) -> float:
    """
    >>> area_under(np.array([0.9, 0.8, 0.3, 0.1]), np.array([1.0, 0, 1, 0]), np.array([0.0, 1, 0, 1]))
    0.75
    """
    x, y, _ = capture_curve(score, found, spent)
    return float(np.trapezoid(y, x))


def best_threshold(score: Floats, label: NDArray[np.bool_], weight: Floats) -> float:
    """The cut with the highest Kappa, midway between two scores."""
    false, true, levels = capture_curve(score, weight * label, weight * ~label)
    best = 1 + int(np.argmax((true - false)[1:]))
    return float(levels[best : best + 2].mean())


def score_predictions(
    score: Floats, label: NDArray[np.bool_], weight: Floats, threshold: float
) -> dict[str, float]:
    """Every metric of `METRICS`. A score at or above the threshold calls a landslide."""
    share = balanced(label, weight) / len(label)
    called, error = score >= threshold, np.abs(score.astype(np.float64) - label)
    hits, false_alarms = share[called & label].sum(), share[called & ~label].sum()
    # With half of the weight in each class, chance agreement is one half.
    kappa, call_rate = 2 * (hits - false_alarms), hits + false_alarms
    mse = share @ error**2
    scores = {
        "auc": area_under(score, weight * label, weight * ~label),
        "accuracy": (1 + kappa) / 2,
        "kappa": kappa,
        "f1": 2 * hits / (call_rate + 0.5),
        "mcc": kappa / (2 * np.sqrt(call_rate * (1 - call_rate))) if 0 < called.sum() < len(called) else 0.0,
        "mse": mse,
        "mae": share @ error,
        "rmse": np.sqrt(mse),
    }
    return {name: float(value) for name, value in scores.items()}
