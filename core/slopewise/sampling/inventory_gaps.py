"""Inferring where landslides were looked for, from the gaps between them that the terrain does not explain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from slopewise.arrays import Ids, Values

_MIN_PLACES = 30  # with fewer, any outline would be drawn by chance
_NEIGHBOURS = 3, 8  # spacing is the distance to the nearest tenth of the landslides, within these counts
_OUTLIERS, _OUTLIER_SHARE = (
    3,
    0.01,
)  # so many landslides may lie far from the others without widening the disc
_MIN_RADIUS_BLOCKS = 3
_MARGIN = 0.15  # of the radius: about how far a searched area extends beyond its outermost landslides
_FALSE_ALARM_RATE = 0.001  # the probability that a fully searched inventory has a gap that counts
_MIN_MISSING_SHARE = 0.05  # real landslides cluster, and leave more small gaps than chance does
_MIN_SHARE_DESPITE_HEIGHT = 0.12
_BAND_QUANTILES = 0, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99, 1
_FITTING_ROUNDS = 5


@dataclass(frozen=True)
class Strata:
    """One classification of the ground, such as by slope or by rock: a code from 0 for each block and landslide."""

    block_codes: Ids
    landslide_codes: Ids
    is_categorical: bool = False  # then code 0 is a gap in the map of classes

    @classmethod
    def from_values(cls, blocks: Values, landslides: Values, *, is_categorical: bool) -> "Strata":
        """Classify a factor's values. Numbers fall into bands, which are narrow where landslides thin out."""
        if is_categorical:
            of_blocks, of_landslides = (
                np.nan_to_num(one + 1).astype(np.int64) for one in (blocks, landslides)
            )
            return cls(of_blocks, of_landslides, is_categorical=True)
        known = landslides[~np.isnan(landslides)]
        edges = np.append(np.quantile(known, _BAND_QUANTILES, method="lower") if len(known) else [], np.inf)
        return cls(np.searchsorted(edges, blocks), np.searchsorted(edges, landslides))


@dataclass(frozen=True)
class InventoryGaps:
    """The blocks that were not searched, as a `mask`, where about `missing` landslides would be expected."""

    mask: NDArray[np.bool_]
    missing: float = 0.0


def expected_landslides(blocks: int, count: int, strata: Sequence[Strata]) -> NDArray[np.float64]:
    """Spread `count` landslides over the blocks, so that each class gets as many as it really has.

    This is iterative proportional fitting, and gives the density if all of the ground had been searched.
    """
    expected = np.full(blocks, count / max(blocks, 1))
    for one in list(strata) * _FITTING_ROUNDS:
        fitted = np.bincount(one.block_codes, expected)
        observed = np.bincount(one.landslide_codes, minlength=len(fitted))[: len(fitted)]
        ratio = np.divide(observed, fitted, np.zeros(len(fitted)), where=fitted > 0)
        if one.is_categorical:  # a map that stops where the search stopped does not make the rest stable
            ratio[:1] = 1
        expected *= ratio[one.block_codes]
    return expected


def find_inventory_gaps(
    places: NDArray[np.integer],
    visited: NDArray[np.bool_],
    expected: NDArray[np.float64],
    by_height: NDArray[np.float64],
) -> InventoryGaps:
    """Find the wide gaps of an inventory that would hold many landslides, had they been searched.

    `places` has each landslide's row and column, `visited` is true on every block where something was mapped, and
    `expected` is NaN off the land. A gap is what an empty disc can sweep, less a margin. The disc is as wide as the
    inventory is where it is sparsest, so that the outline does not wind among the landslides.

    `by_height` is `expected` with height allowed for too. Height explains part of nearly any gap, so it excuses
    only one that it explains almost wholly, such as the ground above a tree line.
    """
    none, count, places = InventoryGaps(np.zeros_like(visited)), len(places), np.unique(places, axis=0)
    if len(places) < _MIN_PLACES:
        return none
    neighbour = int(np.clip(len(places) // 10, *_NEIGHBOURS))
    outliers = max(min(_OUTLIERS, len(places) // _MIN_PLACES), int(_OUTLIER_SHARE * len(places)))
    spacing = np.sort(KDTree(places).query(places, [neighbour + 1])[0], axis=None)
    radius = max(spacing[-1 - outliers], _MIN_RADIUS_BLOCKS)
    centres = (ndimage.distance_transform_edt(~visited) > radius) & ~np.isnan(expected)
    if not centres.any():
        return none
    gaps, _ = ndimage.label(ndimage.distance_transform_edt(~centres) <= (1 - _MARGIN) * radius)
    missing, despite_height = (
        np.bincount(gaps.ravel(), np.nan_to_num(one).ravel()) for one in (expected, by_height)
    )
    missing[0] = 0
    # Ground that should have m landslides has none with probability exp(-m), in about `count` possible places.
    is_unexplained = missing >= max(np.log(count / _FALSE_ALARM_RATE), _MIN_MISSING_SHARE * count)
    is_unexplained &= despite_height >= _MIN_SHARE_DESPITE_HEIGHT * missing
    return InventoryGaps(is_unexplained[gaps], float(missing[is_unexplained].sum()))
