"""The channel network of a whole DEM, and each cell's place relative to it."""

from collections.abc import Callable
from functools import wraps
from threading import RLock
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from slopewise.geodata.cache import Cache
from slopewise.geodata.layer import Layer
from slopewise.terrain.formulas import Values

if TYPE_CHECKING:
    from slopewise.terrain.flow import Flow


def _once(measure: Callable[["Drainage"], Any]) -> Any:
    """A property that the first thread to ask works out, while the others wait for it."""

    @wraps(measure)
    def get(self: "Drainage") -> Any:
        with self._lock:
            if measure not in self._measures:
                self._measures[measure] = measure(self)
            return self._measures[measure]

    return property(get)


class Drainage:
    """Whole-grid arrays, each made only if a factor asks for it."""

    def __init__(self, dem: Layer, cache: Cache, threshold_m2: float) -> None:
        self._dem, self._cache, self._asked_m2 = dem, cache, threshold_m2
        self._lock = RLock()
        self._measures: dict[object, Any] = {}

    @_once
    def _flow(self) -> "Flow":
        from slopewise.terrain.flow import flow_of  # loads numba, which slope and aspect need not wait for

        return flow_of(self._dem, self._cache)

    @property
    def upstream_cells(self) -> NDArray[np.integer]:
        return self._flow.upstream_cells.reshape(self._dem.grid.shape)

    @_once
    def threshold_m2(self) -> float:
        """As asked, unless no catchment is that large: then a quarter of the largest, to have a channel."""
        largest_m2 = int(self.upstream_cells.max()) * self._dem.grid.cell_m**2
        return self._asked_m2 if self._asked_m2 <= largest_m2 else largest_m2 / 4

    @_once
    def channels(self) -> NDArray[np.bool_]:
        return self.upstream_cells >= self.threshold_m2 / self._dem.grid.cell_m**2

    @_once
    def _nearest_channel(self) -> NDArray[np.int32]:
        """Its row and its column, for every cell."""
        return ndimage.distance_transform_edt(~self.channels, return_distances=False, return_indices=True)

    def distance_m(self, rows: slice) -> Values:
        row, column = self._nearest_channel[:, rows].astype(np.float32)
        row -= np.arange(rows.start, rows.stop, dtype=np.float32)[:, None]
        column -= np.arange(column.shape[1], dtype=np.float32)
        return np.sqrt(row * row + column * column) * self._dem.grid.cell_m

    @_once
    def base_level_m(self) -> Values:
        """The elevation of the channel that each cell drains to.

        Water that leaves the DEM before it meets a channel is measured against the channel nearest to where
        it leaves. Against the exit itself, a mountainside cut by the edge would pass for a valley floor.
        """
        downstream, channels = self._flow.downstream, self.channels.ravel()
        own = np.arange(len(downstream), dtype=downstream.dtype)
        end = np.where(channels | (downstream < 0), own, downstream)
        exits = np.flatnonzero((downstream == own) & ~channels)
        del own
        while not np.array_equal(further := end[end], end):  # each pass doubles the steps taken
            end = further
        level = self._dem.read()
        nearest = self._nearest_channel.reshape(2, -1)[:, exits]
        level.flat[exits] = np.minimum(level.flat[exits], level[*nearest])
        return level.ravel()[end].reshape(level.shape)
