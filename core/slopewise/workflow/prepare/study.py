"""From a study to the samples and folds that all its runs share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer
from slopewise.pipelines.recipe import Recipe
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.sampling.draw import require_buffer_fits
from slopewise.sampling.folds import Folds, make_folds
from slopewise.sampling.samples import LandslideSites, Samples, build_samples
from slopewise.sampling.settings import SamplingSettings
from slopewise.study.folder import Study
from slopewise.study.settings.answers import HOLD_CONSTANT
from slopewise.study.settings.models import ModelEntry
from slopewise.study.settings.study import StudySettings
from slopewise.text import join_names
from slopewise.units.base import MappedUnits
from slopewise.units.polygons import count_points_per_unit
from slopewise.units.regions import TableUnits
from slopewise.workflow.prepare.columns import read_factor_columns
from slopewise.workflow.prepare.input_log import (
    InputLogEntry,
    build_input_log,
    coverage_warnings,
    format_input_log,
)
from slopewise.workflow.prepare.inventories import locate_landslides
from slopewise.workflow.prepare.layers import AlignedLayers, align_layers
from slopewise.workflow.prepare.mapping_units import (
    StudyUnits,
    build_units_from_layers,
    build_units_from_table,
)
from slopewise.workflow.prepare.plains import find_plains
from slopewise.workflow.prepare.searched_ground import NO_MAPPED_AREA_WARNING, rows_in_corridors

_NEARLY_WHOLE = 0.99


class UnknownFactorsError(InputError):
    """Some `[screening]` tables name factors that the study lacks."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = names


@dataclass(frozen=True)
class Prepared:
    """`layers` is None in a table study. `warnings` are what a reader of the map or the scores must know.

    `plains` marks the plains and water, if they are left out of the scores.
    """

    study: Study
    layers: AlignedLayers | None
    study_units: StudyUnits
    samples: Samples
    input_log: list[InputLogEntry]
    warnings: tuple[str, ...]
    plains: Layer | None = field(default=None, kw_only=True)

    @cached_property
    def folds(self) -> Folds:
        settings = self.study.settings
        try:
            return make_folds(
                self.samples, replace(settings.validation, scheme=settings.scheme), settings.seed
            )
        except InputError as error:
            raise InputError(" ".join([str(error), *self.warnings])) from error

    @property
    def mapped_units(self) -> MappedUnits | None:
        return self.study_units.units if isinstance(self.study_units.units, MappedUnits) else None

    @property
    def grid(self) -> Grid | None:
        return self.mapped_units.grid if self.mapped_units else None

    @property
    def has_unequal_units(self) -> bool:
        """Whether the units differ in area."""
        return self.study_units.unit_map is not None

    @property
    def has_wide_gaps(self) -> bool:
        """Whether so much of the map is scored without some factor that the map must show where."""
        used = {one.family or one.name for one in self.samples.factors if one.scale != "circular"}
        coverages = [one.coverage or 0 for one in self.input_log if one.has_values and one.title in used]
        return bool(self.layers and self.layers.valid_mask) and min(coverages, default=1) < _NEARLY_WHOLE

    def require_buffer_fits(self, sampling: SamplingSettings) -> None:
        """Refuse a buffer that leaves too little ground to train a fold's model, or the final one."""
        parts = [self.folds.fold != turn for turn in range(self.folds.count)]
        require_buffer_fits(self.samples, [*parts, np.ones(len(self.samples), bool)], sampling)

    def recipe(self, entry: ModelEntry) -> Recipe:
        settings = self.study.settings
        recipe = entry.recipe(
            settings.sampling, {f.name: settings.screening_of(f.name) for f in self.samples.factors}
        )
        recipe = replace(
            recipe,
            constant_factors=frozenset(settings.corridor_widths(HOLD_CONSTANT)),
            imputes=settings.corrections.fill_gaps,
        )
        if self.skips_buffer(entry):
            return replace(recipe, sampling=replace(recipe.sampling, method="random"))
        return recipe

    def skips_buffer(self, entry: ModelEntry) -> bool:
        """Whether the entry draws at random, as its preset wants a buffer and the samples have no coordinates.

        A buffer that the user asked for is refused instead.
        """
        own, paper = entry.sampling_override, entry.preset_spec
        if self.samples.xy is not None or own is None or paper is None:
            return False
        return own.method == paper.sampling.method == "buffer" and own.buffer_m is None

    @property
    def landslide_count(self) -> int:
        return round(self.samples.landslides.sum())

    @cached_property
    def landslides_by_unit(self) -> NDArray[np.int64]:
        """How many landslides each slope unit or polygon holds, whether or not the unit is sampled."""
        unit_map, layers, sites = self.study_units.unit_map, self.layers, self.samples.sites
        assert unit_map is not None
        if layers is None:
            return np.bincount(sites.unit, sites.weight, minlength=unit_map.count).round().astype(np.int64)
        places = [layers.inventory.xy]
        if layers.test and self.study.settings.scheme == "test_inventory":
            places.append(layers.test.inventory.xy)
        return count_points_per_unit(unit_map, np.vstack(places))

    @property
    def input_log_lines(self) -> tuple[str, ...]:
        return format_input_log(self.input_log)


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
