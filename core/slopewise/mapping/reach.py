"""Where debris could run from the ground on which landslides start: the reach angle (Fahrböschung) method."""

import heapq
import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

_SPREAD = 0.5  # debris takes any way down that is at least this share as steep as the steepest


def debris_reach(
    elevation: NDArray[np.float32],
    sources: NDArray[np.bool_],
    downstream: NDArray[np.int32],
    cell_m: float,
    angle_deg: float,
) -> NDArray[np.bool_]:
    """The cells, other than `sources`, that lie below a line falling at `angle_deg` along a path from one.

    Paths fan out downhill and over level ground, as read from the elevations themselves, since `downstream`
    (the routed drainage) runs uphill where it breaches a depression. They also follow the drainage, so that a
    pit or a bump in the DEM stops debris only if it rises above the line.

    >>> ground = np.array([[20, 10, 0, 0, 0]], np.float32)
    >>> debris_reach(ground, ground == 20, np.int32([1, 2, 3, 4, 4]), cell_m=10, angle_deg=30)
    array([[False,  True,  True,  True, False]])
    """
    line = np.where(sources & np.isfinite(elevation), elevation, np.float32(-np.inf))
    _run_out(elevation, line, downstream, cell_m * math.tan(math.radians(angle_deg)))
    return np.isfinite(line) & ~sources


@njit(cache=True, nogil=True)
def _run_out(ground: NDArray, line: NDArray, downstream: NDArray, fall_m: float) -> None:
    """Raise `line` to the highest that any source sends to each cell; it falls by `fall_m` a cell.

    One sweep serves the cells ahead of it. Those behind it that it raises are then served highest first.
    """
    height, width = ground.shape
    waiting, swept = [(np.float32(0), 0)][:0], 0
    while swept < ground.size or waiting:
        if swept < ground.size:
            cell, negated = swept, -line[swept // width, swept % width]
            swept += 1
        else:
            negated, cell = heapq.heappop(waiting)
        row, column = divmod(cell, width)
        if negated == np.inf or -negated < line[row, column]:
            continue
        rows, columns = (
            range(max(row - 1, 0), min(row + 2, height)),
            range(max(column - 1, 0), min(column + 2, width)),
        )
        steepest = 0.0
        for r in rows:
            for c in columns:
                slope = (ground[row, column] - ground[r, c]) / (
                    math.sqrt(2) if r != row and c != column else 1
                )
                if slope > steepest:
                    steepest = slope
        for r in rows:
            for c in columns:
                length = math.sqrt(2) if r != row and c != column else 1
                there = np.float32(-negated - fall_m * length)
                if there > line[r, c] and there >= ground[r, c]:
                    other, slope = r * width + c, (ground[row, column] - ground[r, c]) / length
                    if slope >= _SPREAD * steepest or other == downstream[cell]:
                        line[r, c] = there
                        if other < swept:
                            heapq.heappush(waiting, (-there, other))
