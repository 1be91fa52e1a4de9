"""The steps that prepare a study, in order: align its files, build its mapping units, and sample them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from slopewise.errors import InputError
from slopewise.geodata.layer import Layer
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.sampling.samples import LandslideSites, Samples, build_samples
from slopewise.study.folder import Study
from slopewise.study.settings.answers import HOLD_CONSTANT
from slopewise.study.settings.study import StudySettings
from slopewise.terrain.derive import derive_terrain
from slopewise.terrain.smoothing import smooth_dem
from slopewise.text import join_names
from slopewise.units.base import MappedUnits
from slopewise.units.regions import TableUnits
from slopewise.workflow.prepare.gaps import fill_factor_gaps
from slopewise.workflow.prepare.input_log import InputLogEntry, build_input_log, coverage_warnings
from slopewise.workflow.prepare.inventories import locate_landslides, read_inventories, read_non_landslides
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


class UnknownFactorsError(InputError):
    """The error for `[screening]` tables about factors that the study lacks. `names` lists those factors."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = names


def prepare(study: Study, report: Reporter = silent) -> Prepared:
    """Read a study's files, align them on one grid, and draw the samples that all of its runs share.

    Nothing is written but the cache, so this is also how a study is checked.

    Parameters
    ----------
    study : Study
        The study to prepare.
    report : callable, optional
        A function that is called with each `ProgressEvent`.

    Returns
    -------
    Prepared
        The study's layers, mapping units, samples and folds, with its input log and warnings.

    Raises
    ------
    InputError
        If a file or a setting cannot be used. For a file that lies in the wrong place this is a `QuestionError`.
        Questions about the samples are raised only by training.

    Examples
    --------
    >>> prepared = prepare(Study.open("valley"))  # doctest: +SKIP
    >>> print(prepared.landslide_count, *prepared.warnings)  # doctest: +SKIP
    """
    settings = study.settings
    if settings.terrain and not settings.dem:
        raise InputError(
            "The study lists terrain factors, and has no DEM to measure them on. Set `dem`, or remove `terrain`."
        )
    prepared = _from_table(study) if settings.table else _from_layers(study, report)
    names = [factor.name for factor in prepared.study_units.available_factors]
    # A factor has its spread only on units, and a study may be tried on those and on cells.
    known = {*names, *(f"{name}_spread" for name in names)}
    if unknown := [name for name in settings.screening if name not in known]:
        raise UnknownFactorsError(
            f"The study has screening settings for '{unknown[0]}', which is not one of its factors. Remove those "
            f"settings, or name one of: {join_names(names, len(names))}.",
            unknown,
        )
    return replace(prepared, samples=_score_only_in_corridors(prepared.samples, settings))


def _from_layers(study: Study, report: Reporter) -> Prepared:
    """Prepare a study of rasters, vectors and an inventory."""
    layers, seed = align_layers(study, sub_reporter(report, 0, 0.6)), study.settings.seed
    study_units = build_units_from_layers(study, layers, sub_reporter(report, 0.6, 0.9))
    units = study_units.units
    assert isinstance(units, MappedUnits)
    report(ProgressEvent("Drawing samples", 0.9))
    input_log = build_input_log(study, layers)
    notes, unit_settings = study_units.notes, study.settings.units
    if unit_settings.path and unit_settings.kind != "polygons":
        notes += (
            f"{study.source(unit_settings.path).name} is not used, because the mapping units are not polygons.",
        )
    if notes:
        input_log.append(InputLogEntry("Mapping units", "", notes))

    coverage = coverage_warnings(study, input_log)
    sites, warnings = locate_landslides(units, layers.training, coverage)
    stable = None
    if layers.non_landslides:
        cells = layers.non_landslides.cells
        stable = units.locate(cells[np.isnan(layers.training.footprint.at(cells))])
        stable = stable[stable >= 0]
    plains, plains_log = find_plains(study, layers.dem, layers.searched_area, study_units.unit_map, sites)
    samples = build_samples(units, sites, seed, stable, plains)
    if layers.test:
        test_units = build_units_from_layers(study, layers, silent, for_test=True).units
        assert isinstance(test_units, MappedUnits)
        test_sites, test_warnings = locate_landslides(test_units, layers.test, coverage, "test landslide")
        plains, plains_log = find_plains(
            study, layers.dem, layers.test.searched_area, study_units.unit_map, test_sites
        )
        samples = samples.with_test_set(build_samples(test_units, test_sites, seed + 1, plains=plains))
        warnings += test_warnings
    if not (layers.searched_area or study.settings.is_all_searched):
        warnings.append(NO_MAPPED_AREA_WARNING)
    return Prepared(
        study,
        layers,
        study_units,
        samples,
        input_log + plains_log,
        (*coverage, *warnings),
        plains=plains.layer if plains else None,
    )


def align_layers(study: Study, report: Reporter = silent, *, require_inventory: bool = True) -> AlignedLayers:
    """Put a study's DEM, landslides and factors on one grid, and apply its corrections.

    Every layer is cached by the content that it comes from, so only what changed is made again. Pass
    `require_inventory=False` for an area that is only to be mapped.
    """
    settings, cache = study.settings, study.cache
    if require_inventory and not settings.inventory:
        raise InputError("The study names no landslides. Give an inventory, or a table of samples.")
    report(ProgressEvent("Aligning layers", 0.0))
    grid = study_grid(study)
    dem = None
    if settings.dem:
        dem = align_dem(study.source(settings.dem), grid, cache)
    inventory, training, test = read_inventories(study, grid, dem)
    stable = read_non_landslides(study, grid, inventory)
    factors = {}
    for done, factor in enumerate(settings.factors):
        report(ProgressEvent(f"Aligning {factor.name}", 0.2 + 0.4 * done / len(settings.factors)))
        if factor.path:
            factors[factor.name] = build_factor_layer(study, factor, grid)
    report(ProgressEvent("Deriving terrain factors", 0.6))
    layers = AlignedLayers(grid, dem, factors, inventory, stable, training, test)
    layers = fill_factor_gaps(study, _add_terrain_factors(study, layers, dem) if dem else layers)
    return restrict_to_searched_area(study, layers)


def _add_terrain_factors(study: Study, layers: AlignedLayers, dem: Layer) -> AlignedLayers:
    """Add the terrain factors, measured so that they do not show the landslides' scars."""
    settings, measured = study.settings, dem
    if smoothing_m := dem_smoothing_m(study, dem, layers.training):
        measured = smooth_dem(dem, smoothing_m, study.cache)
        dem = replace(dem, notes=(*dem.notes, smoothing_note(study, smoothing_m)))
    terrain = derive_terrain(measured, settings.terrain_factors, study.cache, settings.terrain_scales)
    factors = terrain | layers.factors
    return replace(layers, dem=dem, factors=factors, terrain_dem=measured, smoothing_m=smoothing_m)


def _from_table(study: Study) -> Prepared:
    """Prepare a study whose samples are the rows of a table."""
    file = study.settings.table
    assert file is not None
    table = read_factor_columns(study, file)
    study_units = build_units_from_table(study, table)
    assert isinstance(study_units.units, TableUnits)
    positives = np.flatnonzero(table.landslides * study_units.units.searched)
    sites = LandslideSites(
        positives,
        np.arange(len(positives)),
        table.landslides[positives].astype(np.float64),
        study_units.units.centres(positives),
    )
    entry = InputLogEntry("Samples", study.source(file).name, table.notes + study_units.notes)
    return Prepared(
        study, None, study_units, build_samples(study_units.units, sites, study.settings.seed), [entry], ()
    )


def _score_only_in_corridors(samples: Samples, settings: StudySettings) -> Samples:
    """Limit scoring to the corridor of any factor that is held constant, since other ground may be unlike it.

    This does not apply to a test inventory, or to later landslides with their own test area, which were not mapped
    along the corridor.
    """
    corridors = settings.corridor_widths(HOLD_CONSTANT)
    if settings.scheme == "test_inventory" or (settings.scheme == "temporal" and settings.test_area):
        return samples
    return replace(
        samples, scorable=samples.scorable & rows_in_corridors(corridors, samples.factors, samples.values)
    )
