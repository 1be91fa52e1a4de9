"""The channel network of a whole DEM, and each cell's place relative to it."""

from collections.abc import Callable
from functools import wraps
from threading import RLock
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Values
from slopewise.geodata.layer import Layer
from slopewise.storage.cache import Cache

if TYPE_CHECKING:
    from slopewise.terrain.flow import Flow


def _locked_cached_property(measure: Callable[["Drainage"], Any]) -> Any:
    """Make a cached property that the first thread to ask computes, while the others wait for it."""

    @wraps(measure)
    def get(self: "Drainage") -> Any:
        with self._lock:
            if measure not in self._measures:
                self._measures[measure] = measure(self)
            return self._measures[measure]

    return property(get)


class Drainage:
    """The channel network of a DEM, as whole-grid arrays that are each computed only if a factor needs it."""

    def __init__(self, dem: Layer, cache: Cache, threshold_m2: float) -> None:
        self._dem, self._cache, self._requested_m2 = dem, cache, threshold_m2
        self._lock = RLock()
        self._measures: dict[object, Any] = {}

    @_locked_cached_property
    def _flow(self) -> "Flow":
        from slopewise.terrain.flow import cached_flow

        return cached_flow(self._dem, self._cache)

    @property
    def upstream_cells(self) -> NDArray[np.integer]:
        """The number of cells that drain through each cell, itself included."""
        return self._flow.upstream_cells.reshape(self._dem.grid.shape)

    @_locked_cached_property
    def threshold_m2(self) -> float:
        """Return the requested threshold, or a quarter of the largest catchment if none is that large."""
        largest_m2 = int(self.upstream_cells.max()) * self._dem.grid.cell_m**2
        return self._requested_m2 if self._requested_m2 <= largest_m2 else largest_m2 / 4

    @_locked_cached_property
    def channels(self) -> NDArray[np.bool_]:
        """Return the mask of the cells whose catchment reaches the threshold."""
        return self.upstream_cells >= self.threshold_m2 / self._dem.grid.cell_m**2

    @_locked_cached_property
    def _rows_to_channel(self) -> NDArray[np.int32]:
        from slopewise.terrain.channels import rows_to_channel

        return rows_to_channel(self.channels)

    def distance_m(self, rows: slice) -> Values:
        """Return the straight-line distance from each cell of these rows to the nearest channel."""
        from slopewise.terrain.channels import nearest_channel

        down, right = nearest_channel(self._rows_to_channel[rows]).astype(np.float32)
        return np.sqrt(down * down + right * right) * self._dem.grid.cell_m

    @_locked_cached_property
    def base_level_m(self) -> Values:
        """Return the elevation of the channel that each cell drains to.

        Water that leaves the DEM before it meets a channel is measured against the channel nearest to where
        it leaves. Against the exit itself, a mountainside cut by the edge would pass for a valley floor.
        """
        from slopewise.terrain.channels import nearest_channel, propagate_upstream

        flow, grid, level = self._flow, self._dem.grid, self._dem.read()
        downstream, channels = flow.downstream.reshape(grid.shape), self.channels
        for rows in grid.strips():
            own = np.arange(rows.start * grid.width, rows.stop * grid.width, dtype=np.int32)
            row, column = np.nonzero((downstream[rows] == own.reshape(-1, grid.width)) & ~channels[rows])
            with_exits, which = np.unique(row, return_inverse=True)
            down, right = nearest_channel(self._rows_to_channel[rows][with_exits])[:, which, column]
            row += rows.start
            level[row, column] = np.minimum(level[row, column], level[row + down, column + right])
        propagate_upstream(flow.order, flow.downstream, channels.ravel(), level.ravel())
        return level
