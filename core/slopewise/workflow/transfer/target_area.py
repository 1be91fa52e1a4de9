"""Preparing the factors of a target area in the same way as those that a saved run was trained on."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.factor import Factor
from slopewise.progress import Reporter, sub_reporter
from slopewise.study.folder import Study
from slopewise.study.settings.study import StudySettings
from slopewise.terrain.context.factors import CONTEXT_FACTORS, derive_context
from slopewise.text import format_metres, join_names, pluralize
from slopewise.units.cells import CellUnits
from slopewise.units.regions import RegionUnits
from slopewise.workflow.prepare.cells_of_units import build_cells_of_units
from slopewise.workflow.prepare.input_log import build_input_log, coverage_warnings
from slopewise.workflow.prepare.layers import AlignedLayers, study_grid
from slopewise.workflow.prepare.mapping_units import (
    StudyUnits,
    build_units_from_layers,
    build_units_from_table,
    read_factor_columns,
)
from slopewise.workflow.prepare.steps import align_layers

# Resampling cannot add detail: slopes from a much coarser DEM are gentler, and the map would be too low.
_MAX_CELL_RATIO = 1.5
_HOLDS = {"continuous": "amounts", "circular": "bearings", "categorical": "classes"}


@dataclass(frozen=True)
class ModelInputSpec:
    """The factors that a run's model takes, and how they were measured. `cell_m` is None if none was on a grid.

    With `averages_cells`, the model scores the cells inside slope units or polygons.
    """

    factors: tuple[Factor, ...]
    settings: StudySettings
    cell_m: float | None
    threshold_m2: float | None
    sliver_m2: float | None
    smoothing_m: float
    averages_cells: bool


@dataclass(frozen=True)
class TargetArea:
    """The units of the area that a run is applied to.

    If the run averages cells, `built.units` are the cells inside the units of `built.unit_map`.

    `columns` has the index of each of the model's factors among the units' factors. `rows` has each unit's row in
    the study's table, if the study is a table.
    """

    built: StudyUnits
    layers: AlignedLayers | None
    columns: list[int]
    rows: NDArray[np.int64] | None
    notes: tuple[str, ...]


def normalise_name(text: str) -> str:
    """Normalise the name of a factor or class, ignoring case, underscores and extra spaces.

    >>> normalise_name(" Land  cover") == normalise_name("land_cover")
    True
    """
    return " ".join(text.replace("_", " ").casefold().split())


def match_names(names: Iterable[str], among: Sequence[str]) -> list[int | None]:
    """Return the index of each name in `among`: by exact spelling, else in another case or spacing, else None."""
    exact = {name: place for place, name in enumerate(among)}
    alike = {normalise_name(name): place for name, place in exact.items()}
    return [exact.get(name, alike.get(normalise_name(name))) for name in names]


def prepare_target_area(study: Study, expected: ModelInputSpec, report: Reporter) -> TargetArea:
    """Build a study's units with the factors, cell size and terrain settings that a run's model expects."""
    study = study.with_screening(study.settings.excluded_factors, use=True).changed(
        screening={}, validation={}
    )
    layers = rows = None
    if file := study.settings.table:
        if expected.averages_cells:
            raise InputError(
                "The run learnt on the cells inside its units, and the target study is a table, which has no cells. "
                'Give this area\'s rasters, or train the run again with `learn_on` under [[models]] set to "units".'
            )
        table = read_factor_columns(study, file, [factor.name for factor in expected.factors])
        built, rows, notes = build_units_from_table(study, table), table.rows, list(table.notes)
    else:
        study, notes = _on_the_runs_cells(_with_the_runs_scales(study, expected), expected.cell_m)
        layers = align_layers(study, sub_reporter(report, 0, 0.7), require_inventory=False)
        wanted = {normalise_name(name) for one in expected.factors for name in (one.name, one.family)}
        needed = {name: layer for name, layer in layers.factors.items() if normalise_name(name) in wanted}
        input_log = [
            one for one in build_input_log(study, layers) if one.title not in layers.factors.keys() - needed
        ]
        notes += [f"{one.file}: {note}" for one in input_log for note in one.notes]
        notes += coverage_warnings(study, input_log)
        if not needed and (study.settings.units.kind != "polygons" or expected.averages_cells):
            raise _missing_factors_error(expected.factors, layers.factors)
        layers = replace(layers, factors=needed)
        built = build_units_from_layers(study, layers, sub_reporter(report, 0.7, 1))
        if expected.averages_cells:
            assert isinstance(built.units, RegionUnits)
            cells = build_cells_of_units(study, layers, layers.training, built.units, np.empty(0, np.int64))
            built = replace(built, units=cells)
        built = _with_context(built, layers, study, expected)
    columns = _match_columns(expected.factors, built.units.factors)
    return TargetArea(built, layers, columns, rows, tuple(notes))


def _with_the_runs_scales(study: Study, expected: ModelInputSpec) -> Study:
    """Give the study the run's terrain and unit settings, so that each factor means the same to the model."""
    trained, target = expected.settings, study.settings
    if trained.table:
        return study
    if trained.units.kind == "polygons" and target.units.kind != "polygons":
        raise InputError(
            "The run was trained on polygon units, but the target study has none. Give this area's polygons as "
            '`path` under [units], and set `kind` under [units] to "polygons".'
        )
    if trained.units.kind == "slope_units" and not target.dem:
        raise InputError("The run was trained on slope units, but the target study has no DEM. Add one.")
    own = {normalise_name(factor.name) for factor in target.factors}
    terrain = dict.fromkeys((*trained.terrain_factors, *target.terrain_factors))
    changes: dict[str, Any] = {
        "terrain": [name for name in terrain if normalise_name(name) not in own],
        "terrain_scales": trained.terrain_scales,
        "corrections": replace(trained.corrections, smoothing_m=expected.smoothing_m),
    }
    if trained.units.kind != "polygons":
        changes["units"] = replace(
            trained.units,
            path=None,
            count=None,
            threshold_m2=expected.threshold_m2,
            sliver_m2=expected.sliver_m2 or trained.units.sliver_m2,
        )
        changes["factors"] = [factor for factor in target.factors if factor.path]
    return study.changed(**changes)


def _on_the_runs_cells(study: Study, cell_m: float | None) -> tuple[Study, list[str]]:
    """Give the study the run's cell size, with a note if that resamples it. Much coarser rasters are refused."""
    own_m = study_grid(study).cell_m
    if cell_m is None or math.isclose(own_m, cell_m, rel_tol=1e-3):
        return study, []
    resampled = study.changed(cell_size=cell_m)
    finest_m = study_grid(study.changed(cell_size=None)).cell_m
    if finest_m > _MAX_CELL_RATIO * cell_m:
        raise InputError(
            f"The target study's rasters have cells of {format_metres(finest_m)}, and the run learnt from cells of "
            f"{format_metres(cell_m)}. Coarse cells flatten slopes, so the map would understate the susceptibility. "
            f"Give a finer DEM, or train the run again with `cell_size` set to {finest_m:.3g}."
        )
    return resampled, [
        f"The rasters were resampled from cells of {format_metres(own_m)} to the run's own, of {format_metres(cell_m)}."
    ]


def _with_context(
    built: StudyUnits, layers: AlignedLayers, study: Study, expected: ModelInputSpec
) -> StudyUnits:
    """Add the factors of the surrounding terrain to the cells, for the models that take them."""
    names = [one.name for one in expected.factors if one.family and one.name in CONTEXT_FACTORS]
    if not (names and isinstance(built.units, CellUnits) and layers.terrain_dem):
        return built
    context = derive_context(layers.terrain_dem, names, study.cache)
    return replace(built, units=CellUnits({**built.units.layers, **context}, built.units.states))


def _match_columns(expected: Sequence[Factor], available: Sequence[Factor]) -> list[int]:
    """Return the index of each expected factor among those available. Its kind and unit must be the same."""
    names = [factor.name for factor in available]
    places = match_names((factor.name for factor in expected), names)
    if None in places:
        raise _missing_factors_error(
            [one for one, at in zip(expected, places, strict=True) if at is None], names
        )
    columns = [place for place in places if place is not None]
    for factor, column in zip(expected, columns, strict=True):
        here = available[column]
        if here.scale != factor.scale:
            raise InputError(
                f"In the target study, '{here.name}' holds {_HOLDS[here.scale]}, but the run learnt it as "
                f'{_HOLDS[factor.scale]}. Set its `kind` to "{factor.scale}", or give another file.'
            )
        if here.unit and factor.unit and here.unit != factor.unit:
            raise InputError(
                f"In the target study, '{here.name}' is in {here.unit}, but the run learnt it in {factor.unit}. "
                f"Convert the file to {factor.unit}."
            )
    return columns


def _missing_factors_error(factors: Sequence[Factor], available: Collection[str]) -> InputError:
    names = dict.fromkeys(one.name if one.family in available else one.family or one.name for one in factors)
    return InputError(
        f"The target study lacks {pluralize(len(names), 'factor')} that the run was trained with: "
        f"{join_names(names)}. Add {'them' if len(names) > 1 else 'it'} under the same name, or add a DEM for "
        "terrain factors."
    )
