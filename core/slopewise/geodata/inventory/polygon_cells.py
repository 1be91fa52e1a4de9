"""Choosing the cells that stand for a shape."""

import numpy as np
import shapely
from numpy.typing import NDArray

from slopewise.arrays import Ids
from slopewise.geodata.grid import STRIP_CELLS, Grid


def representative_cells(shapes: NDArray[np.object_], grid: Grid, most: int) -> tuple[Ids, Ids]:
    """Up to `most` cells for each shape on the grid, and the shape of each, in order.

    A polygon gets cells whose centres it holds: the one nearest its middle, or several spread evenly over
    it. A point, a line or a polygon that holds no centre gets the cell under a point of it.
    """
    # A hair inside the edge, so that every point of a clipped shape lies on a cell.
    frame = shapely.box(*np.add(grid.bounds, np.array([1, 1, -1, -1]) * grid.cell_m * 1e-6))
    shapes = shapes.copy()
    shapely.prepare(frame)
    crossing = (shapely.get_dimensions(shapes) > 0) & ~shapely.contains(frame, shapes)
    shapes[crossing] = shapely.intersection(shapes[crossing], frame)
    present = np.flatnonzero(~shapely.is_empty(shapes))
    anchors = shapely.get_coordinates(shapely.point_on_surface(shapes[present]))
    under = grid.cells_at(anchors)
    present, anchors, under = present[under >= 0], anchors[under >= 0], under[under >= 0]

    found = []
    polygons = np.flatnonzero(shapely.area(shapes[present]) > 0)
    side = int(np.ceil(max(16, 6 * np.sqrt(most))))
    batch = max(1, STRIP_CELLS // side**2)
    for start in range(0, len(polygons), batch):
        these = polygons[start : start + batch]
        cells, owner = _centres_held(shapes[present[these]], grid, side)
        chosen = (
            _nearest(cells, owner, anchors[these], grid) if most == 1 else _spread(cells, owner, grid, most)
        )
        found.append((cells[chosen], these[owner[chosen]]))
    rest = np.setdiff1d(
        np.arange(len(present)), np.concatenate([polygons[:0], *(owner for _, owner in found)])
    )
    cells, owner = (np.concatenate(part) for part in zip(*found, (under[rest], rest), strict=True))
    order = np.argsort(owner, kind="stable")
    return cells[order], present[owner[order]]


def _counting(sizes: Ids) -> tuple[Ids, Ids]:
    """For groups of these sizes laid end to end: each member's group, and its position in that group."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    return group, np.arange(len(group)) - (np.cumsum(sizes) - sizes)[group]


def _centres_held(polygons: NDArray[np.object_], grid: Grid, side: int) -> tuple[Ids, Ids]:
    """The cells with their centre in each polygon, thinned on large ones to a lattice of `side` by `side`."""
    west, south, east, north = shapely.bounds(polygons).T
    first = np.ceil(np.array([grid.north - north, west - grid.west]) / grid.cell_m - 0.5).astype(np.int64)
    last = np.floor(np.array([grid.north - south, east - grid.west]) / grid.cell_m - 0.5).astype(np.int64)
    step = (last - first).clip(0) // side + 1
    rows, columns = (last - first) // step + 1
    owner, position = _counting(rows * columns)
    row, column = first[:, owner] + step[:, owner] * np.array(np.divmod(position, columns[owner]))
    cells = row * grid.width + column
    shapely.prepare(polygons)
    inside = shapely.contains_xy(polygons[owner], *grid.centres(cells).T)
    shapely.destroy_prepared(polygons)
    return cells[inside], owner[inside]


def _nearest(cells: Ids, owner: Ids, anchors: NDArray[np.float64], grid: Grid) -> Ids:
    order = np.lexsort((np.hypot(*(grid.centres(cells) - anchors[owner]).T), owner))
    return order[np.unique(owner[order], return_index=True)[1]]


def _spread(cells: Ids, owner: Ids, grid: Grid, most: int) -> Ids:
    """Equal steps along a Z-order curve, so that each sample stands for a compact patch of like area."""
    row, column = np.divmod(cells, grid.width)
    curve = np.zeros_like(cells)
    for bit in range(max(grid.shape).bit_length()):
        curve |= ((row >> bit & 1) << 1 | column >> bit & 1) << 2 * bit
    order = np.lexsort((curve, owner))
    _, starts, sizes = np.unique(owner[order], return_index=True, return_counts=True)
    taken = np.minimum(sizes, most)
    group, position = _counting(taken)
    return order[starts[group] + (2 * position + 1) * sizes[group] // (2 * taken[group])]
