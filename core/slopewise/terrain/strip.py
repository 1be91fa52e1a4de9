"""A strip of a DEM's rows, and the measures of it that several factors share."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Values
from slopewise.terrain.drainage import Drainage
from slopewise.terrain.window import WindowStatistics, window_statistics

# Row and column steps to the neighbours: NW, N, NE, W, E, SW, S, SE.
_STEPS = np.array([(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)])

# For each of the 256 patterns of known neighbours, the matrix that takes their rises to those of the
# least-squares plane through the centre.
_PATTERNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
_PLANES = (_STEPS @ np.linalg.pinv(_PATTERNS[:, :, None] * _STEPS, rtol=1e-6)).astype(np.float32)


class lockless_cached_property(cached_property):
    """`cached_property` without the lock that Python 3.11 holds across all instances, and so all threads."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        value = instance.__dict__[self.attrname] = self.func(instance)
        return value


class DemStrip:
    """A strip of a DEM's rows, with the gradient, curvature and other measures that formulas read.

    `padded` holds the DEM's `rows` with `halo` more cells on every side, NaN where nothing is known.

    Each measure is worked out when first asked for, and is NaN exactly where the elevation is.
    """

    def __init__(
        self, padded: Values, halo: int, rows: slice, cell_m: float, radius: int, drainage: Drainage
    ) -> None:
        self._padded, self._halo, self._radius = padded, halo, radius
        self.rows, self.cell_m, self.drainage = rows, cell_m, drainage
        self.elevation = self._shifted(0, 0)

    def _shifted(self, down: int, right: int) -> Values:
        (height, width), halo = self._padded.shape, self._halo
        return self._padded[halo + down : height - halo + down, halo + right : width - halo + right]

    def without_voids(self, values: NDArray[Any]) -> Values:
        """Return `values` with NaN wherever the elevation is missing."""
        return np.where(np.isnan(self.elevation), np.float32(np.nan), values)

    @lockless_cached_property
    def rises(self) -> Values:
        """Return each neighbour's height above the cell, as ``(8, rows, columns)``.

        A missing neighbour is put on the plane that best fits the known ones. So voids do not spread, and
        slopes at an edge are not flattened, as they would be by repeating the cell's own height.
        """
        rises = np.empty((8, *self.elevation.shape), np.float32)
        for rise, (down, right) in zip(rises, _STEPS.tolist(), strict=True):
            np.subtract(self._shifted(down, right), self.elevation, out=rise)
        by_cell = rises.reshape(8, -1)
        cells = np.flatnonzero(np.isnan(rises).any(axis=0) & ~np.isnan(self.elevation))
        partial = by_cell[:, cells]
        known = ~np.isnan(partial)
        planes = _PLANES[np.packbits(known, axis=0)[0]]
        fitted = np.einsum("cij,jc->ic", planes, np.where(known, partial, 0))
        by_cell[:, cells] = np.where(known, partial, fitted)
        return rises

    @lockless_cached_property
    def gradient(self) -> tuple[Values, Values]:
        """Return the rise per metre to the east and to the north (Horn 1981)."""
        nw, n, ne, w, e, sw, s, se = self.rises
        rising, falling = ne - sw, se - nw
        scale = 1 / (8 * self.cell_m)
        return (2 * (e - w) + (rising + falling)) * scale, (2 * (n - s) + (rising - falling)) * scale

    @lockless_cached_property
    def steepness(self) -> Values:
        """Return the tangent of the slope."""
        east, north = self.gradient
        return np.sqrt(east * east + north * north)

    @lockless_cached_property
    def curvature(self) -> tuple[Values, Values]:
        """Return the convexity per 100 m: its mean over all directions, and how much more it is down the slope.

        Where there is no slope there is no such direction, and the second is zero.
        """
        nw, n, ne, w, e, sw, s, se = self.rises
        xx, yy, twist = e + w, n + s, (ne + sw) - (nw + se)
        east, north = e - w, n - s
        east2, north2 = east * east, north * north
        excess = ((xx - yy) * (east2 - north2) + twist * east * north) / (east2 + north2 + 1e-30)
        scale = -50 / self.cell_m**2
        return (xx + yy) * scale, excess * scale

    @lockless_cached_property
    def specific_catchment_m(self) -> Values:
        """Return the area that drains through the cell, its own included, per metre of its width."""
        return self.drainage.upstream_cells[self.rows].astype(np.float32) * self.cell_m

    @lockless_cached_property
    def window(self) -> WindowStatistics:
        """Return the mean, lowest and highest elevation within `radius` cells."""
        heights = window_statistics(self._padded, self._halo, self._radius)
        return WindowStatistics(*map(self.without_voids, heights))
