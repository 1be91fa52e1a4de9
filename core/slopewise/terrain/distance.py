"""Exact distance from every cell to the nearest feature."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from numba import njit
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from slopewise.arrays import Values
from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, write_layer
from slopewise.geodata.rasterize import explode_shapes, rasterize_shapes
from slopewise.terrain.threads import map_strips

# A tile is split into 4 x 4 squares, and those again, down to leaves whose cells are measured one by one.
_TILE, _LEAF, _LEVELS = 512, 8, 4


def distance_to_features(geometries: Sequence[BaseGeometry], grid: Grid, out: Path) -> Layer:
    """Write the distance in metres from each cell's centre to the nearest geometry, on or off the grid.

    The distance is 0 inside a polygon.
    """
    parts, _ = explode_shapes(np.array(geometries, dtype=object))
    if not len(parts):
        raise InputError("The layer has no features to measure a distance to. Choose another file or layer.")
    is_polygon = shapely.get_dimensions(parts) == 2
    polygons = shapely.STRtree(parts[is_polygon])
    segments = _segments(np.concatenate([parts[~is_polygon], shapely.get_rings(parts[is_polygon])]), grid)

    def measure(rows: slice) -> Values:
        cells = np.empty((rows.stop - rows.start, grid.width), np.float32)
        _measure_strip(segments, rows.start, cells, np.empty((_LEVELS + 1, len(segments)), np.int32))
        cells *= grid.cell_m
        return cells

    def with_interiors(rows: slice, metres: Values) -> tuple[slice, Values]:
        part = grid.subgrid(rows)
        if len(here := polygons.geometries[polygons.query(shapely.box(*part.bounds))]):
            for own_rows, inside in rasterize_shapes(here, 0, part):
                np.fmin(metres[own_rows], inside, out=metres[own_rows])
        return rows, metres

    strips = map_strips(measure, grid.strips(_TILE * grid.width))
    return write_layer(out, grid, (with_interiors(*strip) for strip in strips), unit="m")


def _segments(outlines: NDArray[np.object_], grid: Grid) -> NDArray[np.float64]:
    """Split outlines into segments, in cell coordinates.

    Each row holds the start column, the start row, the steps along both, and 1 / squared length. A point has no
    steps.
    """
    xy, owner = shapely.get_coordinates(outlines, return_index=True)
    starts = (xy - (grid.west, grid.north)) / (grid.cell_m, -grid.cell_m) - 0.5
    continues = np.append(owner[1:] == owner[:-1], False)
    steps = np.where(continues[:, None], np.roll(starts, -1, axis=0) - starts, 0)
    segments = np.column_stack([starts, steps, 1 / np.maximum((steps**2).sum(axis=1), 1e-30)])
    return segments[continues | ~np.roll(continues, 1)]


@njit(cache=True, nogil=True, fastmath=True)
def _squared_distance(segments: NDArray[np.float64], index: int, x: float, y: float) -> float:
    east, south = x - segments[index, 0], y - segments[index, 1]
    along = (east * segments[index, 2] + south * segments[index, 3]) * segments[index, 4]
    along = min(max(along, 0.0), 1.0)
    east, south = east - along * segments[index, 2], south - along * segments[index, 3]
    return east * east + south * south


@njit(cache=True, nogil=True, fastmath=True)
def _measure_strip(segments: NDArray[np.float64], top: int, out: Values, kept: NDArray[np.int32]) -> None:
    """Fill `out`, at most one tile high, with distances in cells.

    A segment can be the nearest somewhere in a square only if, from the square's centre, it is within one
    diagonal of being the nearest. Each level of squares keeps just those of its parent's, in a row of `kept`.
    """
    height, width = out.shape
    counts = np.empty(_LEVELS + 1, np.int64)
    squared = np.empty(len(segments), np.float64)
    best = np.empty(_LEAF * _LEAF, np.float64)
    counts[0] = len(segments)
    for index in range(len(segments)):
        kept[0, index] = index
    for left in range(0, width, _TILE):
        for leaf in range((_TILE // _LEAF) ** 2):
            row, column = 0, left
            for level in range(_LEVELS):
                shift = 4 * (_LEVELS - 1 - level)  # each level takes four bits of the leaf's number
                side = _TILE >> 2 * level
                row, column = row + side * (leaf >> shift + 2 & 3), column + side * (leaf >> shift & 3)
                if leaf & (1 << shift) - 1 or row >= height or column >= width:
                    continue  # this square was narrowed at its first leaf, or lies off the grid
                x, y, least = column + (side - 1) / 2, top + row + (side - 1) / 2, 1e300
                for k in range(counts[level]):
                    squared[k] = _squared_distance(segments, kept[level, k], x, y)
                    least = min(least, squared[k])
                limit, count = (np.sqrt(least) + 1.4143 * side) ** 2, 0
                for k in range(counts[level]):
                    kept[level + 1, count] = kept[level, k]
                    count += squared[k] <= limit
                counts[level + 1] = count
            if row >= height or column >= width:
                continue
            for cell in range(_LEAF * _LEAF):
                best[cell] = 1e300
            for k in range(counts[_LEVELS]):
                index = kept[_LEVELS, k]
                for cell in range(_LEAF * _LEAF):
                    x, y = float(column + cell % _LEAF), float(top + row + cell // _LEAF)
                    best[cell] = min(best[cell], _squared_distance(segments, index, x, y))
            for down in range(min(_LEAF, height - row)):
                for right in range(min(_LEAF, width - column)):
                    out[row + down, column + right] = np.sqrt(best[down * _LEAF + right])
