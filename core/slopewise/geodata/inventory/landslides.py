"""Reading a landslide inventory, and placing its landslides on the study's grid."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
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
from slopewise.geodata.inventory.sample_cells import find_source_areas, representative_cells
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
    """Mapped landslides on the study's grid, and the area in which they were looked for.

    The arrays have one entry for each sample, sorted by landslide. A large landslide may have several samples.
    """

    file_name: str
    cells: NDArray[np.int64]
    centre_cells: NDArray[np.int64]  # the landslide's middle if it is sampled at its source, and else `cells`
    xy: NDArray[np.float64]  # a point's own position, or the centre of the sample's cell
    landslide: NDArray[np.int64]  # numbered from 0
    weight: NDArray[np.float32]  # sums to 1 for each landslide
    dates: NDArray[np.datetime64] | None
    footprint: Layer  # 1 on every cell that a landslide of the file touches, even one that is filtered out
    notes: tuple[str, ...] = ()  # what was done to the file, for the input log
    stable_count: int = 0  # rows of the file that are stable places, not landslides
    has_outlines: bool = False  # some landslides are polygons or lines
    searched_area: Layer | None = None  # None stands for everywhere
    is_area_inferred: bool = False  # `searched_area` was worked out from the landslides
    warnings: tuple[str, ...] = ()  # what a reader of the scores must know

    @property
    def count(self) -> int:
        """The number of landslides."""
        return int(self.landslide.max(initial=-1)) + 1

    @property
    def distinct_cells(self) -> NDArray[np.int64]:
        """One cell of each landslide, and no cell twice."""
        return np.unique(self.cells[np.unique(self.landslide, return_index=True)[1]])

    def select(self, kept: NDArray[np.bool_]) -> "Inventory":
        """Return the inventory with only the `kept` samples, renumbered. The footprint stays whole."""
        return replace(
            self,
            cells=self.cells[kept],
            centre_cells=self.centre_cells[kept],
            xy=self.xy[kept],
            landslide=np.unique(self.landslide[kept], return_inverse=True)[1],
            weight=self.weight[kept],
            dates=None if self.dates is None else self.dates[kept],
        )


@dataclass(frozen=True)
class StableRowFilter:
    """The rows that are stable places: those with one of `values` in `column`, in any letter case.

    An empty string among the values stands for a blank.
    """

    column: str
    values: tuple[str, ...]

    def matches(self, frame: pd.DataFrame) -> NDArray[np.bool_]:
        """Return which rows of a frame match. If it lacks the column, none do."""
        with suppress(InputError):
            texts = normalize_labels(frame[match_name(frame.columns, self.column, "")])
            return texts.isin([value.strip().lower() for value in self.values]).to_numpy()
        return np.zeros(len(frame), bool)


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
    """Read landslides from points, lines, polygons, a table of coordinates or a raster, and sample them on a grid.

    `date` names the column of dates, and `where` lists the values to keep by column. With `footprint_before`, the
    footprint leaves out the landslides of that day or later. The `stable` rows are not landslides, and are left out
    of the footprint too; `stable_only` reads them and nothing else. Given a `source_dem`, outlines are sampled in
    their source area instead of their middle. With `merge_repeats`, a pile of duplicate reports counts as one
    landslide. The result is cached.
    """
    if samples_per_landslide < 1:
        raise InputError(f"{source.name}: `samples_per_landslide` must be 1 or more.")

    @once
    def read_rows() -> tuple[gpd.GeoDataFrame, tuple[str, ...], int]:
        """Return the rows that are asked for, the notes on them, and the number of stable rows in the file."""
        features = read_landslides(source, grid)
        frame, is_stable = features.frame, stable_mask(features.frame, stable)
        count = int(is_stable.sum())
        if stable_only:
            return frame[is_stable], (f"Took {pluralize(count, 'stable place')} from the inventory.",), count
        if stable and is_stable.all():
            raise InputError(
                f"An answer marks every row of {source.name} as a stable place. Take that answer back."
            )
        notes = count_notes((count, "stable place", "Did not count {} as landslides."))
        return frame[~is_stable], (*features.notes, *notes), count

    def save_samples(path: Path) -> None:
        frame, file_notes, stable_count = read_rows()
        passes = filter_mask(frame, where or {}, source.name)
        notes = [*file_notes, *count_notes((np.sum(~passes), "feature", "The filter left out {}."))]
        frame = frame[passes]
        if merge_repeats:
            frame, merge_notes = _merge_duplicates(frame, date, footprint_before, source.name)
            notes += merge_notes
        arrays, sample_notes = _sample_shapes(frame, source, grid, date, samples_per_landslide, source_dem)
        np.savez(path, stable_count=stable_count, notes=np.array(notes + sample_notes, str), **arrays)

    def save_footprint(path: Path) -> None:
        frame = read_rows()[0]
        if date and footprint_before is not None:
            days = parse_dates(frame[match_name(frame.columns, date, source.name)], source.name)
            frame = frame[~(days >= footprint_before)]
        write_layer(path, grid, _rasterize_footprint(frame.geometry.to_numpy(), grid))

    key = source.key(), grid, *((rows, stable_only) for rows in stable)
    options = date, sorted((name, list(values)) for name, values in (where or {}).items())
    period = None if footprint_before is None else (date, footprint_before)
    sampling = samples_per_landslide, source_dem and source_dem.path.name, merge_repeats and (period,)
    samples = cache.file("landslides", *key, options, sampling, make=save_samples, suffix=".npz")
    footprint = Layer.open(cache.file("footprint", *key, period, make=save_footprint))
    with np.load(samples) as saved:
        landslide = saved["landslide"]
        return Inventory(
            file_name=source.name,
            cells=saved["cells"],
            centre_cells=saved["middles"],
            xy=saved["xy"],
            landslide=landslide,
            weight=(1 / np.bincount(landslide)[landslide]).astype(np.float32),
            dates=saved["dates"] if date else None,
            footprint=footprint,
            notes=tuple(saved["notes"].tolist()),
            stable_count=int(saved["stable_count"]) if stable else 0,
            has_outlines=bool(saved["outlines"]),
        )


def read_landslides(source: Source, grid: Grid) -> Features:
    """Read a file as one row for each landslide.

    A polygon in several parts is one landslide, but every point of a MultiPoint is its own.
    """
    if source.kind() == "raster":
        return _read_patches(source, grid)
    features = read_features(source, grid)
    frame = features.frame
    several = frame.geom_type == "MultiPoint"
    if several.any():
        frame = pd.concat([frame[~several], frame[several].explode()]).sort_index(kind="stable")
    return Features(frame.reset_index(drop=True), features.notes)


def _read_patches(source: Source, grid: Grid) -> Features:
    """Turn each patch of touching non-zero cells of a raster into a polygon.

    Patches are traced on the raster's own cells, so that a coarser grid loses none.
    """
    with open_raster(source) as raster:
        window = window_for_grid(raster, grid)
        is_landslide = np.vstack([np.abs(raster.read(strip)) > 0 for strip in raster.strips(window)])
        transform = raster.transform @ Affine.translation(window.col_off, window.row_off)
    if not is_landslide.any():
        raise InputError(
            f"{source.name} marks no landslide on the study's grid: its cells are all 0 or nodata."
        )
    if is_landslide.all():
        raise InputError(
            f"{source.name} marks every cell as a landslide. Cells with none must be 0 or nodata."
        )
    traced = rasterio.features.shapes(
        is_landslide.view(np.uint8), is_landslide, connectivity=8, transform=transform
    )
    outlines = [shapely.geometry.shape(outline) for outline, _ in traced]
    # Each patch is shrunk a little, so that it does not touch the cells that it only borders.
    shapes = shapely.buffer(shapely.make_valid(outlines), -0.02 * raster.cell_size, join_style="mitre")
    shapes = shapely.transform(shapes, lambda xy: transform_points(xy, raster.crs, grid.crs))
    note = f"Took each patch of touching cells as one landslide: {pluralize(len(shapes), 'patch')}."
    return Features(gpd.GeoDataFrame(geometry=shapes), (note,))


def _merge_duplicates(
    frame: gpd.GeoDataFrame, date: str | None, before: np.datetime64 | None, name: str
) -> tuple[gpd.GeoDataFrame, list[str]]:
    """Keep one report of each pile of duplicates, and return the rows with a note on them.

    With `before`, only earlier reports are merged, so that test landslides cannot change the training set.
    """
    days = parse_dates(frame[match_name(frame.columns, date, name)], name) if date else None
    rows = np.arange(len(frame)) if days is None or before is None else np.flatnonzero(days < before)
    representative = find_duplicate_shapes(
        frame.geometry.to_numpy()[rows], None if days is None else days[rows]
    )
    kept = np.delete(np.arange(len(frame)), rows[representative != np.arange(len(rows))])
    return frame.iloc[kept], duplicate_notes(representative)


def _sample_shapes(
    frame: gpd.GeoDataFrame, source: Source, grid: Grid, date: str | None, max_samples: int, dem: Layer | None
) -> tuple[dict[str, Any], list[str]]:
    """Choose each landslide's sample cells, and return the arrays of an `Inventory` with notes on them."""
    shapes = frame.geometry.to_numpy()
    cells, row = representative_cells(find_source_areas(shapes, dem) if dem else shapes, grid, max_samples)
    if not len(cells):
        raise _off_grid_error(source, grid)
    kept, landslide = np.unique(row, return_inverse=True)
    areas = shapely.area(shapes[kept])
    small = np.count_nonzero((areas > 0) & (areas < grid.cell_m**2))
    outlines = np.count_nonzero(shapely.get_dimensions(shapes[kept]))
    notes = count_notes(
        (len(frame) - len(kept), "feature", "Dropped {} outside the grid."),
        (
            outlines if dem else 0,
            "outline",
            "Sampled {} in the source area, the upper part where a landslide starts.",
        ),
        (small, "polygon", "Kept {} smaller than a cell, with one sample each."),
        (
            (np.bincount(landslide) > 1).sum(),
            "large polygon",
            f"Spread up to {max_samples} weighted samples over {{}}.",
        ),
    )
    xy, is_point = grid.centres(cells), shapely.get_type_id(shapes[row]) == shapely.GeometryType.POINT
    xy[is_point] = shapely.get_coordinates(shapes[row[is_point]])
    arrays: dict[str, Any] = {"cells": cells, "xy": xy, "landslide": landslide.astype(np.int64)}
    arrays["middles"] = (
        representative_cells(shapes[kept], grid, 1)[0][landslide] if dem and outlines else cells
    )
    if date:
        column = frame[match_name(frame.columns, date, source.name)].iloc[kept]
        days = parse_dates(column, source.name)
        notes += undated_notes(column, days)
        arrays["dates"] = days[landslide]
    return arrays | {"outlines": outlines}, notes


def filter_mask(frame: gpd.GeoDataFrame, where: AttributeFilter, name: str) -> NDArray[np.bool_]:
    """Return which rows `where` keeps. A filter that keeps none raises `InputError`."""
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


def stable_mask(frame: pd.DataFrame, filters: Sequence[StableRowFilter]) -> NDArray[np.bool_]:
    """Return which rows match any of the filters for stable places."""
    return np.any([np.zeros(len(frame), bool), *(one.matches(frame) for one in filters)], axis=0)


def normalize_labels(column: pd.Series) -> pd.Series:
    """Spell a column's values as answers store them: as lower-case text, with an empty string for a blank.

    >>> normalize_labels(pd.Series([1.0, None])).tolist(), normalize_labels(pd.Series([" No", True])).tolist()
    (['1', ''], ['no', 'true'])
    """
    return as_texts(column).str.lower().fillna("")


def _off_grid_error(source: Source, grid: Grid) -> InputError:
    """Return the error for an inventory with no landslide on the grid, with a correction if one is likely."""
    if source.kind() != "raster":
        extent, anchor = replace(vector_extent(source), tolerance_m=0), Extent.from_grid(grid)
        if not extent.is_near(anchor) or "swap_xy" in extent.find_fix(anchor):
            return placement_error(extent, anchor)
    return no_overlap_error(source.name)


def _rasterize_footprint(shapes: NDArray[np.object_], grid: Grid) -> Strips:
    """Yield strips of the grid that are 1 on every cell that a shape touches."""
    parts, _ = explode_shapes(shapes)
    # Points are placed by `cells_at`, since GDAL may give one on a cell's edge to the other cell.
    anchors = grid.cells_at(shapely.get_coordinates(shapely.point_on_surface(parts)))
    for rows, strip in rasterize_shapes(parts[shapely.get_dimensions(parts) > 0], 1, grid, all_touched=True):
        here = anchors - rows.start * grid.width
        strip.flat[here[(here >= 0) & (here < strip.size)]] = 1
        yield rows, strip
