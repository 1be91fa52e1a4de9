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
from slopewise.geodata.inventory.landslides import Inventory
from slopewise.geodata.inventory.sample_table import SampleTable, merge_duplicate_rows, read_sample_table
from slopewise.geodata.layer import Layer, mask_from_cells
from slopewise.geodata.read.vectors import grid_from_vector, read_features
from slopewise.progress import Reporter
from slopewise.storage.cache import Cache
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
from slopewise.workflow.prepare.inventories import union_of_masks
from slopewise.workflow.prepare.layers import AlignedLayers
from slopewise.workflow.prepare.searched_ground import rows_in_corridors


@dataclass(frozen=True)
class StudyUnits:
    """A study's mapping units, which hold the factors that are switched on.

    `available_factors` lists every factor that they could have. `unit_map` is None for cells and plain rows.
    """

    units: Units
    available_factors: tuple[Factor, ...]
    unit_map: UnitMap | None = None
    notes: tuple[str, ...] = ()


def read_factor_columns(study: Study, file: FileSettings, model_factors: Sequence[str] = ()) -> SampleTable:
    """Read the columns that `[[factors]]` entries name, or every usable column if there is no such entry.

    `model_factors` are the factors of a trained model that is to score the rows. They are read even if they are
    constant here, and no row then needs a label.
    """
    label = None if model_factors else study.settings.label
    if study.settings.table and not (label or model_factors):
        raise InputError(
            f"{study.source(file).name} has no label. Set `label` to the column that marks the landslides."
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
    """Make a mapping unit of each row of a table of samples. Rows that are polygons are also put on a grid."""
    used, everywhere = _enabled_indices(study, table.factors), np.ones(len(table.values), bool)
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
    study: Study, layers: AlignedLayers, report: Reporter, *, for_test: bool = False
) -> StudyUnits:
    """Build the cells, slope units or polygons that the study asks for, with their factor values.

    The searched units are those of the training inventory or, with `for_test`, of the test inventory.
    """
    settings, inventory = study.settings.units, layers.test if for_test else layers.training
    assert inventory is not None
    if settings.kind == "cells":
        available = tuple(layer.as_factor(name) for name, layer in layers.factors.items())
        return StudyUnits(build_cell_units(study, layers, inventory), available)
    if settings.kind == "slope_units":
        assert layers.dem is not None
        if settings.has_automatic_scale:
            settings = replace(settings, threshold_m2=study.stored_threshold_m2)
        unit_map = cut_slope_units(layers.dem, settings.slope_unit_settings(), study.cache, report)
        return _build_region_units(study, layers, inventory, unit_map)
    assert settings.path is not None
    features = read_features(study.source(settings.path), layers.grid)
    try:
        unit_map = polygon_units(features.frame.geometry.tolist(), layers.grid, study.cache)
    except InputError as error:
        raise InputError(f"{study.source(settings.path).name}: {error}") from error
    if layers.factors and all(factor.path for factor in study.settings.factors):
        return _build_region_units(study, layers, inventory, unit_map, notes=features.notes)
    table = read_factor_columns(study, settings.path)
    if len(table.values) != unit_map.count:
        raise InputError(f"Some polygons of {settings.path.path} cannot be placed on the grid. Remove them.")
    return _build_region_units(study, layers, inventory, unit_map, table, table.notes)


def build_cell_units(study: Study, layers: AlignedLayers, inventory: Inventory) -> CellUnits:
    """Make a mapping unit of each cell, with the layers that are switched on, searched as `inventory` was."""
    available = [layer.as_factor(name) for name, layer in layers.factors.items()]
    names = [available[index].name for index in _enabled_indices(study, available)]
    used = {name: layers.factors[name] for name in names}
    land, excluded = layers.valid_mask or layers.dem, _exclusion_mask(layers, inventory, study.cache)
    return CellUnits.from_layers(
        used, land, inventory.searched_area, excluded, study.cache, keep_gaps=bool(layers.valid_mask)
    )


def _exclusion_mask(layers: AlignedLayers, inventory: Inventory, cache: Cache) -> Layer:
    """Return the cells that are never drawn as non-landslides for the training or the test inventory.

    They are its footprint, or only its sampled cells if the DEM's scars are hidden. A scar's other cells then look
    just like its sample. To leave them out would thin the background of the very ground that is hardest to tell
    from landslides, which would inflate the score.
    """
    if not layers.smoothing_m:
        return inventory.footprint
    sampled = mask_from_cells(layers.grid, inventory.cells, cache)
    # No test landslide counts on a training landslide, so that ground is no test background either.
    return union_of_masks(layers.training.footprint, sampled, cache) if inventory is layers.test else sampled


def _build_region_units(
    study: Study,
    layers: AlignedLayers,
    inventory: Inventory,
    unit_map: UnitMap,
    table: SampleTable | None = None,
    notes: tuple[str, ...] = (),
) -> StudyUnits:
    """Summarise the factor layers over slope units or polygons, and add the columns of `table` as factors."""
    available, values = zonal_statistics(unit_map, layers.factors, study.cache)
    measured = len(available)
    if table:
        leaks = _counting_columns(table.values, unit_map, layers, study)
        notes += tuple(
            f'Left out "{table.factors[index].name}", which counts the landslides.' for index in leaks
        )
        if clash := {factor.name for factor in available} & {factor.name for factor in table.factors}:
            raise InputError(
                f"Two factors of the units are called '{min(clash)}'. Give the column another name."
            )
        available += tuple(factor for index, factor in enumerate(table.factors) if index not in leaks)
        values = np.hstack([values, np.delete(table.values, leaks, axis=1)])
    used = _enabled_indices(study, available)
    # A unit stays on the map if it only lacks a value in a column, or lacks a bearing because it is flat.
    needed = [index for index in used if index < measured and available[index].scale != "circular"]
    complete = np.isnan(values[:, needed]).sum(axis=1) == 0
    if layers.valid_mask and not complete.all():
        complete |= np.isfinite(
            zonal_statistics(unit_map, {"ground": layers.valid_mask}, study.cache)[1][:, 0]
        )
    searched = complete.copy()
    searched[unit_map.without_cells - 1] = False  # no landslide can be found in these, so none is ruled out
    if table:
        searched &= rows_in_corridors(study.settings.corridor_widths(CORRIDOR), table.factors, table.values)
    if inventory.searched_area:
        searched &= np.isfinite(inventory.searched_area.at(layers.grid.cells_at(unit_map.centres)))
    factors = tuple(available[index] for index in used)
    units = RegionUnits(
        factors, values[:, used], unit_map.centres, unit_map.area_m2, searched, unit_map.labels, complete
    )
    return StudyUnits(units, available, unit_map, notes + unit_map.notes)


def _counting_columns(columns: Values, unit_map: UnitMap, layers: AlignedLayers, study: Study) -> list[int]:
    """Return the indices of the columns that count each unit's landslides.

    Unit files often carry such a count, which as a factor would give a perfect but meaningless score.
    """
    untouched = np.isnan(
        zonal_statistics(unit_map, {"footprint": layers.inventory.footprint}, study.cache)[1][:, 0]
    )

    def units_holding(cells: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.isin(np.arange(1, unit_map.count + 1), unit_map.labels.at(cells))

    # A GIS counts an outline where its middle is, and Slopewise where its source is.
    counting: set[int] = set()
    for cells_of in attrgetter("cells"), attrgetter("centre_cells"):
        whole = units_holding(cells_of(layers.inventory))
        parts = [(units_holding(cells_of(one)), untouched) for one in (layers.training, layers.test) if one]
        counting |= {at for at, column in enumerate(columns.T) if is_label_column(column, whole, parts)}
    if study.settings.corrections.sample_at == "source" and layers.inventory.has_outlines and not layers.dem:
        # With no DEM the sources are unknown, but a count of them is still above 0 in most units that hold the
        # middle of a landslide.
        above_zero, held = columns > 0, units_holding(layers.training.cells)
        mostly = above_zero[held].sum(axis=0) > held.sum() / 2
        counting |= set(
            np.flatnonzero(mostly & ~above_zero[untouched].any(axis=0) & untouched.any()).tolist()
        )
    return sorted(counting)


def is_factor_enabled(study: Study, factor: Factor) -> bool:
    """Tell whether a factor is switched on. Switching a factor off also switches off its spread."""
    if study.factors_in_use is not None:
        return factor.name in study.factors_in_use
    return all(study.settings.screening_of(name).use for name in (factor.name, factor.family) if name)


def _enabled_indices(study: Study, factors: Sequence[Factor]) -> list[int]:
    """Return the indices of the factors that are switched on, and refuse a study that has none."""
    used = [index for index, factor in enumerate(factors) if is_factor_enabled(study, factor)]
    if not used:
        raise InputError("The study has no factor in use. Add a factor, or switch one on.")
    return used
