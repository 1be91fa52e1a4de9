"""Grid cells as mapping units."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Ids, Values
from slopewise.geodata.factor import Factor
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, cached_layer
from slopewise.storage.cache import Cache
from slopewise.terrain.threads import map_strips
from slopewise.units.base import Strips

# What is known of a cell. Each state implies those before it; a cell that is no unit has none.
COMPLETE, SEARCHED, STABLE = 1, 2, 3

BACKGROUND_PER_LANDSLIDE = 10
BACKGROUND_LIMITS = 20_000, 500_000


@dataclass(frozen=True)
class CellUnits:
    """Grid cells as mapping units. `states` says which are `COMPLETE`, `SEARCHED` or `STABLE`."""

    layers: Mapping[str, Layer]
    states: Layer

    @classmethod
    def from_layers(
        cls,
        layers: Mapping[str, Layer],
        ground: Layer | None,
        area: Layer | None,
        landslides: Layer,
        cache: Cache,
        *,
        keep_gaps: bool = False,
    ) -> "CellUnits":
        """Make a unit of every cell that has all its factors.

        `ground` is the DEM, `area` is where landslides were looked for, and `landslides` is their footprint.

        A cell of the ground that lacks a factor is a unit only with `keep_gaps`.
        """
        # Flat ground has no aspect, which is no gap in the data.
        needed = [layer for layer in (*layers.values(), ground) if layer and layer.scale != "circular"]
        needed = [ground] if ground and keep_gaps else needed or list(layers.values())
        grid = landslides.grid

        def strips() -> Strips:
            for rows in grid.strips():
                complete = np.logical_and.reduce([np.isfinite(layer.read(rows)) for layer in needed])
                searched = complete & np.isfinite(area.read(rows)) if area else complete
                stable = searched & np.isnan(landslides.read(rows))
                yield rows, complete.astype(np.float32) + searched + stable

        key = sorted(layer.path.name for layer in needed), area and area.path.name, landslides.path.name
        return cls(layers, cached_layer("cell states", *key, grid=grid, cache=cache, strips=strips()))

    @property
    def grid(self) -> Grid:
        return self.states.grid

    @property
    def factors(self) -> tuple[Factor, ...]:
        return tuple(layer.as_factor(name) for name, layer in self.layers.items())

    def values(self, ids: Ids) -> Values:
        return np.column_stack([layer.at(ids) for layer in self.layers.values()])

    def centres(self, ids: Ids) -> NDArray[np.float64]:
        return self.grid.centres(ids)

    def areas_m2(self, ids: Ids) -> NDArray[np.float64]:
        return np.full(len(ids), self.grid.cell_m**2)

    def locate(self, cells: Ids) -> Ids:
        return np.where(self.states.at(cells) >= COMPLETE, cells, -1)

    def is_searched(self, ids: Ids) -> NDArray[np.bool_]:
        return self.states.at(ids) >= SEARCHED

    def background(self, landslide_ids: Ids, rng: np.random.Generator, times: float = 1) -> tuple[Ids, int]:
        """Draw one random cell from each of many equal runs of the stable cells, which spreads them evenly."""
        counts = [np.count_nonzero(states == STABLE) for _, states in self.states.strips()]
        total = int(sum(counts))
        usual = np.clip(BACKGROUND_PER_LANDSLIDE * len(landslide_ids), *BACKGROUND_LIMITS)
        wanted = min(total, round(times * usual))
        edges = np.linspace(0, total, wanted + 1).astype(np.int64)
        ranks = rng.integers(edges[:-1], edges[1:])
        starts = np.cumsum([0, *counts])
        ids = []
        for (rows, states), start, stop in zip(self.states.strips(), starts, starts[1:], strict=False):
            stable = rows.start * self.grid.width + np.flatnonzero(states == STABLE)
            ids.append(stable[ranks[(ranks >= start) & (ranks < stop)] - start])
        return np.concatenate(ids), total

    def iter_factor_values(self, factor: int) -> Iterator[Values]:
        layer = list(self.layers.values())[factor]
        for rows in self.grid.strips():
            yield layer.read(rows)[self.states.read(rows) >= SEARCHED]

    def rasterize(self, score: Callable[[Values], Values]) -> Strips:
        """Yield the scored strips. Each core reads and scores its own, so `score` is called from several threads."""

        def score_strip(rows: slice) -> Values:
            complete = self.states.read(rows) >= COMPLETE
            values = np.empty((len(self.layers), np.count_nonzero(complete)), np.float32)
            for column, layer in zip(values, self.layers.values(), strict=True):
                column[:] = layer.read(rows)[complete]
            strip = np.full(complete.shape, np.nan, np.float32)
            strip[complete] = score(values.T)
            return strip

        return map_strips(score_strip, self.grid.strips())
