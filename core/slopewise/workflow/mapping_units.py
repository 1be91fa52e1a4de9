"""Building a study's mapping units, with the factors that are switched on."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.evaluation.leaks import counts_landslides
from slopewise.geodata.factor import Factor
from slopewise.geodata.samples import SampleTable
from slopewise.geodata.vectors import grid_around, read_features
from slopewise.progress import Reporter
from slopewise.study.answers import CORRIDOR
from slopewise.study.folder import Study
from slopewise.units.base import Units, Values
from slopewise.units.cells import Cells
from slopewise.units.polygons import polygon_units
from slopewise.units.regions import Regions, Rows
from slopewise.units.slope_units import cut_slope_units
from slopewise.units.unit_map import UnitMap
from slopewise.units.zonal import summarise
from slopewise.workflow.columns import read_columns
from slopewise.workflow.layers import Layers
from slopewise.workflow.searched_ground import rows_in_corridors
from slopewise.workflow.surveys import Survey


@dataclass(frozen=True)
class BuiltUnits:
    """`offered` lists every factor that the units could have, switched on or not."""

    units: Units
    offered: tuple[Factor, ...]
    unit_map: UnitMap | None = None
    notes: tuple[str, ...] = ()


def units_of_table(study: Study, table: SampleTable) -> BuiltUnits:
    used, everywhere = _switched_on(study, table.factors), np.ones(len(table.values), bool)
    factors, values = tuple(table.factors[index] for index in used), table.values[:, used]
    searched = rows_in_corridors(study.settings.corridors(CORRIDOR), table.factors, table.values)
    if not (table.has_polygons and study.settings.table):
        return BuiltUnits(Rows(factors, values, table.xy, np.ones(len(values)), searched), table.factors)
    source = study.source(study.settings.table)
    grid = grid_around(source, study.settings.cell_size)
    unit_map = polygon_units(
        read_features(source, grid).frame.geometry.iloc[table.rows].tolist(), grid, study.cache
    )
    units = Regions(
        factors, values, unit_map.centres, unit_map.area_m2, searched, unit_map.labels, everywhere
    )
    return BuiltUnits(units, table.factors, unit_map, unit_map.notes)


def units_of_layers(
    study: Study, layers: Layers, report: Reporter, survey: Survey | None = None
) -> BuiltUnits:
    """The units, searched as in `survey`: by default the one that is trained on."""
    settings, survey = study.settings.units, survey or layers.training
    if settings.kind == "cells":
        offered = tuple(layer.as_factor(name) for name, layer in layers.factors.items())
        names = [offered[index].name for index in _switched_on(study, offered)]
        used = {name: layers.factors[name] for name in names}
        ground, footprint = layers.ground or layers.dem, survey.not_stable
        cells = Cells.of(used, ground, survey.area, footprint, study.cache, keep_gaps=bool(layers.ground))
        return BuiltUnits(cells, offered)
    if settings.kind == "slope_units":
        assert layers.dem is not None
        unit_map = cut_slope_units(layers.dem, settings.for_cutting(), study.cache, report)
        return _regions(study, layers, survey, unit_map)
    assert settings.path is not None
    features = read_features(study.source(settings.path), layers.grid)
    try:
        unit_map = polygon_units(features.frame.geometry.tolist(), layers.grid, study.cache)
    except InputError as error:
        raise InputError(f"{study.source(settings.path).name}: {error}") from error
    if layers.factors and all(factor.path for factor in study.settings.factors):
        return _regions(study, layers, survey, unit_map, notes=features.notes)
    table = read_columns(study, settings.path)
    if len(table.values) != unit_map.count:
        raise InputError(f"Some polygons of {settings.path.path} cannot be placed on the grid. Remove them.")
    return _regions(study, layers, survey, unit_map, table, table.notes)


def _regions(
    study: Study,
    layers: Layers,
    survey: Survey,
    unit_map: UnitMap,
    ready: SampleTable | None = None,
    notes: tuple[str, ...] = (),
) -> BuiltUnits:
    offered, values = summarise(unit_map, layers.factors, study.cache)
    measured = len(offered)
    if ready:
        leaks = _counting_columns(ready.values, unit_map, layers, study)
        notes += tuple(
            f'Left out "{ready.factors[index].name}", which counts the landslides.' for index in leaks
        )
        if clash := {factor.name for factor in offered} & {factor.name for factor in ready.factors}:
            raise InputError(
                f"Two factors of the units are called '{min(clash)}'. Give the column another name."
            )
        offered += tuple(factor for index, factor in enumerate(ready.factors) if index not in leaks)
        values = np.hstack([values, np.delete(ready.values, leaks, axis=1)])
    used = _switched_on(study, offered)
    # A gap in a ready column never blanks a unit, and nor does flat ground's lack of a bearing.
    needed = [index for index in used if index < measured and offered[index].scale != "circular"]
    complete = np.isnan(values[:, needed]).sum(axis=1) == 0
    if layers.ground and not complete.all():
        complete |= np.isfinite(summarise(unit_map, {"ground": layers.ground}, study.cache)[1][:, 0])
    searched = complete.copy()
    searched[unit_map.without_cells - 1] = False  # no landslide can be found in these, so none is ruled out
    if ready:
        searched &= rows_in_corridors(study.settings.corridors(CORRIDOR), ready.factors, ready.values)
    if survey.area:
        searched &= np.isfinite(survey.area.at(layers.grid.cells_at(unit_map.centres)))
    factors = tuple(offered[index] for index in used)
    units = Regions(
        factors, values[:, used], unit_map.centres, unit_map.area_m2, searched, unit_map.labels, complete
    )
    return BuiltUnits(units, offered, unit_map, notes + unit_map.notes)


def _counting_columns(columns: Values, unit_map: UnitMap, layers: Layers, study: Study) -> list[int]:
    """Unit files often carry their own landslide count, which as a factor would give a perfect, empty score."""
    untouched = np.isnan(summarise(unit_map, {"footprint": layers.inventory.footprint}, study.cache)[1][:, 0])

    def hit(cells: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.isin(np.arange(1, unit_map.count + 1), unit_map.labels.at(cells))

    # A GIS counts an outline where its middle is, and Slopewise where its source is.
    found: set[int] = set()
    for place in attrgetter("cells"), attrgetter("middles"):
        whole = hit(place(layers.inventory))
        surveys = [(hit(place(one.inventory)), untouched) for one in (layers.training, layers.test) if one]
        found |= {at for at, column in enumerate(columns.T) if counts_landslides(column, whole, surveys)}
    if study.settings.corrections.sample_at == "source" and layers.inventory.has_outlines and not layers.dem:
        # No source can be found here, but a count of them is still above 0 in most units that hold a middle.
        above_zero, held = columns > 0, hit(layers.training.inventory.cells)
        mostly = above_zero[held].sum(axis=0) > held.sum() / 2
        found |= set(np.flatnonzero(mostly & ~above_zero[untouched].any(axis=0) & untouched.any()).tolist())
    return sorted(found)


def is_used(study: Study, factor: Factor) -> bool:
    """Whether a factor is switched on. Switching a factor off also switches off its spread."""
    if study.factors_in_use is not None:
        return factor.name in study.factors_in_use
    return all(study.settings.screening_of(name).use for name in (factor.name, factor.family) if name)


def _switched_on(study: Study, factors: Sequence[Factor]) -> list[int]:
    used = [index for index, factor in enumerate(factors) if is_used(study, factor)]
    if not used:
        raise InputError("The study has no factor in use. Add a factor, or switch one on.")
    return used
