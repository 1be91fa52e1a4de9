"""Reading a user's features into the study's CRS, and rasterizing polygons as layers."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

from slopewise.errors import InputError
from slopewise.geodata.columns.values import as_classes, match_name, parse_numeric_column
from slopewise.geodata.crs import (
    crs_name,
    grid_from_bounds,
    metric_crs,
    parse_crs,
    reproject_bounds,
    transform_points,
)
from slopewise.geodata.extent import Extent, require_near_grid, validate_georeferencing
from slopewise.geodata.factor import MeasurementScale
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, layer_writer
from slopewise.geodata.limits import CLIP_HINT, MAX_VERTICES, check_limit
from slopewise.geodata.nodata import as_bearings
from slopewise.geodata.rasterize import explode_shapes, rasterize_shapes
from slopewise.geodata.read.raster_file import open_raster
from slopewise.geodata.read.rasters import resample_strips, window_for_grid
from slopewise.geodata.read.storing import coverage_notes, write_class_strips, write_value_strips
from slopewise.geodata.read.vector_file import bounds_of_shapes, read_vector
from slopewise.geodata.source import Source
from slopewise.storage.cache import Cache
from slopewise.text import count_notes, join_names

_MAX_AUTOMATIC_CELLS = 4_000_000  # the most cells of a grid whose cell size is chosen from polygons
_NOWHERE = 1e15  # stands for a coordinate that has no place in the target CRS
_REGION_M = 1_000_000  # a worldwide file is clipped to this distance around the grid


@dataclass(frozen=True)
class Features:
    """Valid 2-D shapes with their attributes, numbered from 0, and notes on what was repaired or dropped."""

    frame: gpd.GeoDataFrame
    notes: tuple[str, ...] = ()


def read_features(source: Source, grid: Grid | None) -> Features:
    """Read, reproject and repair the features of a file, including those that lie outside the grid.

    They come in the grid's CRS or, with no grid, in the metric CRS that `grid_from_vector` chooses.
    """
    frame, own_crs = read_vector(source)
    shapes = frame.geometry.to_numpy()
    extent = Extent.from_features(source, own_crs, bounds_of_shapes(shapes, source.name))
    if grid:
        require_near_grid(extent, grid)
    else:
        validate_georeferencing(extent)
    crs = grid.crs if grid else metric_crs(own_crs, extent.bounds)
    notes = list(frame.attrs.get("notes", ()))
    if source.swap_xy:
        notes.append("Swapped x and y.")
    if crs != own_crs:
        shapes = _clip_and_densify(shapes, extent, grid)
        shapes = shapely.transform(shapes, partial(_project_finite, origin=own_crs, target=crs))
        notes.append(f"Reprojected from {crs_name(own_crs)} to {crs_name(crs)}.")
    usable = (np.abs(shapely.bounds(shapes)) < _NOWHERE).all(axis=1)
    invalid = usable & ~shapely.is_valid(shapes)
    shapes = shapes.copy()
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=True)
    usable &= ~shapely.is_empty(shapes)
    bounds_of_shapes(shapes[usable], source.name)
    notes += count_notes(
        (invalid.sum(), "invalid shape", "Repaired {}."),
        ((~usable).sum(), "feature", "Dropped {} with no shape, or too far from the study area."),
    )
    attributes = frame.drop(columns="geometry")[usable].reset_index(drop=True)
    return Features(gpd.GeoDataFrame(attributes, geometry=shapes[usable], crs=crs), tuple(notes))


def _clip_and_densify(shapes: np.ndarray, extent: Extent, grid: Grid | None) -> np.ndarray:
    """Prepare shapes for reprojection by adding vertices to long edges, so that they bend with the projection.

    A worldwide file is first clipped to the study's region: a polygon from the far side would smear across the
    grid.
    """
    if not (extent.crs and (box := extent.lonlat)):
        return shapes
    if grid and box[2] - box[0] > 60 and box[2] <= 181:
        west, south, east, north = grid.bounds
        region = (west - _REGION_M, south - _REGION_M, east + _REGION_M, north + _REGION_M)
        shapes = shapely.intersection(
            shapely.make_valid(shapes), shapely.box(*reproject_bounds(region, grid.crs, extent.crs))
        )
    step = 0.02 if parse_crs(extent.crs).is_geographic else 2_000
    west, south, east, north = shapely.bounds(shapes).T
    span = np.maximum(east - west, north - south)
    long = (span > step) & (span < 20_000 * step)
    long[long] = shapely.is_valid(shapes[long])
    check_limit(
        MAX_VERTICES // 10,
        int(shapely.length(shapes[long]).sum() / step),
        extent.name,
        "vertices to add along its long edges",
        CLIP_HINT,
    )
    shapes = shapes.copy()
    shapes[long] = shapely.segmentize(shapes[long], step)
    return shapes


def _project_finite(xy: np.ndarray, origin: str | None, target: str | None) -> np.ndarray:
    """Transform points, and move those that become infinite to `_NOWHERE`: shapely cannot build a ring of them."""
    return np.nan_to_num(transform_points(xy, origin, target), nan=_NOWHERE, posinf=_NOWHERE, neginf=_NOWHERE)


def grid_from_vector(source: Source, cell_m: float | None = None) -> Grid:
    """Return a metric grid over a file that comes with no raster, by default fine enough for its small polygons."""
    frame = read_features(source, None).frame
    west, south, east, north = frame.total_bounds
    if cell_m is None:
        areas = frame.area[frame.area > 0]
        coarsest = max(east - west, north - south, 1) / 500
        wanted = min(math.sqrt(areas.quantile(0.05)) / 10, coarsest) if len(areas) else coarsest
        size = max(wanted, math.sqrt((east - west) * (north - south) / _MAX_AUTOMATIC_CELLS))
        cell_m = float(f"{size:.2g}")
    crs = frame.crs.srs if frame.crs else None
    # The spare half cell keeps points on the east and south edges on the grid.
    return grid_from_bounds((west, south - cell_m / 2, east + cell_m / 2, north), crs, cell_m, source.name)


def rasterize_column(
    source: Source, column: str | None, grid: Grid, scale: MeasurementScale, cache: Cache
) -> Layer:
    """Rasterize polygons as a cached layer of one column's values. `column` may be None if the file has just one."""
    make = partial(_write_column_layer, source, column, grid, scale)
    return Layer.open(cache.file("column", source.key(), column, grid, scale, make=make))


def rasterize_area(source: Source, grid: Grid, cache: Cache) -> Layer:
    """Return a cached layer that is 1 inside the polygons, or where a raster is neither 0 nor nodata, and else NaN."""
    return Layer.open(cache.file("area", source.key(), grid, make=partial(_write_area_layer, source, grid)))


def _read_polygons(source: Source, grid: Grid) -> tuple[gpd.GeoDataFrame, list[str]]:
    """Read one row for each polygon, largest first, so that a small one is drawn over a large one. Add the notes."""
    features = read_features(source, grid)
    parts, owner = explode_shapes(features.frame.geometry.to_numpy())
    areas = shapely.area(parts)
    order = np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)]
    if not len(order):
        raise InputError(
            f"{source.name} holds no polygons, which are needed here. Points and lines can be used as a "
            "distance factor, and points also as an interpolated factor."
        )
    others = len(features.frame) - len(np.unique(owner[order]))
    frame = features.frame.iloc[owner[order]].set_geometry(parts[order], crs=features.frame.crs)
    return frame, [*features.notes, *count_notes((others, "feature", "Left out {} with no area."))]


def _write_column_layer(
    source: Source, column: str | None, grid: Grid, scale: MeasurementScale, path: Path
) -> None:
    frame, notes = _read_polygons(source, grid)
    names = [name for name in frame.columns if name != "geometry"]
    if column is None and len(names) != 1:
        raise InputError(
            f"Set `column` for {source.name} to the column that holds the factor. Its columns are: {join_names(names)}."
        )
    cells = frame[match_name(names, column or names[0], source.name)]
    cells = cells[~cells.index.duplicated()].sort_index()
    if scale == "categorical":
        values, classes = as_classes(cells)
    else:
        values = parse_numeric_column(cells, source.name)
    if np.isnan(values).all():
        raise InputError(
            f'{source.name}: column "{cells.name}" is empty. Choose another of: {join_names(names)}.'
        )
    notes += count_notes(
        (np.isnan(values).sum(), "polygon", f'Left out {{}} with no value in "{cells.name}".')
    )
    values = values[cells.index.get_indexer(frame.index)]
    known = ~np.isnan(values)
    strips = rasterize_shapes(frame.geometry.to_numpy()[known], values[known], grid)
    with layer_writer(path, grid, scale=scale) as writer:
        if scale == "categorical":
            drawn = [classes[int(code)] for code in write_class_strips(writer, strips, source.name)]
            codes = [float(name) for name in drawn] if cells.dtype.kind in "iuf" else []
            writer.metadata.update(classes=drawn, codes=codes)
            notes += count_notes(
                (len(classes) - len(drawn), "class", "Left out {} with no cell on the grid.")
            )
        else:
            write_value_strips(writer, strips, as_bearings if scale == "circular" else None)
        writer.metadata["notes"] = notes + coverage_notes(writer, source.name)


def _write_area_layer(source: Source, grid: Grid, path: Path) -> None:
    notes: list[str] = []
    with layer_writer(path, grid) as writer:
        if source.kind() == "raster":
            with open_raster(source) as raster:
                window_for_grid(raster, grid)
                strips = resample_strips(raster, grid, raster.read)
                write_value_strips(writer, strips, lambda values: np.where(np.abs(values) > 0, 1, np.nan))
        else:
            frame, notes = _read_polygons(source, grid)
            write_value_strips(writer, rasterize_shapes(frame.geometry.to_numpy(), 1, grid))
        writer.metadata["notes"] = notes + coverage_notes(writer, source.name)
