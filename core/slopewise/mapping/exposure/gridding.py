"""Sharing buildings, roads and people out among the grid's cells, so that none is lost or counted twice."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.windows import Window

from slopewise.arrays import Floats
from slopewise.errors import InputError
from slopewise.geodata.crs import transform_points
from slopewise.geodata.grid import STRIP_CELLS, Grid
from slopewise.geodata.limits import MAX_GRID_CELLS, check_limit
from slopewise.geodata.rasterize import explode_shapes
from slopewise.geodata.read.raster_file import Raster, open_raster
from slopewise.geodata.read.rasters import window_for_grid
from slopewise.geodata.read.vectors import read_features
from slopewise.geodata.source import Source
from slopewise.text import count_notes, format_metres

_MAX_CELLS_ACROSS = 2000  # of the grid, in one cell of a population raster


@dataclass(frozen=True)
class GriddedAmounts:
    """Amounts by cell of the grid. `xy` has their exact places, if known, and `outside` the amount off the grid."""

    cells: NDArray[np.int64]
    amounts: Floats
    xy: Floats | None
    outside: float
    notes: tuple[str, ...]


def rasterize_buildings(source: Source, grid: Grid) -> GriddedAmounts:
    """Count buildings on the grid. Each point is one building, and so is each footprint, at a point inside it."""
    features = read_features(source, grid)
    shapes = features.frame.geometry.to_numpy()
    is_point = shapely.get_dimensions(shapes) == 0
    if (shapely.get_dimensions(shapes) == 1).mean() > 0.5:
        raise InputError(
            f"{source.name} holds lines, but buildings must be points or polygons. Choose another file."
        )
    xy = shapely.get_coordinates(np.append(shapes[is_point], shapely.point_on_surface(shapes[~is_point])))
    return _grid_points(xy, np.ones(len(xy)), len(xy), grid, features.notes)


def rasterize_roads(source: Source, grid: Grid) -> GriddedAmounts:
    """Measure the kilometres of road in each cell, cutting each road exactly where it crosses a cell's edge."""
    features = read_features(source, grid)
    parts, _ = explode_shapes(features.frame.geometry.to_numpy())
    lines = parts[shapely.get_dimensions(parts) == 1]
    if not len(lines):
        raise InputError(f"{source.name} holds no lines, but roads must be lines. Choose another file.")
    near = shapely.clip_by_rect(lines, *np.add(grid.bounds, np.array([-1, -1, 1, 1]) * grid.cell_m))
    near = shapely.segmentize(explode_shapes(near)[0], grid.cell_m)
    xy, line = shapely.get_coordinates(near, return_index=True)
    joined = line[1:] == line[:-1]
    middles, lengths_m = _cut_at_cell_edges(xy[:-1][joined], np.diff(xy, axis=0)[joined], grid)
    notes = [
        *features.notes,
        *count_notes((len(parts) - len(lines), "shape", "Left out {} that are not lines.")),
    ]
    return _grid_points(middles, lengths_m / 1000, shapely.length(lines).sum() / 1000, grid, tuple(notes))


def _cut_at_cell_edges(start: Floats, step: Floats, grid: Grid) -> tuple[Floats, Floats]:
    """Cut segments at the cells' edges, and return the middle and the length of each piece.

    A segment is no longer than a cell, so it has at most three pieces.
    """
    origin = np.array([grid.west, grid.north])
    edge = origin + grid.cell_m * np.floor((np.maximum(start, start + step) - origin) / grid.cell_m)
    crossings = np.divide(edge - start, step, out=np.zeros_like(step), where=step != 0)
    fractions = np.pad(np.sort(crossings.clip(0, 1)), ((0, 0), (1, 1)), constant_values=(0, 1))
    segment, piece = np.nonzero(np.diff(fractions))
    low, high = fractions[segment, piece], fractions[segment, piece + 1]
    middles = start[segment] + step[segment] * ((low + high) / 2)[:, None]
    return middles, np.hypot(*step[segment].T) * (high - low)


def _grid_points(
    xy: Floats, amounts: Floats, total: float, grid: Grid, notes: tuple[str, ...]
) -> GriddedAmounts:
    """Assign the amounts at points to their cells. Whatever is missing from `total` counts as outside."""
    cells = grid.cells_at(xy)
    order = np.argsort(cells, kind="stable")[np.count_nonzero(cells < 0) :]
    return GriddedAmounts(
        cells[order], amounts[order], xy[order], _remainder(total, amounts[order].sum()), notes
    )


def _remainder(total: float, placed: float) -> float:
    """Return the part of a total that was not placed, ignoring rounding errors."""
    return 0.0 if math.isclose(total, placed, rel_tol=1e-7) else float(total - placed)


def resample_population(source: Source, grid: Grid, per_km2: bool) -> GriddedAmounts:
    """Share each cell of a population raster among the grid's cells, in proportion to their overlap.

    Interpolating would count people twice or not at all, and GDAL's `sum` resampling was 5% out on coarse cells in
    degrees.
    """
    people = np.zeros(grid.size)
    with open_raster(source) as raster:
        window, sides_m = window_for_grid(raster, grid), raster.cell_sides_m(grid)
        across = math.ceil(max(sides_m) / grid.cell_m - 0.01)
        remedy = "Use a finer population raster."
        check_limit(_MAX_CELLS_ACROSS, across, source.name, "of the study's cells across each cell", remedy)
        for middle, size, amounts in _split_cells(raster, window, grid, max(across, 1), per_km2):
            _share_by_overlap(people, middle, size, amounts, grid)
        outside = 0.0 if per_km2 else _remainder(_raster_total(raster), people.sum())
    notes = []
    if across > 1:
        side = format_metres(math.sqrt(math.prod(sides_m)))
        notes.append(
            f"People are taken as spread evenly over each of its {side} cells, steep ground included."
        )
    cells = np.flatnonzero(people)
    return GriddedAmounts(cells, people[cells], None, outside, tuple(notes))


def _raster_total(raster: Raster) -> float:
    size = raster.full_window.width * raster.full_window.height
    check_limit(MAX_GRID_CELLS, size, raster.source.name, "cells", "Clip it to the study area.")
    return sum(
        float(np.nansum(raster.read(strip), dtype=np.float64)) for strip in raster.strips(raster.full_window)
    )


def _split_cells(
    raster: Raster, window: Window, grid: Grid, across: int, per_km2: bool
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Split each populated cell `across` by `across`, and yield the pieces' middles, sizes and people."""
    offsets = (np.indices((across, across)).reshape(2, -1).T + 0.5) / across - 0.5
    batch = max(1, STRIP_CELLS // across**2)
    for strip in raster.strips(window):
        values = raster.read(strip, np.float64)
        if (values < 0).any():
            raise InputError(
                f"{raster.source.name} holds {np.nanmin(values):g}, which cannot be a number of people. "
                "If that value stands for missing cells, set it as the file's nodata value."
            )
        populated = np.argwhere(values > 0)
        for start in range(0, len(populated), batch):
            row, column = populated[start : start + batch].T
            x, y = column + strip.col_off + 0.5, row + strip.row_off + 0.5
            middle, right, below = (
                transform_points(np.column_stack(raster.transform @ pixel), raster.crs, grid.crs)
                for pixel in ((x, y), (x + 1, y), (x, y + 1))
            )
            sides = np.stack([right - middle, below - middle], axis=1)
            amounts = values[row, column] * (np.abs(np.linalg.det(sides)) / 1e6 if per_km2 else 1)
            yield (
                (middle[:, None] + offsets @ sides).reshape(-1, 2),
                np.abs(sides).max(axis=1).repeat(across**2, axis=0) / across,
                amounts.repeat(across**2) / across**2,
            )


def _share_by_overlap(onto: Floats, middle: Floats, size: Floats, amounts: Floats, grid: Grid) -> None:
    """Add the pieces' amounts to `onto`. No piece is larger than a cell, so each overlaps at most two by two cells."""
    size = np.minimum(size / grid.cell_m, 1)
    low = (middle - (grid.west, grid.north)) / (grid.cell_m, -grid.cell_m) - size / 2
    first = np.floor(low)
    in_first = np.minimum((first + 1 - low) / size, 1).round(6)
    for step in product((0, 1), repeat=2):
        column, row = (first + step).T
        share = np.where(step, 1 - in_first, in_first).prod(axis=1)
        on_grid = (column >= 0) & (column < grid.width) & (row >= 0) & (row < grid.height)
        np.add.at(onto, (row * grid.width + column)[on_grid].astype(np.int64), (amounts * share)[on_grid])
