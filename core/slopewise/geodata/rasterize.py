"""Rasterizing shapes on the study's grid."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.features import rasterize

from slopewise.geodata.grid import STRIP_CELLS, Grid


def explode_shapes(shapes: NDArray[np.object_]) -> tuple[NDArray[np.object_], NDArray[np.intp]]:
    """Split shapes into single points, lines and polygons. Return them, and the index of the shape that each is
    from.
    """
    parts, owner = shapes, np.arange(len(shapes))
    while (shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():
        parts, index = shapely.get_parts(parts, return_index=True)
        owner = owner[index]
    filled = ~shapely.is_empty(parts)
    return parts[filled], owner[filled]


def rasterize_shapes(
    shapes: NDArray[np.object_], values: Any, grid: Grid, all_touched: bool = False
) -> Iterator[tuple[slice, NDArray[np.float32]]]:
    """Yield strips with each shape's value on its cells, and NaN elsewhere. Later shapes cover earlier ones.

    A polygon's cells are those whose centre it holds or, with `all_touched`, all that it touches.
    """
    parts, owner = explode_shapes(shapes)
    part_values = np.broadcast_to(values, len(shapes))[owner]
    west, south, east, north = shapely.bounds(parts).reshape(-1, 4).T
    # A shape is converted again for every strip it crosses, so these strips are tall.
    for rows in grid.strips(8 * STRIP_CELLS):
        part = grid.subgrid(rows)
        left, bottom, right, top = part.bounds
        here = (east >= left) & (west <= right) & (south <= top) & (north >= bottom)
        strip = np.full(part.shape, np.nan, np.float32)
        if here.any():
            pairs = zip(_to_geojson(parts[here]), part_values[here].tolist(), strict=True)
            rasterize(pairs, out=strip, transform=part.transform, all_touched=all_touched)
        yield rows, strip


def _to_geojson(parts: NDArray[np.object_]) -> list[Any]:
    """Convert the polygons among `parts` to GeoJSON in bulk, many times faster than rasterio does one by one."""
    converted = parts.copy()
    polygons = np.flatnonzero(shapely.get_type_id(parts) == shapely.GeometryType.POLYGON)
    if len(polygons):
        _, xy, (ring_starts, polygon_starts) = shapely.to_ragged_array(parts[polygons])
        points = list(zip(*xy.T.tolist(), strict=True))
        rings = [points[start:stop] for start, stop in pairwise(ring_starts.tolist())]
        for position, (start, stop) in zip(polygons, pairwise(polygon_starts.tolist()), strict=True):
            converted[position] = {"type": "Polygon", "coordinates": rings[start:stop]}
    return converted.tolist()
