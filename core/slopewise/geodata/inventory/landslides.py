"""A landslide inventory as samples on the grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache as once
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio.features
import shapely
from affine import Affine
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.columns.dates import parse_dates, undated_notes
from slopewise.geodata.columns.values import as_texts, match_name
from slopewise.geodata.crs import transform_points
from slopewise.geodata.extent import Extent, no_overlap_error, placement_error
from slopewise.geodata.grid import Grid
from slopewise.geodata.inventory.duplicates import duplicate_notes, find_duplicate_shapes
from slopewise.geodata.inventory.polygon_cells import representative_cells
from slopewise.geodata.inventory.source_areas import find_source_areas
from slopewise.geodata.inventory.stable_rows import StableRowFilter
from slopewise.geodata.layer import Layer, Strips, write_layer
from slopewise.geodata.rasterize import explode_shapes, rasterize_shapes
from slopewise.geodata.read.raster_file import open_raster
from slopewise.geodata.read.rasters import window_for_grid
from slopewise.geodata.read.vector_file import vector_extent
from slopewise.geodata.read.vectors import Features, read_features
from slopewise.geodata.source import Source
from slopewise.storage.cache import Cache
from slopewise.text import count_notes, join_names, pluralize

AttributeFilter = Mapping[str, Sequence[str | float]]


@dataclass(frozen=True)
class Inventory:
    """Parallel arrays with one entry a sample, in order of `landslide`, whose weights sum to 1 for each.

    `xy` is a point's own place, and otherwise the centre of the sample's cell. A sample that was taken at a
    source has its landslide's middle cell in `middles`, and any other its own. `footprint` is 1 on every cell that any
    landslide of the file touches, filtered out or not. `stable_count` is how many other rows the file has, which are
    marked as stable places.
    """

    cells: NDArray[np.int64]
    centre_cells: NDArray[np.int64]
    xy: NDArray[np.float64]
    landslide: NDArray[np.int64]
    weight: NDArray[np.float32]
    dates: NDArray[np.datetime64] | None
    count: int
    footprint: Layer
    notes: tuple[str, ...] = ()
    stable_count: int = 0
    has_outlines: bool = False  # some landslides are polygons or lines


def read_inventory(
    source: Source,
    grid: Grid,
    cache: Cache,
    *,
    date: str | None = None,
    where: AttributeFilter | None = None,
    samples_per_landslide: int = 1,
    footprint_before: np.datetime64 | None = None,
    stable: Sequence[StableRowFilter] = (),
    stable_only: bool = False,
    source_dem: Layer | None = None,
    merge_repeats: bool = False,
) -> Inventory:
    """Points, polygons, a table of coordinates or a raster. `where` lists the values to keep by column.

    With `footprint_before`, the footprint lacks the landslides of that day or later. The `stable` rows are
    no landslides, and are left out of it too; `take_stable` reads them and nothing else. Given a DEM as
    `sources_on`, outlines are sampled at their source and not at their middle. With `merge_repeats`, a pile of
    reports is one landslide; those that the footprint lacks are in no pile.
    """
    if samples_per_landslide < 1:
        raise InputError(f"{source.name}: samples_per_landslide must be 1 or more.")
    every_row = once(lambda: read_landslides(source, grid))
    is_stable = once(lambda: np.any([rows.matches(every_row().frame) for rows in stable], axis=0))

    def features() -> Features:
        return _part(every_row(), is_stable(), stable_only, source.name) if stable else every_row()

    def save_samples(path: Path) -> None:
        kept = _filtered(features(), where or {}, source.name)
        if merge_repeats:
            kept = _merged(kept, date, footprint_before, source.name)
        samples = _samples(kept, source, grid, date, samples_per_landslide, source_dem)
        np.savez(path, stable_count=np.sum(is_stable()), **samples)

    def save_footprint(path: Path) -> None:
        frame = features().frame
        if date and footprint_before is not None:
            days = parse_dates(frame[match_name(frame.columns, date, source.name)], source.name)
            frame = frame[~(days >= footprint_before)]
        write_layer(path, grid, _footprint(frame.geometry.to_numpy(), grid))

    key = source.key(), grid, *((rows, stable_only) for rows in stable)
    options = date, sorted((name, list(values)) for name, values in (where or {}).items())
    period = None if footprint_before is None else (date, footprint_before)
    placing = samples_per_landslide, source_dem and source_dem.path.name, merge_repeats and (period,)
    samples = cache.file("landslides", *key, options, placing, make=save_samples, suffix=".npz")
    footprint = Layer.open(cache.file("footprint", *key, period, make=save_footprint))
    with np.load(samples) as saved:
        landslide = saved["landslide"]
        sizes = np.bincount(landslide)
        return Inventory(
            cells=saved["cells"],
            centre_cells=saved["middles"],
            xy=saved["xy"],
            landslide=landslide,
            weight=(1 / sizes[landslide]).astype(np.float32),
            dates=saved["dates"] if date else None,
            count=len(sizes),
            footprint=footprint,
            notes=tuple(saved["notes"].tolist()),
            stable_count=int(saved["stable_count"]) if stable else 0,
            has_outlines=bool(saved["outlines"]),
        )


def _part(features: Features, is_stable: NDArray[np.bool_], take_stable: bool, name: str) -> Features:
    """The stable rows of a file, or else the others."""
    if take_stable:
        note = f"Took {pluralize(int(is_stable.sum()), 'stable place')} from the inventory."
        return Features(features.frame[is_stable], (note,))
    if is_stable.all():
        raise InputError(f"An answer marks every row of {name} as a stable place. Take that answer back.")
    notes = count_notes((is_stable.sum(), "stable place", "Did not count {} as landslides."))
    return Features(features.frame[~is_stable], (*features.notes, *notes))


def read_landslides(source: Source, grid: Grid) -> Features:
    """One row a landslide. A polygon in several parts is one, but every point of a MultiPoint is its own."""
    if source.kind() == "raster":
        return _read_patches(source, grid)
    features = read_features(source, grid)
    frame = features.frame
    several = frame.geom_type == "MultiPoint"
    if several.any():
        frame = pd.concat([frame[~several], frame[several].explode()]).sort_index(kind="stable")
    return Features(frame.reset_index(drop=True), features.notes)


def _read_patches(source: Source, grid: Grid) -> Features:
    """Patches are traced on the raster's own cells, so that a coarser grid loses none."""
    with open_raster(source) as raster:
        window = window_for_grid(raster, grid)
        marked = np.vstack([np.abs(raster.read(strip)) > 0 for strip in raster.strips(window)])
        transform = raster.transform @ Affine.translation(window.col_off, window.row_off)
    if not marked.any():
        raise InputError(
            f"{source.name} marks no landslide on the study's grid: its cells are all 0 or nodata."
        )
    if marked.all():
        raise InputError(
            f"{source.name} marks every cell as a landslide. Cells with none must be 0 or nodata."
        )
    traced = rasterio.features.shapes(marked.view(np.uint8), marked, connectivity=8, transform=transform)
    outlines = [shapely.geometry.shape(outline) for outline, _ in traced]
    # Drawn back a little, a patch does not touch the cells that it only borders.
    shapes = shapely.buffer(shapely.make_valid(outlines), -0.02 * raster.cell_size, join_style="mitre")
    shapes = shapely.transform(shapes, lambda xy: transform_points(xy, raster.crs, grid.crs))
    note = f"Took each patch of touching cells as one landslide: {pluralize(len(shapes), 'patch')}."
    return Features(gpd.GeoDataFrame(geometry=shapes), (note,))


def _filtered(features: Features, where: AttributeFilter, name: str) -> Features:
    passes = filter_mask(features.frame, where, name)
    notes = count_notes((np.sum(~passes), "feature", "The filter left out {}."))
    return Features(features.frame[passes], (*features.notes, *notes))


def _merged(features: Features, date: str | None, before: np.datetime64 | None, name: str) -> Features:
    """Keep one report of each pile. With `before`, later reports have no say in which earlier ones are piled."""
    frame = features.frame
    days = parse_dates(frame[match_name(frame.columns, date, name)], name) if date else None
    rows = np.arange(len(frame)) if days is None or before is None else np.flatnonzero(days < before)
    stands_for = find_duplicate_shapes(frame.geometry.to_numpy()[rows], None if days is None else days[rows])
    kept = np.delete(np.arange(len(frame)), rows[stands_for != np.arange(len(rows))])
    return Features(frame.iloc[kept], (*features.notes, *duplicate_notes(stands_for)))


def _samples(
    features: Features, source: Source, grid: Grid, date: str | None, most: int, dem: Layer | None
) -> dict[str, Any]:
    frame = features.frame
    shapes = frame.geometry.to_numpy()
    cells, row = representative_cells(find_source_areas(shapes, dem) if dem else shapes, grid, most)
    if not len(cells):
        raise _off_grid(source, grid)
    kept, landslide = np.unique(row, return_inverse=True)
    areas = shapely.area(shapes[kept])
    small = np.count_nonzero((areas > 0) & (areas < grid.cell_m**2))
    outlines = np.count_nonzero(shapely.get_dimensions(shapes[kept]))
    notes = list(features.notes) + count_notes(
        (len(frame) - len(kept), "feature", "Dropped {} outside the grid."),
        (outlines if dem else 0, "outline", "Sampled {} at the source, the upper part."),
        (small, "polygon", "Kept {} smaller than a cell, with one sample each."),
        (
            (np.bincount(landslide) > 1).sum(),
            "large polygon",
            f"Spread up to {most} weighted samples over {{}}.",
        ),
    )
    xy, is_point = grid.centres(cells), shapely.get_type_id(shapes[row]) == shapely.GeometryType.POINT
    xy[is_point] = shapely.get_coordinates(shapes[row[is_point]])
    saved: dict[str, Any] = {"cells": cells, "xy": xy, "landslide": landslide.astype(np.int64)}
    saved["middles"] = (
        representative_cells(shapes[kept], grid, 1)[0][landslide] if dem and outlines else cells
    )
    if date:
        column = frame[match_name(frame.columns, date, source.name)].iloc[kept]
        days = parse_dates(column, source.name)
        notes += undated_notes(column, days)
        saved["dates"] = days[landslide]
    return saved | {"notes": np.array(notes, str), "outlines": outlines}


def filter_mask(frame: gpd.GeoDataFrame, where: AttributeFilter, name: str) -> NDArray[np.bool_]:
    """Mark the rows that `where` keeps. A filter that keeps none is refused."""
    passes = np.ones(len(frame), bool)
    for column, values in where.items():
        texts = as_texts(frame[match_name(frame.columns, column, name)])
        wanted = [text.lower() for value in values for text in as_texts(pd.Series([value])).dropna()]
        passes &= texts.str.lower().isin(wanted).to_numpy()
        if not passes.any():
            raise InputError(
                f'{name}: no feature passes the filter on "{column}" ({join_names(values)}). '
                f"Its values are: {join_names(sorted(texts.dropna().unique()))}."
            )
    return passes


def _off_grid(source: Source, grid: Grid) -> InputError:
    if source.kind() != "raster":
        extent, anchor = replace(vector_extent(source), tolerance_m=0), Extent.from_grid(grid)
        if not extent.is_near(anchor) or "swap_xy" in extent.find_fix(anchor):
            return placement_error(extent, anchor)
    return no_overlap_error(source.name)


def _footprint(shapes: NDArray[np.object_], grid: Grid) -> Strips:
    parts, _ = explode_shapes(shapes)
    # Points need no drawing, and GDAL may give one on a cell's edge to the other cell.
    anchors = grid.cells_at(shapely.get_coordinates(shapely.point_on_surface(parts)))
    for rows, strip in rasterize_shapes(parts[shapely.get_dimensions(parts) > 0], 1, grid, all_touched=True):
        here = anchors - rows.start * grid.width
        strip.flat[here[(here >= 0) & (here < strip.size)]] = 1
        yield rows, strip
