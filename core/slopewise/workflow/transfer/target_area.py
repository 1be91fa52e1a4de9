"""Measuring another study's ground the way that a saved run's own was measured."""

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
_COARSEST = 1.5
_HOLDS = {"continuous": "amounts", "circular": "bearings", "categorical": "classes"}


@dataclass(frozen=True)
class ModelInputSpec:
    """What a run's model takes. `cell_m` is None if no factor of it was measured on a grid."""

    factors: tuple[Factor, ...]
    settings: StudySettings
    cell_m: float | None
    threshold_m2: float | None
    smoothing_m: float


@dataclass(frozen=True)
class TargetArea:
    """`columns` has, for each expected factor, its place among those of the units.

    `rows` has each unit's place in the study's table, if it is one.
    """

    built: StudyUnits
    layers: AlignedLayers | None
    columns: list[int]
    rows: NDArray[np.int64] | None
    notes: tuple[str, ...]


def normalise_name(text: str) -> str:
    """What two spellings of one factor or class share.

    >>> normalise_name(" Land  cover") == normalise_name("land_cover")
    True
    """
    return " ".join(text.replace("_", " ").casefold().split())


def match_names(names: Iterable[str], among: Sequence[str]) -> list[int | None]:
    """Where each name stands `among` others: spelt exactly so, or else in another case or spacing."""
    exact = {name: place for place, name in enumerate(among)}
    alike = {normalise_name(name): place for name, place in exact.items()}
    return [exact.get(name, alike.get(normalise_name(name))) for name in names]


def prepare_target_area(study: Study, expected: ModelInputSpec, report: Reporter) -> TargetArea:
    study = study.with_screening(study.settings.excluded_factors, use=True).changed(
        screening={}, validation={}
    )
    layers = rows = None
    if file := study.settings.table:
        table = read_factor_columns(study, file, [factor.name for factor in expected.factors])
        built, rows, notes = build_units_from_table(study, table), table.rows, list(table.notes)
    else:
        study, notes = _on_the_runs_cells(_with_the_runs_scales(study, expected), expected.cell_m)
        layers = align_layers(study, sub_reporter(report, 0, 0.7), require_inventory=False)
        wanted = {normalise_name(name) for one in expected.factors for name in (one.name, one.family)}
        needed = {name: layer for name, layer in layers.factors.items() if normalise_name(name) in wanted}
        accounts = [
            one for one in build_input_log(study, layers) if one.title not in layers.factors.keys() - needed
        ]
        notes += [f"{one.file}: {note}" for one in accounts for note in one.notes]
        notes += coverage_warnings(study, accounts)
        if not needed and study.settings.units.kind != "polygons":
            raise _missing(study, expected.factors, layers.factors)
        layers = replace(layers, factors=needed)
        built = _with_context(
            build_units_from_layers(study, layers, sub_reporter(report, 0.7, 1)), layers, study, expected
        )
    columns = _columns(study, expected.factors, built.units.factors)
    return TargetArea(built, layers, columns, rows, tuple(notes))


def _with_the_runs_scales(study: Study, expected: ModelInputSpec) -> Study:
    """A terrain factor or a unit means the same to the model only if it is made with the same settings."""
    theirs, ours = expected.settings, study.settings
    if theirs.table:
        return study
    if theirs.units.kind == "polygons" and ours.units.kind != "polygons":
        raise InputError(
            f"The run was trained on polygon units, and {study.path.name} has none. Give this area's polygons "
            'under [units], with kind = "polygons".'
        )
    if theirs.units.kind == "slope_units" and not ours.dem:
        raise InputError(f"The run was trained on slope units, and {study.path.name} has no DEM. Add one.")
    own = {normalise_name(factor.name) for factor in ours.factors}
    terrain = dict.fromkeys((*theirs.terrain_factors, *ours.terrain_factors))
    changes: dict[str, Any] = {
        "terrain": [name for name in terrain if normalise_name(name) not in own],
        "terrain_scales": theirs.terrain_scales,
        "corrections": replace(theirs.corrections, smoothing_m=expected.smoothing_m),
    }
    if theirs.units.kind != "polygons":
        changes["units"] = replace(theirs.units, path=None, count=None, threshold_m2=expected.threshold_m2)
        changes["factors"] = [factor for factor in ours.factors if factor.path]
    return study.changed(**changes)


def _on_the_runs_cells(study: Study, cell_m: float | None) -> tuple[Study, list[str]]:
    own_m = study_grid(study).cell_m
    if cell_m is None or math.isclose(own_m, cell_m, rel_tol=1e-3):
        return study, []
    resampled = study.changed(cell_size=cell_m)
    finest_m = study_grid(study.changed(cell_size=None)).cell_m
    if finest_m > _COARSEST * cell_m:
        raise InputError(
            f"The rasters of {study.path.name} have cells of {format_metres(finest_m)}, and the run learnt from cells of "
            f"{format_metres(cell_m)}. Coarse cells flatten slopes, so the map would be too low. Give a finer DEM, "
            f"or train the run again with cell_size = {finest_m:.3g}."
        )
    return resampled, [
        f"Resampled from cells of {format_metres(own_m)} to the run's own, of {format_metres(cell_m)}."
    ]


def _with_context(
    built: StudyUnits, layers: AlignedLayers, study: Study, expected: ModelInputSpec
) -> StudyUnits:
    """The cells with the terrain around them, for the models that take it."""
    names = [one.name for one in expected.factors if one.family and one.name in CONTEXT_FACTORS]
    if not (names and isinstance(built.units, CellUnits) and layers.terrain_dem):
        return built
    context = derive_context(layers.terrain_dem, names, study.cache)
    return replace(built, units=CellUnits({**built.units.layers, **context}, built.units.states))


def _columns(study: Study, expected: Sequence[Factor], offered: Sequence[Factor]) -> list[int]:
    names = [factor.name for factor in offered]
    places = match_names((factor.name for factor in expected), names)
    if None in places:
        raise _missing(study, [one for one, at in zip(expected, places, strict=True) if at is None], names)
    columns = [place for place in places if place is not None]
    for factor, column in zip(expected, columns, strict=True):
        here = offered[column]
        if here.scale != factor.scale:
            raise InputError(
                f"In {study.path.name}, '{here.name}' holds {_HOLDS[here.scale]}, but the run learnt it as "
                f'{_HOLDS[factor.scale]}. Give it kind = "{factor.scale}", or another file.'
            )
        if here.unit and factor.unit and here.unit != factor.unit:
            raise InputError(
                f"In {study.path.name}, '{here.name}' is in {here.unit}, but the run learnt it in {factor.unit}. "
                "Convert it."
            )
    return columns


def _missing(study: Study, factors: Sequence[Factor], offered: Collection[str]) -> InputError:
    names = dict.fromkeys(one.name if one.family in offered else one.family or one.name for one in factors)
    return InputError(
        f"{study.path.name} lacks {pluralize(len(names), 'factor')} that the run was trained with: {join_names(names)}. "
        f"Add {'them' if len(names) > 1 else 'it'} under the same name, or a DEM for terrain factors."
    )
