"""From a study's files to layers on one grid."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.inventory.landslides import Inventory, read_inventory
from slopewise.geodata.layer import Layer
from slopewise.geodata.read.placement import check_placement
from slopewise.geodata.read.rasters import align_raster, grid_from_raster
from slopewise.geodata.read.vectors import grid_from_vector
from slopewise.geodata.source import Source
from slopewise.progress import ProgressEvent, Reporter, silent
from slopewise.storage.cache import Cache
from slopewise.study.folder import Study
from slopewise.study.settings.answers import USE_STABLE
from slopewise.terrain.derive import derive_terrain
from slopewise.terrain.smoothing import smooth_dem
from slopewise.workflow.prepare.factor_layers import build_factor_layer
from slopewise.workflow.prepare.gaps import fill_factor_gaps
from slopewise.workflow.prepare.inventories import (
    MappedInventory,
    exclude_only_sampled_cells,
    non_landslide_filters,
    read_inventories,
)
from slopewise.workflow.prepare.scars import dem_smoothing_m, smoothing_note
from slopewise.workflow.prepare.searched_ground import restrict_to_searched_area

_SAMPLES_PER_STABLE_POLYGON = 100


@dataclass(frozen=True)
class AlignedLayers:
    """The footprint of `inventory` has every landslide known to the study, so that no map shows one as safe.

    `training` is what models learn from. `test` is a later period or another inventory, if scores come from one.
    Terrain is measured on `terrain_dem`, which is the DEM smoothed by `smoothing_m`. `ground` has a value
    on all that is mapped, though a factor have none; it is None if such gaps are left blank.
    """

    grid: Grid
    dem: Layer | None
    factors: dict[str, Layer]
    inventory: Inventory
    non_landslides: Inventory | None
    training: MappedInventory
    test: MappedInventory | None
    terrain_dem: Layer | None = None
    smoothing_m: float = 0.0
    valid_mask: Layer | None = None

    @property
    def searched_area(self) -> Layer | None:
        return self.training.searched_area

    @property
    def land_mask(self) -> Layer | None:
        """A layer that has a value wherever there is ground to map: the DEM, or what stands in for one."""
        return self.dem or self.valid_mask or next(iter(self.factors.values()), None)


def align_layers(study: Study, report: Reporter = silent, *, require_inventory: bool = True) -> AlignedLayers:
    """Every layer is cached by the content it comes from, so only what changed is made again.

    Ground that is only to be scored needs no inventory.
    """
    settings, cache = study.settings, study.cache
    if require_inventory and not settings.inventory:
        raise InputError(f"{study.path.name} names no landslides. Give an inventory, or a table of samples.")
    report(ProgressEvent("Aligning layers", 0.0))
    grid = study_grid(study)
    dem = None
    if settings.dem:
        dem = align_dem(study.source(settings.dem), grid, cache)
    inventory, training, test = read_inventories(study, settings.inventory, grid, dem)
    stable = _stable_places(study, grid, inventory)
    own = {}
    for done, factor in enumerate(settings.factors):
        report(ProgressEvent(f"Aligning {factor.name}", 0.2 + 0.4 * done / len(settings.factors)))
        if factor.path:
            own[factor.name] = build_factor_layer(study, factor, grid)
    report(ProgressEvent("Deriving terrain factors", 0.6))
    layers = AlignedLayers(grid, dem, own, inventory, stable, training, test)
    layers = fill_factor_gaps(study, _with_terrain(study, layers, dem) if dem else layers)
    return restrict_to_searched_area(study, layers)


def _with_terrain(study: Study, layers: AlignedLayers, dem: Layer) -> AlignedLayers:
    """Add the terrain factors, measured so that they do not show the landslides' scars."""
    settings, measured = study.settings, dem
    if smoothing_m := dem_smoothing_m(study, dem, layers.training):
        measured = smooth_dem(dem, smoothing_m, study.cache)
        dem = replace(dem, notes=(*dem.notes, smoothing_note(study, smoothing_m)))
        training, test = exclude_only_sampled_cells(layers.training, layers.test, study.cache)
        layers = replace(layers, training=training, test=test)
    terrain = derive_terrain(measured, settings.terrain_factors, study.cache, settings.terrain_scales)
    factors = terrain | layers.factors
    return replace(layers, dem=dem, factors=factors, terrain_dem=measured, smoothing_m=smoothing_m)


def _stable_places(study: Study, grid: Grid, inventory: Inventory) -> Inventory | None:
    """The user's own non-landslides: their file, or else the rows of the inventory that an answer names."""
    settings = study.settings
    read = partial(
        read_inventory, grid=grid, cache=study.cache, samples_per_landslide=_SAMPLES_PER_STABLE_POLYGON
    )
    if settings.non_landslides:
        return read(study.source(settings.non_landslides))
    if (
        settings.inventory
        and inventory.stable_count
        and (rows := non_landslide_filters(study, settings.inventory, USE_STABLE))
    ):
        return read(study.source(settings.inventory), stable=rows, stable_only=True)
    return None


def align_dem(source: Source, grid: Grid, cache: Cache) -> Layer:
    """Flow is routed across level ground too, so a DEM with no relief would give factors and units of noise."""
    dem = align_raster(source, grid, "continuous", cache, elevation=True)
    low, high = np.nan, np.nan
    for _, heights in dem.strips():
        low, high = np.fmin.reduce(heights, None, initial=low), np.fmax.reduce(heights, None, initial=high)
        if high > low:
            return dem
    raise InputError(f"{source.name} has one height everywhere. Give a DEM with relief.")


def study_grid(study: Study) -> Grid:
    """The DEM's grid; else that of the first factor raster; else one drawn around the user's polygons."""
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
    raise InputError(
        f"{study.path.name} has no raster to map on. Give a DEM, a factor raster or polygon units."
    )
