"""Measures of each cell's place in the drainage: what lies above it, and the stream below.

Each takes the DEM and the cache, and returns the function that reads a strip of its values.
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


def upslope_mean_slope(dem: Layer, cache: Cache, decay: float) -> StripReader:
    """Measure the mean slope of each cell's catchment. A cell weighs `decay` times as much as the one below it."""
    flow, total = cached_flow(dem, cache), derive_terrain(dem, ["slope"], cache)["slope"].read()
    weight = np.ones_like(total)
    _accumulate_downstream(flow.order, flow.downstream, decay, total.ravel(), weight.ravel())
    return lambda rows: total[rows] / weight[rows]


def smoothed_log_catchment(dem: Layer, cache: Cache, level: int) -> StripReader:
    """Measure the logarithm of the catchment area, blurred so that single flow lines leave no streaks."""
    cells, radius = cached_flow(dem, cache).upstream_cells.reshape(dem.grid.shape), blur_radius(level)

    def read(rows: slice) -> Values:
        top, bottom = max(rows.start - radius, 0), min(rows.stop + radius, len(cells))
        beyond = (radius - rows.start + top, radius + rows.stop - bottom), (radius, radius)
        padded = np.pad(cells[top:bottom].astype(np.float32), beyond)
        known = blur(np.sign(padded), level)
        mean = blur(np.log(np.maximum(padded, 1)), level) / np.where(known > 0, known, np.nan)
        return np.add(mean, 2 * np.log(dem.grid.cell_m), dtype=np.float32)

    return read


def slope_to_stream(dem: Layer, cache: Cache, cells: int) -> StripReader:
    """Measure the angle of the whole hillside, down to the streams that drain at least this many `cells`.

    It is the height above the stream over the distance from it, in degrees.
    """
    cell_m = dem.grid.cell_m
    drainage = Drainage(dem, cache, cells * cell_m**2)

    def read(rows: slice) -> Values:
        height_m = np.maximum(dem.read(rows) - drainage.base_level_m[rows], 0)
        return np.degrees(np.arctan(height_m / (drainage.distance_m(rows) + cell_m)))

    return read


@njit(cache=True, nogil=True)
def _accumulate_downstream(
    order: NDArray, downstream: NDArray, decay: float, total: NDArray, weight: NDArray
) -> None:
    """Add each cell's `total` and `weight`, times `decay`, to those of the cell below it."""
    for cell in order[::-1]:
        below = downstream[cell]
        if below != cell:
            total[below] += decay * total[cell]
            weight[below] += decay * weight[cell]
