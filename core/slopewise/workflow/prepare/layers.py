"""A study's grid, and the layers that its DEM and factor files become on it."""

import json
from dataclasses import dataclass, replace
from functools import cache as once
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from slopewise.errors import InputError
from slopewise.geodata.columns.roles import is_aspect_name
from slopewise.geodata.columns.values import match_name, parse_numeric_column
from slopewise.geodata.discover.metadata import preview_dataset
from slopewise.geodata.discover.proposals import propose_role
from slopewise.geodata.grid import Grid
from slopewise.geodata.inventory.landslides import Inventory
from slopewise.geodata.layer import Layer
from slopewise.geodata.read.placement import check_placement
from slopewise.geodata.read.rasters import align_raster, grid_from_raster
from slopewise.geodata.read.vectors import grid_from_vector, rasterize_column, read_features
from slopewise.geodata.source import Source
from slopewise.storage.cache import Cache
from slopewise.study.folder import Study
from slopewise.study.settings.files import FactorSettings
from slopewise.terrain.distance import distance_to_features
from slopewise.terrain.interpolation import interpolate_gauges
from slopewise.terrain.ndvi import ndvi


@dataclass(frozen=True)
class AlignedLayers:
    """A study's DEM, factors and landslides, all on one grid.

    `inventory` is the whole inventory. Its footprint has every landslide known to the study, so that no map shows
    one as safe. `training` is what models learn from, and `test` is a later period or another inventory, if scores
    come from one; only these two have a searched area. Terrain is measured on `terrain_dem`, which is the DEM
    smoothed by `smoothing_m`. `valid_mask` is set on every cell that is mapped, even where a factor has a gap; it
    is None if such gaps are left blank.
    """

    grid: Grid
    dem: Layer | None
    factors: dict[str, Layer]
    inventory: Inventory
    non_landslides: Inventory | None
    training: Inventory
    test: Inventory | None
    terrain_dem: Layer | None = None
    smoothing_m: float = 0.0
    valid_mask: Layer | None = None

    @property
    def searched_area(self) -> Layer | None:
        """The area that was searched for the training landslides, or None for everywhere."""
        return self.training.searched_area

    @property
    def land_mask(self) -> Layer | None:
        """A layer that has a value wherever there is ground to map: the DEM, or what stands in for one."""
        return self.dem or self.valid_mask or next(iter(self.factors.values()), None)


def align_dem(source: Source, grid: Grid, cache: Cache) -> Layer:
    """Put a DEM on the grid, and refuse one that has the same height everywhere.

    Flow is routed across level ground too, so such a DEM would give factors and units that are only noise.
    """
    dem = align_raster(source, grid, "continuous", cache, elevation=True)
    low, high = np.nan, np.nan
    for _, heights in dem.strips():
        low, high = np.fmin.reduce(heights, None, initial=low), np.fmax.reduce(heights, None, initial=high)
        if high > low:
            return dem
    raise InputError(
        f"{source.name} has one height everywhere, so it shows no slopes. Give a DEM with relief."
    )


def study_grid(study: Study) -> Grid:
    """Return the grid of the DEM, or else of the first factor raster, or else one around the polygon units.

    Every file of the study is first checked to lie in the same place.
    """
    settings = study.settings
    sources = [study.source(file) for file in study.files()]
    gridded = [study.source(file) for file in (settings.dem, *settings.factors) if file and file.path]
    raster = next((source for source in gridded if settings.dem or source.kind() == "raster"), None)
    if raster:
        check_placement([raster, *(source for source in sources if source != raster)])
        return grid_from_raster(raster, settings.cell_size)
    if settings.units.kind == "polygons" and settings.units.path:
        check_placement(sources)
        return grid_from_vector(study.source(settings.units.path), settings.cell_size)
    raise InputError("The study has no raster to map on. Give a DEM, a factor raster or polygon units.")


def build_factor_layer(study: Study, factor: FactorSettings, grid: Grid) -> Layer:
    """Make the layer of one `[[factors]]` entry on the grid, in the way that its kind asks."""
    source, cache, kind = study.source(factor), study.cache, factor.kind
    inventories = filter(None, (study.settings.inventory, study.settings.test_inventory))
    if any(source.has_same_data(study.source(file)) for file in inventories):
        raise InputError(
            f"The factor '{factor.name}' is made from the landslides themselves ({source.name}), which would give "
            "a perfect score and a map that predicts nothing. Remove the factor."
        )
    if factor.column and source.kind() == "raster":
        raise InputError(
            f"{source.name} is a raster, so it has no column '{factor.column}'. Remove `column` from the factor "
            f"'{factor.name}'. To choose one of several bands, set `band`."
        )
    if kind is None:
        likely = propose_role(preview_dataset(source)).kind or "continuous"
        raise InputError(
            f"The factor '{factor.name}' does not say what {source.name} holds. Set its `kind`, "
            f'probably to "{likely}".'
        )
    if kind == "ndvi":
        assert factor.nir is not None
        red, nir = (
            align_raster(band, grid, "continuous", cache) for band in (source, study.source(factor.nir))
        )
        return Layer.open(cache.file("ndvi", red.path.name, nir.path.name, make=partial(ndvi, red, nir)))
    if kind == "distance" or kind == "interpolated":
        return _layer_from_features(study, factor, grid)
    if source.kind() != "raster":
        return rasterize_column(source, factor.column, grid, kind, cache)
    if (
        kind == "continuous"
        and is_aspect_name(factor.name)
        and 20 < preview_dataset(source).values.max(initial=0) <= 360
    ):
        kind = "circular"  # or north would be both the lowest value and the highest
    return align_raster(source, grid, kind, cache)


def _layer_from_features(study: Study, factor: FactorSettings, grid: Grid) -> Layer:
    """Compute the distance to a vector file's features, or interpolate a surface through their readings."""
    source = study.source(factor)
    if source.kind() == "raster":
        raise InputError(
            f"{source.name} is a raster, and the {factor.kind} factor '{factor.name}' is made from points, lines "
            'or polygons. If the raster already holds the values, set `kind` to "continuous".'
        )
    features = once(lambda: read_features(source, grid))

    def make(out: Path) -> None:
        frame = features().frame
        if factor.kind == "distance":
            distance_to_features(frame.geometry.tolist(), grid, out)
            return
        readings = parse_numeric_column(
            frame[match_name(frame.columns, factor.column or "", source.name)], source.name
        )
        try:
            interpolate_gauges(shapely.get_coordinates(frame.centroid), readings, grid, out, factor.method)
        except InputError as error:
            raise InputError(f"{source.name}: {error}") from error

    key = source.key(), grid
    layer = Layer.open(study.cache.file(factor.kind, *key, factor.column, factor.method, make=make))
    notes = study.cache.file(
        "feature notes", *key, make=lambda path: path.write_text(json.dumps(features().notes)), suffix=".json"
    )
    return replace(layer, notes=(*json.loads(notes.read_text()), *layer.notes))
