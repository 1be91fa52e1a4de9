"""Finding duplicate reports: piles of them on one place, as when a geocoder knew only the town."""

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from slopewise.arrays import Ids
from slopewise.text import pluralize

Points = NDArray[np.float64]

# Two landslides may share a place by chance, or one slope may fail twice.
_MIN_IDENTICAL = 3
# The fewest reports that make a pile of each radius. Real landslides cluster too, but seldom so tightly and with
# so few others around them.
_MIN_COUNT_BY_RADIUS_M = {2: 4, 4: 5, 8: 7, 16: 11, 32: 19, 64: 35, 128: 67}
_MAX_RING_SHARE = 0.1  # reports between one and two radii away, as a share of those within one
_MIN_ELSEWHERE = 10  # with fewer, a cluster is just a small study area


def find_duplicate_shapes(shapes: NDArray[np.object_], dates: NDArray[np.datetime64] | None = None) -> Ids:
    """Return the index of the shape that represents each shape's pile, or its own index if it is in none.

    Outlines that lie side by side are separate landslides, so polygons form a pile only where they overlap.
    """
    is_point = shapely.get_dimensions(shapes) == 0
    radius_m = np.where(is_point, np.inf, np.sqrt(shapely.area(shapes) / np.pi))
    return find_duplicate_points(shapely.get_coordinates(shapely.centroid(shapes)), dates, radius_m)


def find_duplicate_points(
    xy: Points, dates: NDArray[np.datetime64] | None = None, max_radius_m: NDArray[np.float64] | None = None
) -> Ids:
    """Return the index of the report that represents each report's pile, or its own index if it is in none.

    A pile is three or more reports on one spot, or many close together with hardly any around them. Its earliest
    report represents it, and of several the most central. No report joins a pile whose radius is above its
    `max_radius_m`. The cell size plays no part.

    >>> find_duplicate_points(np.array([[0.0, 0], [9, 0], [5, 5], [5, 5], [5, 5]]))
    array([0, 1, 2, 2, 2])
    """
    pile = _first_equal_row(xy.round(2))
    for radius_m, min_count in _MIN_COUNT_BY_RADIUS_M.items():
        eligible = np.arange(len(xy)) if max_radius_m is None else np.flatnonzero(max_radius_m >= radius_m)
        for cluster in _isolated_clusters(xy[eligible], radius_m, min_count):
            members = eligible[cluster]
            # A pile that is already known does not take in the few landslides beside it.
            joining = len(members) - np.unique(pile[members], return_counts=True)[1].max()
            if joining >= min_count - 1 and len(xy) - len(members) >= _MIN_ELSEWHERE:
                pile[np.isin(pile, pile[members])] = pile[members[0]]
    _, pile, sizes = np.unique(pile, return_inverse=True, return_counts=True)
    centres = np.column_stack([np.bincount(pile, axis) / sizes for axis in xy.T])
    order = np.lexsort((np.hypot(*(xy - centres[pile]).T), *([] if dates is None else [dates])))
    return order[np.unique(pile[order], return_index=True)[1]][pile]


def find_duplicate_rows(values: NDArray[np.float32], others: NDArray[np.float32]) -> Ids:
    """Return the index of the row that represents each landslide row's pile, in a table with no coordinates.

    Equal values indicate one place only if `others`, the rows with no landslide, seldom repeat each other.
    """
    if np.mean(_first_equal_row(others) == np.arange(len(others))) < 0.95:
        return np.arange(len(values))
    return _first_equal_row(values)


def duplicate_notes(representative: Ids) -> list[str]:
    """Return a note on how many reports were merged, if any were."""
    sizes = np.bincount(representative)
    piles = sizes[sizes > 1]
    if not len(piles):
        return []
    places = "one place" if len(piles) == 1 else pluralize(len(piles), "place")
    counted_as = (
        "one landslide" if len(piles) == 1 else f"one landslide each. The largest pile has {piles.max():,}"
    )
    return [f"Counted {piles.sum():,} reports that are piled on {places} as {counted_as}."]


def _first_equal_row(rows: NDArray[np.floating]) -> Ids:
    """Return the index of the first row equal to each row, or its own index if fewer than three are equal."""
    as_bytes = np.ascontiguousarray(rows + 0).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, inverse, sizes = np.unique(as_bytes, return_index=True, return_inverse=True, return_counts=True)
    return np.where(sizes[inverse] >= _MIN_IDENTICAL, first[inverse], np.arange(len(rows)))


def _isolated_clusters(xy: Points, radius_m: float, min_count: int) -> list[Ids]:
    """Find clusters of `min_count` or more points within a radius, with few points around them.

    Each cluster includes those few, up to twice the radius away.
    """
    if len(xy) < min_count:
        return []
    tree, distinct = KDTree(xy), np.unique(xy, axis=0, return_index=True)[1]
    distance_m = tree.query(xy[distinct], [min_count], distance_upper_bound=radius_m)[0][:, 0]
    clusters, seen = [], np.zeros(len(xy), bool)
    for start in distinct[np.argsort(distance_m)[: np.isfinite(distance_m).sum()]]:
        if seen[start]:
            continue
        centre = xy[start]
        for _ in range(3):  # mean shift, to the middle of the cluster
            near = tree.query_ball_point(centre, radius_m)
            centre, seen[near] = xy[near].mean(axis=0), True
        members = np.array(tree.query_ball_point(centre, 2 * radius_m))
        if min_count <= len(near) >= len(members) / (1 + _MAX_RING_SHARE) and not _is_lattice(xy[members]):
            clusters.append(members)
    return clusters


def _is_lattice(xy: Points) -> bool:
    """Tell whether points are evenly spaced, as are the cells of one large landslide that were exported as points."""
    if len(np.unique(xy, axis=0)) < 0.9 * len(xy):
        return False
    low, high = np.quantile(KDTree(xy).query(xy, [2])[0], [0.1, 0.6])
    return bool(low > 0.98 * high)
