"""Case-control contrasts: how far a set of places differs from the ground that it is compared with."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from slopewise.arrays import Floats

_MAX_CLASSES = 8
# On standardised columns. A few dozen places support little more than the difference of the means.
_RIDGE = 1.0
_FOLDS = 5


@dataclass(frozen=True)
class CaseControlContrast:
    """How well places are told from their own controls.

    `lift` is how often a place outscores one of its controls, less a half, so 0 means no difference.
    """

    lift: float
    standard_error: float

    def z_score_against(self, other: "CaseControlContrast") -> float:
        """Return by how many standard errors this lift exceeds the other's."""
        return (self.lift - other.lift) / float(np.hypot(self.standard_error, other.standard_error))


def standardise_factor(values: Floats, is_categorical: bool) -> Floats:
    """Turn a factor's values, of any shape, into columns along a new last axis. A blank counts as the average."""
    flat = values.ravel()
    if is_categorical:
        codes, counts = np.unique(flat[~np.isnan(flat)], return_counts=True)
        columns = 1.0 * (flat[:, None] == codes[np.argsort(-counts)[:_MAX_CLASSES]])
        columns = 2 * (columns - columns.mean(axis=0))
    else:
        ranks = rankdata(flat, nan_policy="omit") / (np.count_nonzero(~np.isnan(flat)) + 1)
        columns = np.nan_to_num(np.sqrt(12) * (ranks[:, None] - 0.5))
    return columns.reshape(*values.shape, columns.shape[1])


def measure_contrast(sets: Floats, learnt_on: Floats | None = None) -> CaseControlContrast:
    """Score places against their controls, by the linear discriminant that does so for `learnt_on`.

    Both have the shape ``(places, 1 + controls, columns)``, with each place before its controls. By default the
    discriminant is learnt on the same places, fold by fold.
    """
    if learnt_on is None:
        fold, scores = np.arange(len(sets)) % _FOLDS, np.empty(sets.shape[:2])
        for held_out in range(_FOLDS):
            scores[fold == held_out] = sets[fold == held_out] @ _discriminant(sets[fold != held_out])
    else:
        scores = sets @ _discriminant(learnt_on)
    lifts = np.sign(scores[:, :1] - scores[:, 1:]).mean(axis=1) / 2
    # The spread of ranks that are drawn evenly, which a few places would only estimate badly.
    return CaseControlContrast(float(lifts.mean()), float(1 / np.sqrt(12 * len(sets))))


def _discriminant(sets: Floats) -> NDArray[np.float64]:
    """Return the ridge-regularised direction that best separates places from the mean of their controls."""
    differences = sets[:, 0] - sets[:, 1:].mean(axis=1)
    spread = differences.T @ differences / len(sets)
    return np.linalg.solve(spread + _RIDGE * np.eye(len(spread)), differences.mean(axis=0))
