"""The cells inside a study's slope units or polygons, for a model that learns on cells and is scored on the units."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Ids, Values
from slopewise.geodata.factor import Factor
from slopewise.geodata.inventory.landslides import Inventory
from slopewise.geodata.layer import Layer, Strips, cached_layer
from slopewise.sampling.folds import Folds
from slopewise.sampling.samples import Samples, UnitCells, build_samples
from slopewise.storage.cache import Cache
from slopewise.storage.digests import digest
from slopewise.study.folder import Study
from slopewise.units.cells import COMPLETE, SEARCHED, CellUnits
from slopewise.units.members import UnitMembers
from slopewise.units.regions import RegionUnits
from slopewise.workflow.prepare.layers import AlignedLayers
from slopewise.workflow.prepare.mapping_units import StudyUnits, build_cell_units
from slopewise.workflow.prepare.plains import find_plains
from slopewise.workflow.prepare.prepared import Prepared


@dataclass(frozen=True)
class PreparedCells(Prepared):
    """A study of slope units or polygons, seen as the cells inside them.

    `of_units` is the study on its own units. `unit_rows` gives, for each cell sample, the row of its unit among
    that study's samples.
    """

    of_units: Prepared
    unit_rows: Ids

    @property
    def folds(self) -> Folds:
        """The study's folds, in which each cell is held out with its unit."""
        folds = self.of_units.folds
        return replace(folds, fold=folds.fold[self.unit_rows], block=folds.block[self.unit_rows])

    @property
    def scored_study(self) -> Prepared:
        return self.of_units

    @cached_property
    def scored_samples(self) -> Samples:
        samples, unit_map, cells = (
            self.of_units.samples,
            self.of_units.study_units.unit_map,
            self.mapped_units,
        )
        assert unit_map is not None and isinstance(cells, CellUnits)
        rng = np.random.default_rng(self.study.settings.seed)
        members = UnitMembers.from_cells(cells, unit_map, samples.ids, rng)
        return replace(samples, cells=UnitCells(self.samples, self.unit_rows, members))


def has_cells_in_units(prepared: Prepared) -> bool:
    """Tell whether a study is of slope units or polygons, and takes some factor from a raster on their cells."""
    layers = prepared.layers
    return bool(
        layers
        and prepared.has_unequal_units
        and any(factor.name in layers.factors for factor in prepared.samples.factors)
    )


def prepare_cells(prepared: Prepared) -> PreparedCells:
    """Sample the cells inside a study's slope units or polygons, as a study of cells would.

    Only the units that the study samples are drawn from, so that every cell has a fold.
    """
    layers, samples, seed = prepared.layers, prepared.samples, prepared.study.settings.seed
    assert layers is not None
    part = samples.trainable if layers.test else np.ones(len(samples), bool)
    cells, drawn, rows = _sample_cells(prepared, layers.training, part, seed)
    if layers.test:
        _, test, test_rows = _sample_cells(prepared, layers.test, samples.scorable, seed + 1)
        drawn, rows = drawn.with_test_set(test), np.concatenate([rows, test_rows])
    # A unit's cells share a group, so that early stopping and tuning hold out whole units too.
    group = np.unique(samples.group[rows], return_inverse=True)[1]
    return PreparedCells(
        prepared.study,
        layers,
        StudyUnits(cells, prepared.study_units.available_factors),
        replace(drawn, group=group, scorable=drawn.scorable & samples.scorable[rows]),
        prepared.input_log,
        prepared.warnings,
        prepared,
        rows,
        plains=prepared.plains,
    )


def build_cells_of_units(
    study: Study, layers: AlignedLayers, inventory: Inventory, units: RegionUnits, sampled: Ids
) -> CellUnits:
    """Make a mapping unit of each cell inside `units`, of which only those in the units `sampled` are searched.

    A factor that is a column of the polygons gives each cell the value of its polygon.
    """
    cells, cache = build_cell_units(study, layers, inventory), study.cache
    limit = np.where(units.complete, COMPLETE, 0.0)
    limit[sampled] = np.inf

    def strips() -> Strips:
        has_cells = np.zeros(len(limit) + 1, bool)
        for rows, states in cells.states.strips():
            has_cells[_unit_numbers(units, rows)[states >= COMPLETE]] = True
        # A unit whose every cell lacks some factor is scored on those cells all the same.
        lowest, highest = np.where(has_cells, 0, COMPLETE), np.r_[0, limit]
        for rows, states in cells.states.strips():
            numbers = _unit_numbers(units, rows)
            yield rows, np.minimum(np.maximum(states, lowest[numbers]), highest[numbers])

    key = cells.states.path.name, units.labels.path.name, digest(limit.tobytes())
    columns = {
        factor.name: _column_layer(units, factor, values, cache)
        for factor, values in zip(units.factors, units.table.T, strict=True)
        if (factor.family or factor.name) not in layers.factors
    }
    states = cached_layer("cell states in units", *key, grid=units.grid, cache=cache, strips=strips())
    return CellUnits({**cells.layers, **columns}, states)


def _sample_cells(
    prepared: Prepared, inventory: Inventory, part: NDArray[np.bool_], seed: int
) -> tuple[CellUnits, Samples, Ids]:
    """Sample the cells of the units in `part` of the study's samples, and return each cell's row there too."""
    study, layers, samples, units = prepared.study, prepared.layers, prepared.samples, prepared.mapped_units
    assert layers is not None and isinstance(units, RegionUnits) and samples.sites.xy is not None
    cells = build_cells_of_units(study, layers, inventory, units, samples.ids[part])
    sites = replace(samples.sites, unit=units.grid.cells_at(samples.sites.xy))
    sites = sites.take(part[samples.site_rows] & cells.is_searched(sites.unit))
    stable = None
    if layers.non_landslides and inventory is layers.training:
        given = layers.non_landslides.cells
        stable = given[np.isnan(inventory.footprint.at(given)) & cells.is_searched(given)]
    plains = None
    if prepared.plains and len(sites.unit):
        plains, _ = find_plains(study, layers.dem, _searched_mask(cells, study.cache), None, sites)
    drawn = build_samples(cells, sites, seed, stable, plains)
    row_of_unit = np.full(len(units.table), -1)
    row_of_unit[samples.ids[part]] = np.flatnonzero(part)
    return cells, drawn, row_of_unit[units.locate(drawn.ids)]


def _unit_numbers(units: RegionUnits, rows: slice) -> NDArray[np.int32]:
    """Read a strip of unit numbers, with 0 where there is no unit."""
    return np.fmax(units.labels.read(rows), 0).astype(np.int32)


def _column_layer(units: RegionUnits, factor: Factor, values: Values, cache: Cache) -> Layer:
    """Return a layer in which each cell has the value of its polygon."""
    by_number = np.r_[np.nan, values]
    return cached_layer(
        "polygon column",
        units.labels.path.name,
        factor,
        digest(by_number.tobytes()),
        grid=units.grid,
        cache=cache,
        strips=((rows, by_number[_unit_numbers(units, rows)]) for rows in units.grid.strips()),
        scale=factor.scale,
        classes=factor.classes,
        unit=factor.unit,
    )


def _searched_mask(cells: CellUnits, cache: Cache) -> Layer:
    """Return a layer that is 1 on the searched cells, and NaN elsewhere."""
    strips = ((rows, np.where(states >= SEARCHED, 1, np.nan)) for rows, states in cells.states.strips())
    return cached_layer("searched cells", cells.states.path.name, grid=cells.grid, cache=cache, strips=strips)
