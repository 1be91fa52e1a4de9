"""Finding reports that are piled on one place, as when a geocoder knew only the town."""

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from slopewise.arrays import Ids
from slopewise.text import pluralize

Places = NDArray[np.float64]

# Two landslides may share a place by chance, or one slope may fail twice.
_LEAST_ON_ONE_SPOT = 3
# The fewest reports that make a pile of each radius. Real landslides crowd too, but seldom so, and not so alone.
_LEAST_WITHIN_M = {2: 4, 4: 5, 8: 7, 16: 11, 32: 19, 64: 35, 128: 67}
_MOST_AROUND = 0.1  # reports between one and two radii away, as a share of those within one
_LEAST_ELSEWHERE = 10  # with fewer, a crowd is a small study area


def find_duplicate_shapes(shapes: NDArray[np.object_], dates: NDArray[np.datetime64] | None = None) -> Ids:
    """Return, for each shape, the one that stands for its pile: itself, if it is in none.

    Outlines that lie side by side are landslides that somebody saw, so polygons pile up only where they overlap.
    """
    is_point = shapely.get_dimensions(shapes) == 0
    radius_m = np.where(is_point, np.inf, np.sqrt(shapely.area(shapes) / np.pi))
    return find_duplicate_points(shapely.get_coordinates(shapely.centroid(shapes)), dates, radius_m)


def find_duplicate_points(
    xy: Places, dates: NDArray[np.datetime64] | None = None, widest_m: NDArray[np.float64] | None = None
) -> Ids:
    """Return, for each report, the one that stands for its pile: the earliest, and of those the most central.

    A pile is three or more reports on one spot, or many close together with hardly any around them. No report
    joins a pile whose radius is above its `widest_m`. The size of the cells plays no part.

    >>> find_duplicate_points(np.array([[0.0, 0], [9, 0], [5, 5], [5, 5], [5, 5]]))
    array([0, 1, 2, 2, 2])
    """
    pile = _equal_rows(xy.round(2))
    for radius_m, least in _LEAST_WITHIN_M.items():
        able = np.arange(len(xy)) if widest_m is None else np.flatnonzero(widest_m >= radius_m)
        for crowd in _crowds(xy[able], radius_m, least):
            members = able[crowd]
            # A pile that is already known does not take in the few landslides beside it.
            joining = len(members) - np.unique(pile[members], return_counts=True)[1].max()
            if joining >= least - 1 and len(xy) - len(members) >= _LEAST_ELSEWHERE:
                pile[np.isin(pile, pile[members])] = pile[members[0]]
    _, pile, sizes = np.unique(pile, return_inverse=True, return_counts=True)
    centres = np.column_stack([np.bincount(pile, axis) / sizes for axis in xy.T])
    order = np.lexsort((np.hypot(*(xy - centres[pile]).T), *([] if dates is None else [dates])))
    return order[np.unique(pile[order], return_index=True)[1]][pile]


def find_duplicate_rows(values: NDArray[np.float32], others: NDArray[np.float32]) -> Ids:
    """Return, for each landslide row of a table with no coordinates, the row that stands for its pile.

    Equal values tell of one place only if the `others`, the rows with no landslide, seldom repeat each other.
    """
    if np.mean(_equal_rows(others) == np.arange(len(others))) < 0.95:
        return np.arange(len(values))
    return _equal_rows(values)


def duplicate_notes(stands_for: Ids) -> list[str]:
    """Say how many reports were merged, if any were."""
    sizes = np.bincount(stands_for)
    piles = sizes[sizes > 1]
    if not len(piles):
        return []
    places = "one place" if len(piles) == 1 else pluralize(len(piles), "place")
    once = "one landslide" if len(piles) == 1 else f"one landslide each. The largest pile has {piles.max():,}"
    return [f"Counted {piles.sum():,} reports that are piled on {places} as {once}."]


def _equal_rows(rows: NDArray[np.floating]) -> Ids:
    """Return the first of the rows that equal each row, if there are enough of them, and else the row itself."""
    as_bytes = np.ascontiguousarray(rows + 0).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, kind, sizes = np.unique(as_bytes, return_index=True, return_inverse=True, return_counts=True)
    return np.where(sizes[kind] >= _LEAST_ON_ONE_SPOT, first[kind], np.arange(len(rows)))


def _crowds(xy: Places, radius_m: float, least: int) -> list[Ids]:
    """Find groups of at least `least` points within a radius that stand alone, each with its few stragglers."""
    if len(xy) < least:
        return []
    tree, spots = KDTree(xy), np.unique(xy, axis=0, return_index=True)[1]
    reach_m = tree.query(xy[spots], [least], distance_upper_bound=radius_m)[0][:, 0]
    crowds, seen = [], np.zeros(len(xy), bool)
    for start in spots[np.argsort(reach_m)[: np.isfinite(reach_m).sum()]]:
        if seen[start]:
            continue
        centre = xy[start]
        for _ in range(3):  # mean shift, to the middle of the crowd
            near = tree.query_ball_point(centre, radius_m)
            centre, seen[near] = xy[near].mean(axis=0), True
        members = np.array(tree.query_ball_point(centre, 2 * radius_m))
        if least <= len(near) >= len(members) / (1 + _MOST_AROUND) and not _is_lattice(xy[members]):
            crowds.append(members)
    return crowds


def _is_lattice(xy: Places) -> bool:
    """Tell whether points are evenly spaced, as are the cells of one large landslide that were exported as points."""
    if len(np.unique(xy, axis=0)) < 0.9 * len(xy):
        return False
    low, high = np.quantile(KDTree(xy).query(xy, [2])[0], [0.1, 0.6])
    return bool(low > 0.98 * high)
