"""Units few enough to hold as a table: the rows of a sample file, slope units and a user's polygons."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Ids, Values
from slopewise.geodata.factor import Factor
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer
from slopewise.units.base import Strips


@dataclass(frozen=True)
class TableUnits:
    """Mapping units that are the rows of a table. The rows of a sample file have no map, and equal areas."""

    factors: tuple[Factor, ...]
    table: Values
    xy: NDArray[np.float64] | None
    area_m2: NDArray[np.float64]
    searched: NDArray[np.bool_]

    def values(self, ids: Ids) -> Values:
        return self.table[ids]

    def centres(self, ids: Ids) -> NDArray[np.float64] | None:
        return None if self.xy is None else self.xy[ids]

    def areas_m2(self, ids: Ids) -> NDArray[np.float64]:
        return self.area_m2[ids]

    def background(self, landslide_ids: Ids, rng: np.random.Generator, times: float = 1) -> tuple[Ids, int]:
        ids = np.setdiff1d(np.flatnonzero(self.searched), landslide_ids)
        return ids, len(ids)

    def iter_factor_values(self, factor: int) -> Iterator[Values]:
        yield self.table[self.searched, factor]


@dataclass(frozen=True)
class RegionUnits(TableUnits):
    """Rows of a table that also lie on the grid: slope units, or a user's polygons.

    `labels` holds each cell's row number plus one. Only `complete` rows are scored.
    """

    labels: Layer
    complete: NDArray[np.bool_]

    @property
    def grid(self) -> Grid:
        return self.labels.grid

    def locate(self, cells: Ids) -> Ids:
        ids = np.nan_to_num(self.labels.at(cells)).astype(np.int64) - 1
        return np.where(self.complete[ids], ids, -1)

    def is_searched(self, ids: Ids) -> NDArray[np.bool_]:
        return (ids >= 0) & self.searched[ids]

    def rasterize(self, score: Callable[[Values], Values]) -> Strips:
        by_label = np.full(len(self.table) + 1, np.nan, np.float32)
        by_label[1:][self.complete] = score(self.table[self.complete])
        for rows, labels in self.labels.strips():
            yield rows, by_label[np.fmax(labels, 0).astype(np.int32)]
