"""How well one factor alone tells landslides from other places."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtri

from slopewise.evaluation.curves import Floats, area_under, capture_curve

_FOLDS = 5
_QUANTILES = np.linspace(0, 1, 13)
_FEW_VALUES = 64  # up to this many may be class codes, in any order
_LEAST_CAUGHT = 0.4
_CONFIDENCE = 0.75


@dataclass(frozen=True)
class Separation:
    """The shares of the landslides and of the other places that some values of a factor pick out.

    `sensitivity` is the index d' of signal detection: the distance between two normal distributions that would
    give those shares. It is worked out from confidence bounds, so that a few lucky rows do not reach a high one.
    Between such distributions, 2.6 is an AUC of 0.967 and 3 one of 0.983.
    """

    sensitivity: float = 0.0
    landslides: float = 0.0
    others: float = 0.0


def auc_either_way(landslides: Floats, others: Floats) -> float:
    """Return the AUC of the values or of their negatives, whichever is higher.

    >>> auc_either_way(np.array([1.0, 3]), np.array([2.0, 4]))
    0.75
    """
    auc = area_under(*_labelled(landslides, others)) if len(landslides) and len(others) else 0.5
    return max(auc, 1 - auc)


def separation(landslides: Floats, others: Floats, *, is_classes: bool, most_others: float) -> Separation:
    """Find the values that best pick out the landslides, while taking in at most a share of the other places.

    They may be high or low ones, any bands or classes, or the blanks.
    """
    if min(len(landslides), len(others)) < _FOLDS:
        return Separation()
    scores = [_held_out_ratios(landslides, others, is_classes)]
    if not is_classes:
        for sign in 1, -1:
            scores.append(tuple(np.nan_to_num(sign * one, nan=-np.inf) for one in (landslides, others)))
    found = (_best_threshold(*pair, most_others=most_others) for pair in scores)
    return max(found, key=lambda one: one.sensitivity)


def _labelled(landslides: Floats, others: Floats) -> tuple[Floats, Floats, Floats]:
    label = np.repeat([1.0, 0.0], [len(landslides), len(others)])
    return np.concatenate([landslides, others]), label, 1 - label


def _best_threshold(landslides: Floats, others: Floats, most_others: float) -> Separation:
    false, true, _ = capture_curve(*_labelled(landslides, others))
    allowed = (false <= most_others) & (true >= _LEAST_CAUGHT)
    if not allowed.any():
        return Separation()
    false, true = false[allowed], true[allowed]
    index = ndtri(_at_least(true, len(landslides))) + ndtri(_at_least(1 - false, len(others)))
    best = index.argmax()
    return Separation(float(index[best]), float(true[best]), float(false[best]))


def _at_least(share: Floats, count: int) -> Floats:
    """The lower Clopper-Pearson bound of a share that was seen among `count` rows."""
    return betaincinv(share * count, (1 - share) * count + 1, 1 - _CONFIDENCE)


def _held_out_ratios(landslides: Floats, others: Floats, is_classes: bool) -> tuple[Floats, ...]:
    """Score each row by the frequency ratio of its bin among the rows of the other folds."""
    bins = _bins(landslides, others, is_classes)
    size, folds = max(one.max() for one in bins) + 1, [np.arange(len(one)) % _FOLDS for one in bins]
    counts = [
        np.bincount(fold * size + own, minlength=_FOLDS * size).reshape(_FOLDS, size)
        for fold, own in zip(folds, bins, strict=True)
    ]
    hit, clear = (one.sum(axis=0) - one for one in counts)
    return tuple((hit / (clear + 1))[fold, own] for fold, own in zip(folds, bins, strict=True))


def _bins(landslides: Floats, others: Floats, is_classes: bool) -> list[NDArray[np.intp]]:
    """Bin both sets of values alike. Blanks have a bin of their own, as has any value that many rows share."""
    values = np.concatenate([landslides, others])
    known = ~np.isnan(values)
    edges, counts = np.unique(values[known], return_counts=True)
    if not is_classes and len(edges) > _FEW_VALUES:
        common = edges[counts > max(len(landslides) / 20, 1)]
        sides = [one[~np.isnan(one)] for one in (landslides, others)]
        edges = np.unique(
            np.concatenate([common, *(np.quantile(one, _QUANTILES) for one in sides if len(one))])
        )
    bins = 1 + np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    return np.split(np.where(known, bins, 0), [len(landslides)])
