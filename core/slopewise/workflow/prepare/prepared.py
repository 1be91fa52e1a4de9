"""A study that is ready for training: its layers, mapping units, samples and folds."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer
from slopewise.pipelines.recipe import Recipe
from slopewise.sampling.draw import require_buffer_fits
from slopewise.sampling.folds import Folds, make_folds
from slopewise.sampling.samples import Samples
from slopewise.sampling.settings import SamplingSettings
from slopewise.study.folder import Study
from slopewise.study.settings.answers import HOLD_CONSTANT
from slopewise.study.settings.models import ModelEntry
from slopewise.units.base import MappedUnits
from slopewise.units.polygons import count_points_per_unit
from slopewise.workflow.prepare.input_log import InputLogEntry, format_input_log
from slopewise.workflow.prepare.layers import AlignedLayers
from slopewise.workflow.prepare.mapping_units import (
    StudyUnits,
)

_NEARLY_FULL_COVERAGE = 0.99


@dataclass(frozen=True)
class Prepared:
    """A study's layers, mapping units, samples and folds, which all of its runs share. `prepare` makes one.

    `layers` is None in a study of a table. `warnings` are what a reader of the map or the scores must know.
    `plains` is a mask of the plains and water, if they are left out of the scores.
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
        """The validation folds. They are made on first use, which refuses a study that cannot be scored."""
        settings = self.study.settings
        try:
            return make_folds(
                self.samples, replace(settings.validation, scheme=settings.scheme), settings.seed
            )
        except InputError as error:
            raise InputError(" ".join([str(error), *self.warnings])) from error

    @property
    def scored_study(self) -> "Prepared":
        """The study whose units a model of these samples is scored on: this one, unless it is `PreparedCells`."""
        return self

    @property
    def scored_samples(self) -> Samples:
        """The samples of `scored_study` as validation takes them, with their cells if a model learns on those."""
        return self.samples

    @property
    def mapped_units(self) -> MappedUnits | None:
        """The mapping units if they lie on a grid, and None if they are plain rows of a table."""
        return self.study_units.units if isinstance(self.study_units.units, MappedUnits) else None

    @property
    def grid(self) -> Grid | None:
        """The grid that maps are drawn on, or None if the study has no map."""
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
        return (
            bool(self.layers and self.layers.valid_mask) and min(coverages, default=1) < _NEARLY_FULL_COVERAGE
        )

    def require_buffer_fits(self, sampling: SamplingSettings) -> None:
        """Refuse a buffer that leaves too little ground to train a fold's model, or the final one."""
        parts = [self.folds.fold != fold for fold in range(self.folds.count)]
        require_buffer_fits(self.samples, [*parts, np.ones(len(self.samples), bool)], sampling)

    def recipe(self, entry: ModelEntry) -> Recipe:
        """Return how a model entry is sampled, encoded and trained in this study."""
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
        """Tell whether the entry samples at random because its preset's buffer needs coordinates, and there are none.

        A buffer that the user asked for is refused instead.
        """
        own, paper = entry.sampling_override, entry.preset_spec
        if self.samples.xy is not None or own is None or paper is None:
            return False
        return own.method == paper.sampling.method == "buffer" and own.buffer_m is None

    @property
    def landslide_count(self) -> int:
        """The number of landslides in the samples, for training and testing together."""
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
            places.append(layers.test.xy)
        return count_points_per_unit(unit_map, np.vstack(places))

    @property
    def input_log_lines(self) -> tuple[str, ...]:
        """The input log as text, one line for each note."""
        return format_input_log(self.input_log)
