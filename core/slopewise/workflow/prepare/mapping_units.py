"""Building a study's mapping units, with the factors that are switched on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import cast

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Values
from slopewise.errors import InputError
from slopewise.evaluation.leakage import is_label_column
from slopewise.geodata.factor import Factor, MeasurementScale
from slopewise.geodata.inventory.sample_table import SampleTable, merge_duplicate_rows, read_sample_table
from slopewise.geodata.read.vectors import grid_from_vector, read_features
from slopewise.progress import Reporter
from slopewise.study.folder import Study
from slopewise.study.settings.answers import CORRIDOR
from slopewise.study.settings.files import FileSettings
from slopewise.units.base import Units
from slopewise.units.cells import CellUnits
from slopewise.units.polygons import polygon_units
from slopewise.units.regions import RegionUnits, TableUnits
from slopewise.units.slope_units import cut_slope_units
from slopewise.units.unit_map import UnitMap
from slopewise.units.zonal import zonal_statistics
from slopewise.workflow.prepare.inventories import MappedInventory
from slopewise.workflow.prepare.layers import AlignedLayers
from slopewise.workflow.prepare.searched_ground import rows_in_corridors


@dataclass(frozen=True)
class StudyUnits:
    """`offered` lists every factor that the units could have, switched on or not."""

    units: Units
    available_factors: tuple[Factor, ...]
    unit_map: UnitMap | None = None
    notes: tuple[str, ...] = ()


def read_factor_columns(study: Study, file: FileSettings, model_factors: Sequence[str] = ()) -> SampleTable:
    """The columns that `[[factors]]` entries name, or every usable one if there is no such entry.

    `to_score` are the factors of a trained model. They count even if constant here, and no row needs a label.
    """
    label = None if model_factors else study.settings.label
    if study.settings.table and not (label or model_factors):
        raise InputError(
            f"{study.source(file).name} has no label. Say which of its columns marks the landslides; in the "
            'study file, write label = "its name".'
        )
    listed = [factor for factor in study.settings.factors if not factor.path]
    columns = [factor.column or factor.name for factor in listed]
    scales = {
        column: cast(MeasurementScale, factor.kind)
        for column, factor in zip(columns, listed, strict=True)
        if factor.kind
    }
    table = read_sample_table(study.source(file), label, columns or model_factors or None, scales)
    if label and study.settings.table and study.settings.corrections.merge_repeats:
        table = merge_duplicate_rows(table)
    if not listed:
        return table
    named = (replace(factor, name=entry.name) for factor, entry in zip(table.factors, listed, strict=True))
    return replace(table, factors=tuple(named))


def build_units_from_table(study: Study, table: SampleTable) -> StudyUnits:
    used, everywhere = _switched_on(study, table.factors), np.ones(len(table.values), bool)
    factors, values = tuple(table.factors[index] for index in used), table.values[:, used]
    searched = rows_in_corridors(study.settings.corridor_widths(CORRIDOR), table.factors, table.values)
    if not (table.has_polygons and study.settings.table):
        return StudyUnits(
            TableUnits(factors, values, table.xy, np.ones(len(values)), searched), table.factors
        )
    source = study.source(study.settings.table)
    grid = grid_from_vector(source, study.settings.cell_size)
    unit_map = polygon_units(
        read_features(source, grid).frame.geometry.iloc[table.rows].tolist(), grid, study.cache
    )
    units = RegionUnits(
        factors, values, unit_map.centres, unit_map.area_m2, searched, unit_map.labels, everywhere
    )
    return StudyUnits(units, table.factors, unit_map, unit_map.notes)


def build_units_from_layers(
    study: Study, layers: AlignedLayers, report: Reporter, survey: MappedInventory | None = None
) -> StudyUnits:
    """The units, searched as in `survey`: by default the one that is trained on."""
    settings, survey = study.settings.units, survey or layers.training
    if settings.kind == "cells":
        offered = tuple(layer.as_factor(name) for name, layer in layers.factors.items())
        names = [offered[index].name for index in _switched_on(study, offered)]
        used = {name: layers.factors[name] for name in names}
        ground, footprint = layers.valid_mask or layers.dem, survey.exclusion_mask
        cells = CellUnits.from_layers(
            used, ground, survey.searched_area, footprint, study.cache, keep_gaps=bool(layers.valid_mask)
        )
        return StudyUnits(cells, offered)
    if settings.kind == "slope_units":
        assert layers.dem is not None
        unit_map = cut_slope_units(layers.dem, settings.slope_unit_settings(), study.cache, report)
        return _regions(study, layers, survey, unit_map)
    assert settings.path is not None
    features = read_features(study.source(settings.path), layers.grid)
    try:
        unit_map = polygon_units(features.frame.geometry.tolist(), layers.grid, study.cache)
    except InputError as error:
        raise InputError(f"{study.source(settings.path).name}: {error}") from error
    if layers.factors and all(factor.path for factor in study.settings.factors):
        return _regions(study, layers, survey, unit_map, notes=features.notes)
    table = read_factor_columns(study, settings.path)
    if len(table.values) != unit_map.count:
        raise InputError(f"Some polygons of {settings.path.path} cannot be placed on the grid. Remove them.")
    return _regions(study, layers, survey, unit_map, table, table.notes)


def _regions(
    study: Study,
    layers: AlignedLayers,
    survey: MappedInventory,
    unit_map: UnitMap,
    ready: SampleTable | None = None,
    notes: tuple[str, ...] = (),
) -> StudyUnits:
    offered, values = zonal_statistics(unit_map, layers.factors, study.cache)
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
    if layers.valid_mask and not complete.all():
        complete |= np.isfinite(
            zonal_statistics(unit_map, {"ground": layers.valid_mask}, study.cache)[1][:, 0]
        )
    searched = complete.copy()
    searched[unit_map.without_cells - 1] = False  # no landslide can be found in these, so none is ruled out
    if ready:
        searched &= rows_in_corridors(study.settings.corridor_widths(CORRIDOR), ready.factors, ready.values)
    if survey.searched_area:
        searched &= np.isfinite(survey.searched_area.at(layers.grid.cells_at(unit_map.centres)))
    factors = tuple(offered[index] for index in used)
    units = RegionUnits(
        factors, values[:, used], unit_map.centres, unit_map.area_m2, searched, unit_map.labels, complete
    )
    return StudyUnits(units, offered, unit_map, notes + unit_map.notes)


def _counting_columns(columns: Values, unit_map: UnitMap, layers: AlignedLayers, study: Study) -> list[int]:
    """Unit files often carry their own landslide count, which as a factor would give a perfect, empty score."""
    untouched = np.isnan(
        zonal_statistics(unit_map, {"footprint": layers.inventory.footprint}, study.cache)[1][:, 0]
    )

    def hit(cells: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.isin(np.arange(1, unit_map.count + 1), unit_map.labels.at(cells))

    # A GIS counts an outline where its middle is, and Slopewise where its source is.
    found: set[int] = set()
    for place in attrgetter("cells"), attrgetter("centre_cells"):
        whole = hit(place(layers.inventory))
        surveys = [(hit(place(one.inventory)), untouched) for one in (layers.training, layers.test) if one]
        found |= {at for at, column in enumerate(columns.T) if is_label_column(column, whole, surveys)}
    if study.settings.corrections.sample_at == "source" and layers.inventory.has_outlines and not layers.dem:
        # No source can be found here, but a count of them is still above 0 in most units that hold a middle.
        above_zero, held = columns > 0, hit(layers.training.inventory.cells)
        mostly = above_zero[held].sum(axis=0) > held.sum() / 2
        found |= set(np.flatnonzero(mostly & ~above_zero[untouched].any(axis=0) & untouched.any()).tolist())
    return sorted(found)


def is_factor_enabled(study: Study, factor: Factor) -> bool:
    """Whether a factor is switched on. Switching a factor off also switches off its spread."""
    if study.factors_in_use is not None:
        return factor.name in study.factors_in_use
    return all(study.settings.screening_of(name).use for name in (factor.name, factor.family) if name)


def _switched_on(study: Study, factors: Sequence[Factor]) -> list[int]:
    used = [index for index, factor in enumerate(factors) if is_factor_enabled(study, factor)]
    if not used:
        raise InputError("The study has no factor in use. Add a factor, or switch one on.")
    return used
