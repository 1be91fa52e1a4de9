"""A division of the ground into numbered units, kept in the cache as a layer with a table beside it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, write_layer
from slopewise.storage.atomic import atomic_write
from slopewise.storage.cache import Cache


@dataclass(frozen=True)
class UnitMap:
    """A raster of numbered units, with each unit's area and centre.

    `labels` holds unit numbers from 1 to `count`, 0 on plains and sea that were left out, NaN elsewhere.

    `area_m2` and `centres` (the x and y of a point inside) are by unit: index = number - 1. `without_cells`
    lists the numbers that `labels` lacks: a user's polygons may be too small, hidden or off the grid.
    """

    labels: Layer
    threshold_m2: float | None
    area_m2: NDArray[np.float64] = field(compare=False)
    centres: NDArray[np.float64] = field(compare=False)
    without_cells: NDArray[np.int32] = field(compare=False)
    sliver_m2: float | None = field(default=None, compare=False)  # None for the default of its threshold

    @classmethod
    def open(cls, path: Path) -> "UnitMap":
        """Reopen a map from its `labels.path`."""
        with np.load(unit_table_path(path)) as table:
            threshold_m2, sliver_m2 = (
                float(table[key]) if key in table else None for key in ("threshold_m2", "sliver_m2")
            )
            without_cells = table.get("without_cells", np.empty(0, np.int32))
            return cls(
                Layer.open(path), threshold_m2, table["area_m2"], table["centres"], without_cells, sliver_m2
            )

    @property
    def count(self) -> int:
        return len(self.area_m2)

    @property
    def has_plains(self) -> bool:
        """Whether these are slope units from which some plains or sea were left out."""
        grid = self.labels.grid
        labelled_m2 = self.labels.coverage * grid.size * grid.cell_m**2
        return self.threshold_m2 is not None and bool(labelled_m2 - self.area_m2.sum() > grid.cell_m**2 / 2)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.labels.notes

    def numbers(self) -> NDArray[np.int32]:
        """Read the whole grid of unit numbers, with 0 where there is no unit."""
        numbers = np.empty(self.labels.grid.shape, np.int32)
        for rows, labels in self.labels.strips():
            numbers[rows] = np.fmax(labels, 0)
        return numbers


@dataclass(frozen=True)
class UnitMapData:
    """A unit map before it is stored. `table` holds `area_m2`, `centres` and any other arrays to keep."""

    labels: NDArray[np.float32]
    table: dict[str, Any]
    notes: list[str]


def unit_table_path(labels_path: Path) -> Path:
    """Return the path of the table that is stored beside a unit map's raster."""
    return labels_path.with_suffix(".npz")


def cached_unit_map(*key: object, grid: Grid, cache: Cache, make: Callable[[], UnitMapData]) -> UnitMap:
    """Return the unit map that is cached under `key`, calling `make` unless both of its files are there."""
    path = cache.path(*key)
    if not (path.exists() and unit_table_path(path).exists()):
        data = make()
        with atomic_write(unit_table_path(path)) as scratch:
            np.savez(scratch, **data.table)
        with atomic_write(path) as scratch:
            write_layer(scratch, grid, [(slice(None), data.labels)], notes=data.notes)
    return UnitMap.open(path)
