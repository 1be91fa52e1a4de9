"""Label leakage: whether one factor alone separates landslides from other places too well to be a cause."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtri

from slopewise.arrays import Floats, Mask
from slopewise.evaluation.curves import capture_curve, weighted_auc

_LABEL_AUC = 0.98
_FOLDS = 5
_QUANTILES = np.linspace(0, 1, 13)
_FEW_VALUES = 64  # up to this many may be class codes, in any order
_CONFIDENCE = 0.75


@dataclass(frozen=True)
class ClassSeparation:
    """The shares of the landslides and of the other places that some values of a factor pick out.

    `d_prime` is the index d' of signal detection: the distance between two normal distributions that would
    give those shares. It is worked out from confidence bounds, so that a few lucky rows do not give a high one.
    Between such distributions, 2.6 is an AUC of 0.967 and 3 one of 0.983.
    """

    d_prime: float = 0.0
    true_positive_rate: float = 0.0
    false_positive_rate: float = 0.0


def is_label_column(values: Floats, hit: Mask, inventories: Iterable[tuple[Mask, Mask]]) -> bool:
    """Return whether a column of a unit file is so plainly made from the landslides that no question is needed.

    It is if it ranks the units that are `hit` above or below all others. A count may also take in landslides that
    are tested on or filtered out. It is then still above 0 in the units of an inventory's landslides, and 0 in
    those that no known landslide touches: `inventories` has these two masks for each.

    >>> hit = np.array([True, False, False])
    >>> is_label_column(np.array([2.0, 0, np.nan]), hit, []), is_label_column(np.array([2.0, 1, 3]), hit, [])
    (True, False)
    """
    values = np.nan_to_num(values)
    pairs = [(values[hit], values[~hit]), (-values[hit], -values[~hit])]
    pairs += [(1.0 * (values[own] > 0), 1.0 * (values[clear] > 0)) for own, clear in inventories]
    return any(weighted_auc(*_labelled(*pair)) > _LABEL_AUC for pair in pairs if min(map(len, pair)))


def measure_separation(
    landslides: Floats, others: Floats, *, is_categorical: bool, limits: Mapping[float, float]
) -> ClassSeparation:
    """Find the values that best pick out the landslides.

    They may be high or low ones, any bands or classes, or the blanks. They must meet one of `limits`, which maps
    the least share of the landslides to pick out to the greatest share of the other places that may come with it.
    """
    if min(len(landslides), len(others)) < _FOLDS:
        return ClassSeparation()
    scores = [_held_out_ratios(landslides, others, is_categorical)]
    if not is_categorical:
        for sign in 1, -1:
            scores.append(tuple(np.nan_to_num(sign * one, nan=-np.inf) for one in (landslides, others)))
    separations = (_best_threshold(*pair, limits=limits) for pair in scores)
    return max(separations, key=lambda one: one.d_prime)


def _labelled(landslides: Floats, others: Floats) -> tuple[Floats, Floats, Floats]:
    """Join two sets of scores into the arguments of `capture_curve`, with the landslides as positives."""
    label = np.repeat([1.0, 0.0], [len(landslides), len(others)])
    return np.concatenate([landslides, others]), label, 1 - label


def _best_threshold(landslides: Floats, others: Floats, *, limits: Mapping[float, float]) -> ClassSeparation:
    """Return the separation at the threshold that has the highest d' among those that meet `limits`."""
    false, true, _ = capture_curve(*_labelled(landslides, others))
    allowed = np.any([(true >= least) & (false <= most) for least, most in limits.items()], axis=0)
    if not allowed.any():
        return ClassSeparation()
    false, true = false[allowed], true[allowed]
    index = ndtri(_lower_bound(true, len(landslides))) + ndtri(_lower_bound(1 - false, len(others)))
    best = index.argmax()
    return ClassSeparation(float(index[best]), float(true[best]), float(false[best]))


def _lower_bound(share: Floats, count: int) -> Floats:
    """Return the lower Clopper-Pearson bound of a share that was seen among `count` rows."""
    return betaincinv(share * count, (1 - share) * count + 1, 1 - _CONFIDENCE)


def _held_out_ratios(landslides: Floats, others: Floats, is_categorical: bool) -> tuple[Floats, ...]:
    """Score each row by the frequency ratio of its bin among the rows of the other folds."""
    bins = _bins(landslides, others, is_categorical)
    size, folds = max(one.max() for one in bins) + 1, [np.arange(len(one)) % _FOLDS for one in bins]
    counts = [
        np.bincount(fold * size + own, minlength=_FOLDS * size).reshape(_FOLDS, size)
        for fold, own in zip(folds, bins, strict=True)
    ]
    hit, clear = (one.sum(axis=0) - one for one in counts)
    return tuple((hit / (clear + 1))[fold, own] for fold, own in zip(folds, bins, strict=True))


def _bins(landslides: Floats, others: Floats, is_categorical: bool) -> list[NDArray[np.intp]]:
    """Bin both sets of values alike. Blanks have a bin of their own, as has any value that many rows share."""
    values = np.concatenate([landslides, others])
    known = ~np.isnan(values)
    edges, counts = np.unique(values[known], return_counts=True)
    if not is_categorical and len(edges) > _FEW_VALUES:
        common = edges[counts > max(len(landslides) / 20, 1)]
        sides = [one[~np.isnan(one)] for one in (landslides, others)]
        edges = np.unique(
            np.concatenate([common, *(np.quantile(one, _QUANTILES) for one in sides if len(one))])
        )
    bins = 1 + np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    return np.split(np.where(known, bins, 0), [len(landslides)])
