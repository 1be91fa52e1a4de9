"""Choosing the cells at which a mapped landslide is sampled: in its source area, or in its middle."""

import numpy as np
import shapely
from numpy.typing import NDArray

from slopewise.arrays import Ids, Shapes
from slopewise.geodata.grid import STRIP_CELLS, Grid
from slopewise.geodata.layer import Layer
from slopewise.geodata.rasterize import explode_shapes

# How far the source area extends from the crown, in half-widths of the landslide.
_SOURCE_LENGTH = 1.5
_MAX_OUTLINE_STEPS = 200  # points at which one outline's height is read, besides its own vertices
_BATCH_SIZE = 5000


def representative_cells(shapes: NDArray[np.object_], grid: Grid, max_samples: int) -> tuple[Ids, Ids]:
    """Choose up to `max_samples` cells for each shape on the grid.

    Returns the cells and the index of each one's shape, sorted by shape. A polygon gets cells whose centres it
    contains: the one nearest its middle, or several spread evenly over it. A point, a line or a polygon that
    contains no centre gets the cell under one of its points.
    """
    # Just inside the edge, so that every point of a clipped shape lies on a cell.
    extent = shapely.box(*np.add(grid.bounds, np.array([1, 1, -1, -1]) * grid.cell_m * 1e-6))
    shapes = shapes.copy()
    shapely.prepare(extent)
    crossing = (shapely.get_dimensions(shapes) > 0) & ~shapely.contains(extent, shapes)
    shapes[crossing] = shapely.intersection(shapes[crossing], extent)
    present = np.flatnonzero(~shapely.is_empty(shapes))
    anchors = shapely.get_coordinates(shapely.point_on_surface(shapes[present]))
    under = grid.cells_at(anchors)
    present, anchors, under = present[under >= 0], anchors[under >= 0], under[under >= 0]

    batches = []
    polygons = np.flatnonzero(shapely.area(shapes[present]) > 0)
    side = int(np.ceil(max(16, 6 * np.sqrt(max_samples))))
    batch = max(1, STRIP_CELLS // side**2)
    for start in range(0, len(polygons), batch):
        these = polygons[start : start + batch]
        cells, owner = _cells_inside(shapes[present[these]], grid, side)
        chosen = (
            _nearest_to_anchor(cells, owner, anchors[these], grid)
            if max_samples == 1
            else _spread_evenly(cells, owner, grid, max_samples)
        )
        batches.append((cells[chosen], these[owner[chosen]]))
    rest = np.setdiff1d(
        np.arange(len(present)), np.concatenate([polygons[:0], *(owner for _, owner in batches)])
    )
    cells, owner = (np.concatenate(part) for part in zip(*batches, (under[rest], rest), strict=True))
    order = np.argsort(owner, kind="stable")
    return cells[order], present[owner[order]]


def _enumerate_groups(sizes: Ids) -> tuple[Ids, Ids]:
    """Return each member's group and its position in that group, for groups of these sizes laid end to end."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    return group, np.arange(len(group)) - (np.cumsum(sizes) - sizes)[group]


def _cells_inside(polygons: NDArray[np.object_], grid: Grid, side: int) -> tuple[Ids, Ids]:
    """Return the cells whose centres lie in a polygon, and the polygon of each.

    A large polygon is tested only on a lattice of `side` by `side` cells.
    """
    west, south, east, north = shapely.bounds(polygons).T
    first = np.ceil(np.array([grid.north - north, west - grid.west]) / grid.cell_m - 0.5).astype(np.int64)
    last = np.floor(np.array([grid.north - south, east - grid.west]) / grid.cell_m - 0.5).astype(np.int64)
    step = (last - first).clip(0) // side + 1
    rows, columns = (last - first) // step + 1
    owner, position = _enumerate_groups(rows * columns)
    row, column = first[:, owner] + step[:, owner] * np.array(np.divmod(position, columns[owner]))
    cells = row * grid.width + column
    shapely.prepare(polygons)
    inside = shapely.contains_xy(polygons[owner], *grid.centres(cells).T)
    shapely.destroy_prepared(polygons)
    return cells[inside], owner[inside]


def _nearest_to_anchor(cells: Ids, owner: Ids, anchors: NDArray[np.float64], grid: Grid) -> Ids:
    """Return the position in `cells` of the one nearest to each polygon's anchor point."""
    order = np.lexsort((np.hypot(*(grid.centres(cells) - anchors[owner]).T), owner))
    return order[np.unique(owner[order], return_index=True)[1]]


def _spread_evenly(cells: Ids, owner: Ids, grid: Grid, max_samples: int) -> Ids:
    """Return the positions in `cells` of up to `max_samples` evenly spread cells of each polygon.

    They lie at equal steps along a Z-order curve, so that each stands for a compact patch of similar area.
    """
    row, column = np.divmod(cells, grid.width)
    curve = np.zeros_like(cells)
    for bit in range(max(grid.shape).bit_length()):
        curve |= ((row >> bit & 1) << 1 | column >> bit & 1) << 2 * bit
    order = np.lexsort((curve, owner))
    _, starts, sizes = np.unique(owner[order], return_index=True, return_counts=True)
    taken = np.minimum(sizes, max_samples)
    group, position = _enumerate_groups(taken)
    return order[starts[group] + (2 * position + 1) * sizes[group] // (2 * taken[group])]


def find_source_areas(shapes: Shapes, dem: Layer) -> Shapes:
    """Reduce each polygon to its source area, where the landslide started, and each line to its highest point.

    The crown is the highest point of the outline. The source area is the part of the polygon near it, about as long
    as the landslide is wide. The highest cell would serve less well: it lies on the rim and is often a bump, which
    a model learns to recognise. Points, and shapes with no height under them, stay as they are.
    """
    sources = shapes.copy()
    outlines = np.flatnonzero(shapely.get_dimensions(shapes) > 0)
    for start in range(0, len(outlines), _BATCH_SIZE):
        batch = outlines[start : start + _BATCH_SIZE]
        on_dem, parts, crowns = _crowns(shapes[batch], dem)
        near = shapely.buffer(crowns, _SOURCE_LENGTH * _half_widths_m(parts))
        heads = shapely.intersection(parts, near)
        sources[batch[on_dem]] = np.where(shapely.area(heads) > 0, heads, crowns)
    return sources


def _half_widths_m(shapes: Shapes) -> NDArray[np.float64]:
    """Return half the width of the round-ended strip that has each polygon's area and perimeter; 0 for others.

    >>> track = shapely.LineString([(0, 0), (300, 0)]).buffer(20)
    >>> _half_widths_m(np.array([track, shapely.Point(0, 0)])).round()
    array([20.,  0.])
    """
    area, perimeter = shapely.area(shapes), shapely.length(shapes)
    return (perimeter - np.sqrt(np.maximum(perimeter**2 - 4 * np.pi * area, 0))) / (2 * np.pi)


def _crowns(shapes: Shapes, dem: Layer) -> tuple[NDArray[np.intp], Shapes, Shapes]:
    """Return the indices of the shapes that lie on the DEM, and each one's highest part and highest point."""
    parts, owner = explode_shapes(shapes)
    step_m = np.maximum(dem.grid.cell_m / 4, shapely.length(parts) / _MAX_OUTLINE_STEPS)
    xy, part = shapely.get_coordinates(shapely.segmentize(parts, step_m), return_index=True)
    heights = _heights_at(dem, xy)
    known = np.flatnonzero(np.isfinite(heights))
    highest_first = known[np.argsort(-heights[known], kind="stable")]
    on_dem, first = np.unique(owner[part[highest_first]], return_index=True)
    tops = highest_first[first]
    return on_dem, parts[part[tops]], np.asarray(shapely.points(xy[tops]))


def _heights_at(dem: Layer, xy: NDArray[np.float64]) -> NDArray[np.float64]:
    """Interpolate the DEM bilinearly. The result is NaN unless all four cells around a point have a height."""
    grid = dem.grid
    corners = xy + grid.cell_m / 2 * np.array([[[-1, -1]], [[1, -1]], [[-1, 1]], [[1, 1]]])
    cells = grid.cells_at(corners.reshape(-1, 2))
    weights = 1 - np.abs(grid.centres(cells).reshape(corners.shape) - xy) / grid.cell_m
    return np.sum(dem.at(cells).reshape(4, -1) * weights.prod(axis=2), axis=0)
