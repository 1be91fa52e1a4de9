"""Choosing a study's grid from a raster, and bringing any raster onto that grid."""

import math
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.warp import Resampling, reproject
from rasterio.windows import Window
from scipy import ndimage

from slopewise.errors import InputError
from slopewise.geodata.columns.values import number_to_text
from slopewise.geodata.crs import crs_name, grid_from_bounds, grid_points, metric_crs, reproject_bounds
from slopewise.geodata.extent import no_overlap_error, require_near_grid, validate_georeferencing
from slopewise.geodata.factor import MeasurementScale
from slopewise.geodata.grid import STRIP_CELLS, Grid
from slopewise.geodata.layer import Layer, Strips, layer_writer
from slopewise.geodata.limits import CLIP_HINT, MAX_GRID_CELLS, check_limit
from slopewise.geodata.nodata import as_bearings
from slopewise.geodata.read.class_names import read_class_names
from slopewise.geodata.read.raster_file import Raster, open_raster
from slopewise.geodata.read.storing import coverage_notes, write_class_strips, write_value_strips
from slopewise.geodata.source import Source
from slopewise.storage.cache import Cache
from slopewise.text import count_notes, format_metres

WindowReader = Callable[[Window], NDArray[Any]]

# Two grids whose corners lie this share of a cell apart are the same grid.
_ROUNDING_CELLS = 0.01
# GDAL will not warp without a CRS; any will do when it is the same on both sides.
_STAND_IN_CRS = "EPSG:3857"


def grid_from_raster(source: Source, cell_m: float | None = None) -> Grid:
    """Return the raster's own grid if it is north-up, square and in ground metres, or else a metric grid over it.

    `cell_m` sets the cell size. By default, the cells keep their area.
    """
    with open_raster(source) as raster:
        validate_georeferencing(raster.extent, raster.cell_size)
        crs = metric_crs(raster.crs, raster.extent.bounds)
        t, shape = raster.transform, raster.dataset.shape
        if crs == raster.crs and t.a > 0:
            own = Grid(crs, t.c, t.f, t.a, shape[1], shape[0])
            if cell_m is None and _cell_offset(raster, own) is not None:
                return grid_from_bounds(own.bounds, crs, own.cell_m, source.name)
        if cell_m is None:
            size = raster.cell_size if crs == raster.crs else math.sqrt(math.prod(raster.cell_sides_m()))
            cell_m = float(f"{size:.3g}")
        return grid_from_bounds(
            reproject_bounds(raster.extent.bounds, raster.crs, crs), crs, cell_m, source.name
        )


def align_raster(
    source: Source, grid: Grid, scale: MeasurementScale, cache: Cache, elevation: bool = False
) -> Layer:
    """Resample a raster to `grid` by the method that suits its `scale`, and return it as a cached layer.

    With `elevation`, heights are converted to metres, and zeros joined to the edge become missing.
    """
    make = partial(_align, source, grid, scale, elevation)
    return Layer.open(cache.file("raster", source.key(), grid, scale, elevation, make=make))


def window_for_grid(raster: Raster, grid: Grid) -> Window:
    """Return the part of the raster that the grid needs. Refuse a raster that misses the grid or is too large."""
    require_near_grid(raster.extent, grid)
    window = raster.window_over(grid.bounds, grid.crs, _margin(raster, grid))
    if window is None:
        raise no_overlap_error(raster.source.name)
    cells, remedy = window.width * window.height, "Resample it to larger cells first."
    check_limit(MAX_GRID_CELLS, cells, raster.source.name, "cells over the study area", remedy)
    return window


def resample_strips(
    raster: Raster, grid: Grid, read: WindowReader, resampling: Resampling = Resampling.nearest
) -> Strips:
    """Yield the values that `read` gives on the grid's strips: copied if the cells coincide, else resampled."""
    offset = _cell_offset(raster, grid)
    return (
        _copied_strips(raster, grid, read, *offset)
        if offset
        else _warped_strips(raster, grid, read, resampling)
    )


def _align(source: Source, grid: Grid, scale: MeasurementScale, elevation: bool, path: Path) -> None:
    """Write the layer of `align_raster` to `path`."""
    with open_raster(source) as raster, layer_writer(path, grid, scale=scale) as writer:
        window = window_for_grid(raster, grid)
        notes = _resampling_notes(raster, grid, scale)
        if scale == "categorical":
            strips = resample_strips(raster, grid, partial(raster.read, dtype=np.float64))
            codes = write_class_strips(writer, strips, source.name)
            writer.metadata.update(codes=codes, classes=_class_labels(codes, read_class_names(raster)))
        elif scale == "circular":
            write_value_strips(writer, resample_strips(raster, grid, raster.read), as_bearings)
            writer.metadata["unit"] = "°"
        elif elevation:
            read, height_notes = _height_reader(raster, window)
            notes += height_notes
            # Bilinear heights are creased along the old cell edges, which shows as stripes in curvature.
            write_value_strips(writer, resample_strips(raster, grid, read, Resampling.cubic))
            writer.metadata["unit"] = "m"
        else:
            write_value_strips(writer, resample_strips(raster, grid, raster.read, Resampling.bilinear))
            writer.metadata["unit"] = raster.unit
        if raster.found_sentinels:
            notes.append(
                "Values such as -9999 were treated as missing, although the file does not declare them as nodata."
            )
        writer.metadata["notes"] = notes + coverage_notes(writer, source.name)


def _class_labels(codes: list[float], names: dict[float, str]) -> list[str]:
    """Return a distinct label for each code: its name, with the code added where two share a name."""
    texts = [names.get(code, number_to_text(code)) for code in codes]
    return [
        text if texts.count(text) == 1 else f"{text} ({number_to_text(code)})"
        for code, text in zip(codes, texts, strict=True)
    ]


def _height_reader(raster: Raster, window: Window) -> tuple[WindowReader, list[str]]:
    """Return a function that reads heights in metres without the border of zeros, and notes on what it changes."""
    unit_m, unit_note = raster.height_unit()
    border = _zero_border(raster, window)

    def read(part: Window) -> NDArray[np.float32]:
        heights = raster.read(part, elevation=True)
        if border is not None:
            heights[border[part.toslices()]] = np.nan
        return heights if unit_m == 1 else heights * unit_m

    zeros = 0 if border is None else np.count_nonzero(border)
    notes = count_notes(
        (zeros, "cell", "Treated {} of height 0 along the edge as missing, since they are padding or sea.")
    )
    return read, notes + ([unit_note] if unit_note else [])


def _zero_border(raster: Raster, window: Window) -> NDArray[np.bool_] | None:
    """Find the zeros that are joined to the edge through zeros and voids. Zeros inland are real heights."""
    if not any((raster.read(strip, elevation=True) == 0).any() for strip in raster.strips(window)):
        return None
    # The border is found on the whole raster's cells, as a strip cannot tell what is joined to the edge.
    check_limit(MAX_GRID_CELLS, math.prod(raster.dataset.shape), raster.source.name, "cells", CLIP_HINT)
    zero, blank = np.zeros((2, raster.dataset.height, raster.dataset.width), bool)
    for strip in raster.strips(raster.full_window):
        heights = raster.read(strip, elevation=True)
        zero[strip.toslices()] = heights == 0
        blank[strip.toslices()] = (heights == 0) | np.isnan(heights)
    patches, count = ndimage.label(blank)
    on_edge = np.zeros(count + 1, bool)
    on_edge[np.concatenate([patches[0], patches[-1], patches[:, 0], patches[:, -1]])] = True
    border = on_edge[patches] & zero
    if border.all():
        raise InputError(f"{raster.source.name} holds only zeros. Copy or export it again.")
    return border


def _cell_offset(raster: Raster, grid: Grid) -> tuple[int, int] | None:
    """Return the raster's column and row of the grid's first cell, or None if their cells do not coincide."""
    if raster.crs != grid.crs:
        return None
    corners = np.array([[0, grid.height], [grid.width, grid.height], [0, 0], [grid.width, 0]])
    shifts = raster.pixels(grid_points(grid.bounds, 2), grid.crs) - corners
    column, row = np.round(shifts[0])
    return (int(column), int(row)) if np.abs(shifts - (column, row)).max() < _ROUNDING_CELLS else None


def _copied_strips(raster: Raster, grid: Grid, read: WindowReader, column: int, row: int) -> Strips:
    """Yield the grid's strips from a raster whose cells coincide with it, padded with NaN where it ends."""
    left, right = max(column, 0), min(column + grid.width, raster.dataset.width)
    for rows in grid.strips():
        start, stop = row + rows.start, row + rows.stop
        top, bottom = max(start, 0), min(stop, raster.dataset.height)
        if top >= bottom or left >= right:
            yield rows, np.full((stop - start, grid.width), np.nan, np.float32)
            continue
        values = read(Window(left, top, right - left, bottom - top))
        padding = (top - start, stop - bottom), (left - column, column + grid.width - right)
        yield rows, np.pad(values, padding, constant_values=np.nan) if np.any(padding) else values


def _downsampling_factors(raster: Raster, grid: Grid) -> tuple[float, float]:
    """Return how many of the raster's cells one grid cell spans, across and down, and at least 1."""
    across, down = np.fmax(grid.cell_m / np.array(raster.cell_sides_m(grid)), 1)
    return float(across), float(down)


def _margin(raster: Raster, grid: Grid) -> int:
    """Return how many of the raster's cells the resampling kernel needs beyond a window."""
    return math.ceil(2 * max(_downsampling_factors(raster, grid))) + 2


def _warped_strips(raster: Raster, grid: Grid, read: WindowReader, resampling: Resampling) -> Strips:
    """Yield the grid's strips, resampled by GDAL.

    A cell is missing exactly where the nearest source cell is, so voids keep their outline.
    """
    across, down = _downsampling_factors(raster, grid)
    margin = _margin(raster, grid)
    # A fixed kernel width keeps strips seamless; a slight change of size needs no wider kernel.
    kernel = (
        {"XSCALE": 1 / across, "YSCALE": 1 / down} if max(across, down) > 1.5 else {"XSCALE": 1, "YSCALE": 1}
    )
    for rows in grid.strips(int(4 * STRIP_CELLS / (across * down))):
        part = grid.subgrid(rows)
        window = raster.window_over(part.bounds, grid.crs, margin)
        values = np.full((1, 1), np.nan, np.float32) if window is None else read(window)
        strip = np.full(part.shape, np.nan, values.dtype)
        if window is not None:
            reproject(
                values,
                strip,
                src_transform=raster.transform @ Affine.translation(window.col_off, window.row_off),
                src_crs=raster.crs or _STAND_IN_CRS,
                src_nodata=np.nan if np.isnan(values).any() else None,
                dst_transform=part.transform,
                dst_crs=grid.crs or _STAND_IN_CRS,
                dst_nodata=np.nan,
                resampling=resampling,
                num_threads=os.cpu_count() or 1,
                warp_mem_limit=256,
                **kernel,
            )
        yield rows, strip


def _resampling_notes(raster: Raster, grid: Grid, scale: MeasurementScale) -> list[str]:
    """Return notes for the user on the band, scale, reprojection and resampling that were applied."""
    notes = []
    if raster.dataset.count > 1:
        notes.append(f"Used band {raster.source.band} of {raster.dataset.count}.")
    if (raster.scale, raster.offset) != (1, 0):
        notes.append(f"Applied the file's scale of {raster.scale:g} and offset of {raster.offset:g}.")
    if raster.crs != grid.crs:
        notes.append(f"Reprojected from {crs_name(raster.crs)} to {crs_name(grid.crs)}.")
    if _cell_offset(raster, grid) is None:
        size = " by ".join(dict.fromkeys(map(format_metres, raster.cell_sides_m(grid))))
        method = "by interpolation" if scale == "continuous" else "by taking the nearest cell"
        notes.append(f"Resampled from {size} to {format_metres(grid.cell_m)} cells {method}.")
    return notes
