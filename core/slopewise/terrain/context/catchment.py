"""Measures of each cell's place in the drainage: what lies above it, and the stream below.

Each takes the DEM and the cache, and gives the function that reads a strip of its values.
"""

from collections.abc import Callable

import numpy as np
from numba import njit
from numpy.typing import NDArray

from slopewise.arrays import Values
from slopewise.geodata.layer import Layer
from slopewise.storage.cache import Cache
from slopewise.terrain.context.focal import blur, blur_radius
from slopewise.terrain.derive import derive_terrain
from slopewise.terrain.drainage import Drainage
from slopewise.terrain.flow import cached_flow

StripReader = Callable[[slice], Values]


def upslope_mean_slope(dem: Layer, cache: Cache, fading: float) -> StripReader:
    """The mean slope of the catchment, in which a cell counts `fading` times as much as the one below it."""
    flow, total = cached_flow(dem, cache), derive_terrain(dem, ["slope"], cache)["slope"].read()
    weight = np.ones_like(total)
    _hand_down(flow.order, flow.downstream, fading, total.ravel(), weight.ravel())
    return lambda rows: total[rows] / weight[rows]


def smoothed_log_catchment(dem: Layer, cache: Cache, level: int) -> StripReader:
    """The blurred logarithm of the area that drains through the cells, which single flow lines do not streak."""
    cells, reach = cached_flow(dem, cache).upstream_cells.reshape(dem.grid.shape), blur_radius(level)

    def read(rows: slice) -> Values:
        top, bottom = max(rows.start - reach, 0), min(rows.stop + reach, len(cells))
        beyond = (reach - rows.start + top, reach + rows.stop - bottom), (reach, reach)
        padded = np.pad(cells[top:bottom].astype(np.float32), beyond)
        known = blur(np.sign(padded), level)
        mean = blur(np.log(np.maximum(padded, 1)), level) / np.where(known > 0, known, np.nan)
        return np.add(mean, 2 * np.log(dem.grid.cell_m), dtype=np.float32)

    return read


def slope_to_stream(dem: Layer, cache: Cache, cells: int) -> StripReader:
    """Height above over distance from streams that drain this many cells, as an angle: the whole slope's."""
    cell_m = dem.grid.cell_m
    drainage = Drainage(dem, cache, cells * cell_m**2)

    def read(rows: slice) -> Values:
        height_m = np.maximum(dem.read(rows) - drainage.base_level_m[rows], 0)
        return np.degrees(np.arctan(height_m / (drainage.distance_m(rows) + cell_m)))

    return read


@njit(cache=True, nogil=True)
def _hand_down(order: NDArray, downstream: NDArray, fading: float, total: NDArray, weight: NDArray) -> None:
    for cell in order[::-1]:
        below = downstream[cell]
        if below != cell:
            total[below] += fading * total[cell]
            weight[below] += fading * weight[cell]
