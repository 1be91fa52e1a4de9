"""Finding the source area of a mapped landslide: the upper part of its outline, where it started."""

import numpy as np
import shapely
from numpy.typing import NDArray

from slopewise.arrays import Shapes
from slopewise.geodata.layer import Layer
from slopewise.geodata.rasterize import explode_shapes

# How far the source reaches from the crown, in half-widths of the landslide.
_SOURCE_LENGTH = 1.5
_MOST_STEPS = 200  # along one outline, besides its own corners
_BATCH = 5000


def find_source_areas(shapes: Shapes, dem: Layer) -> Shapes:
    """Cut each polygon down to its source area, and each line to its highest point.

    The crown is the highest point of the outline, and the source is the part of the polygon near it, about as
    long as the landslide is wide. The highest cell would serve less well: it lies on the rim, and is the more
    often a bump, which a model learns to recognise. Points, and shapes with no height under them, stay as they are.
    """
    sources = shapes.copy()
    drawn = np.flatnonzero(shapely.get_dimensions(shapes) > 0)
    for start in range(0, len(drawn), _BATCH):
        batch = drawn[start : start + _BATCH]
        found, parts, crowns = _crowns(shapes[batch], dem)
        near = shapely.buffer(crowns, _SOURCE_LENGTH * half_widths_m(parts))
        heads = shapely.intersection(parts, near)
        sources[batch[found]] = np.where(shapely.area(heads) > 0, heads, crowns)
    return sources


def half_widths_m(shapes: Shapes) -> NDArray[np.float64]:
    """Return half the width of the round-ended strip that has each polygon's area and perimeter; 0 for others.

    >>> track = shapely.LineString([(0, 0), (300, 0)]).buffer(20)
    >>> half_widths_m(np.array([track, shapely.Point(0, 0)])).round()
    array([20.,  0.])
    """
    area, perimeter = shapely.area(shapes), shapely.length(shapes)
    return (perimeter - np.sqrt(np.maximum(perimeter**2 - 4 * np.pi * area, 0))) / (2 * np.pi)


def _crowns(shapes: Shapes, dem: Layer) -> tuple[NDArray[np.intp], Shapes, Shapes]:
    """Return the shapes that lie on the DEM, and for each its highest part and the highest point of that."""
    parts, owner = explode_shapes(shapes)
    step_m = np.maximum(dem.grid.cell_m / 4, shapely.length(parts) / _MOST_STEPS)
    xy, part = shapely.get_coordinates(shapely.segmentize(parts, step_m), return_index=True)
    heights = _heights_at(dem, xy)
    known = np.flatnonzero(np.isfinite(heights))
    highest_first = known[np.argsort(-heights[known], kind="stable")]
    found, first = np.unique(owner[part[highest_first]], return_index=True)
    tops = highest_first[first]
    return found, parts[part[tops]], np.asarray(shapely.points(xy[tops]))


def _heights_at(dem: Layer, xy: NDArray[np.float64]) -> NDArray[np.float64]:
    """Interpolate bilinearly between cell centres. NaN unless all four cells around a point have a height."""
    grid = dem.grid
    corners = xy + grid.cell_m / 2 * np.array([[[-1, -1]], [[1, -1]], [[-1, 1]], [[1, 1]]])
    cells = grid.cells_at(corners.reshape(-1, 2))
    nearness = 1 - np.abs(grid.centres(cells).reshape(corners.shape) - xy) / grid.cell_m
    return np.sum(dem.at(cells).reshape(4, -1) * nearness.prod(axis=2), axis=0)
