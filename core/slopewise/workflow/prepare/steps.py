"""From a study to the samples and folds that all its runs share."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.inventory.landslides import Inventory, read_inventory
from slopewise.geodata.layer import Layer
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.sampling.samples import LandslideSites, Samples, build_samples
from slopewise.study.folder import Study
from slopewise.study.settings.answers import HOLD_CONSTANT, USE_STABLE
from slopewise.study.settings.study import StudySettings
from slopewise.terrain.derive import derive_terrain
from slopewise.terrain.smoothing import smooth_dem
from slopewise.text import join_names
from slopewise.units.base import MappedUnits
from slopewise.units.regions import TableUnits
from slopewise.workflow.prepare.gaps import fill_factor_gaps
from slopewise.workflow.prepare.input_log import (
    InputLogEntry,
    build_input_log,
    coverage_warnings,
)
from slopewise.workflow.prepare.inventories import (
    exclude_only_sampled_cells,
    locate_landslides,
    non_landslide_filters,
    read_inventories,
)
from slopewise.workflow.prepare.layers import AlignedLayers, align_dem, build_factor_layer, study_grid
from slopewise.workflow.prepare.mapping_units import (
    build_units_from_layers,
    build_units_from_table,
    read_factor_columns,
)
from slopewise.workflow.prepare.plains import find_plains
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.scars import dem_smoothing_m, smoothing_note
from slopewise.workflow.prepare.searched_ground import (
    NO_MAPPED_AREA_WARNING,
    restrict_to_searched_area,
    rows_in_corridors,
)

_SAMPLES_PER_STABLE_POLYGON = 100


class UnknownFactorsError(InputError):
    """Some `[screening]` tables name factors that the study lacks."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = names


def prepare(study: Study, report: Reporter = silent) -> Prepared:
    """Read, align and sample a study. Nothing is written but the cache, so this is also how a study is checked."""
    settings = study.settings
    if settings.terrain and not settings.dem:
        raise InputError(
            f"{study.path.name} lists terrain factors, and has no DEM. Add dem, or remove terrain."
        )
    prepared = _from_table(study) if settings.table else _from_layers(study, report)
    names = [factor.name for factor in prepared.study_units.available_factors]
    # A factor has its spread only on units, and a study may be tried on those and on cells.
    known = {*names, *(f"{name}_spread" for name in names)}
    if unknown := [name for name in settings.screening if name not in known]:
        raise UnknownFactorsError(
            f"{study.path.name}: [screening.{unknown[0]}] is about no factor of the study. Remove it, or name "
            f"one of: {join_names(names, len(names))}.",
            unknown,
        )
    return replace(prepared, samples=_scored_in_corridors(prepared.samples, settings))


def _scored_in_corridors(samples: Samples, settings: StudySettings) -> Samples:
    """Score only where people looked, if a factor is held constant: other ground may be unlike the corridor.

    A test inventory, or one with an area of its own, was not mapped along it.
    """
    corridors = settings.corridor_widths(HOLD_CONSTANT)
    if settings.scheme == "test_inventory" or (settings.scheme == "temporal" and settings.test_area):
        return samples
    return replace(
        samples, scorable=samples.scorable & rows_in_corridors(corridors, samples.factors, samples.values)
    )


def _from_table(study: Study) -> Prepared:
    file = study.settings.table
    assert file is not None
    table = read_factor_columns(study, file)
    built = build_units_from_table(study, table)
    assert isinstance(built.units, TableUnits)
    hit = np.flatnonzero(table.landslides * built.units.searched)
    sites = LandslideSites(
        hit, np.arange(len(hit)), table.landslides[hit].astype(np.float64), built.units.centres(hit)
    )
    account = InputLogEntry("Samples", study.source(file).name, table.notes + built.notes)
    return Prepared(study, None, built, build_samples(built.units, sites, study.settings.seed), [account], ())


def _from_layers(study: Study, report: Reporter) -> Prepared:
    layers, seed = align_layers(study, sub_reporter(report, 0, 0.6)), study.settings.seed
    built = build_units_from_layers(study, layers, sub_reporter(report, 0.6, 0.9))
    units = built.units
    assert isinstance(units, MappedUnits)
    report(ProgressEvent("Drawing samples", 0.9))
    accounts = build_input_log(study, layers)
    notes, chosen = built.notes, study.settings.units
    if chosen.path and chosen.kind != "polygons":
        notes += (f'{study.source(chosen.path).name} is not used, as the kind is not "polygons".',)
    if notes:
        accounts.append(InputLogEntry("Mapping units", "", notes))

    gaps = coverage_warnings(study, accounts)
    sites, warnings = locate_landslides(units, layers.training, gaps)
    stable = None
    if layers.non_landslides:
        cells = layers.non_landslides.cells
        stable = units.locate(cells[np.isnan(layers.training.inventory.footprint.at(cells))])
        stable = stable[stable >= 0]
    plains, of_plains = find_plains(study, layers.dem, layers.searched_area, built.unit_map, sites)
    samples = build_samples(units, sites, seed, stable, plains)
    if layers.test:
        searched_again = build_units_from_layers(study, layers, silent, layers.test).units
        assert isinstance(searched_again, MappedUnits)
        test_sites, test_warnings = locate_landslides(searched_again, layers.test, gaps)
        plains, of_plains = find_plains(
            study, layers.dem, layers.test.searched_area, built.unit_map, test_sites
        )
        samples = samples.with_test_set(build_samples(searched_again, test_sites, seed + 1, plains=plains))
        warnings += test_warnings
    if not (layers.searched_area or study.settings.is_all_searched):
        warnings.append(NO_MAPPED_AREA_WARNING)
    return Prepared(
        study,
        layers,
        built,
        samples,
        accounts + of_plains,
        (*gaps, *warnings),
        plains=plains.layer if plains else None,
    )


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
