"""Runout by the reach angle (Fahrböschung) method: where debris could run from the ground where landslides start."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

_SPREAD = 0.5  # debris takes any way down that is at least this share as steep as the steepest


def compute_runout(
    elevation: NDArray[np.float32],
    sources: NDArray[np.bool_],
    downstream: NDArray[np.int32],
    cell_m: float,
    angle_deg: float,
) -> NDArray[np.bool_]:
    """Return the cells that debris from `sources` could reach, not counting the sources themselves.

    A cell is reached if it lies below a line that falls at `angle_deg` along a path from a source.

    Paths fan out downhill and over level ground, as read from the elevations themselves, since `downstream` (the
    routed drainage) runs uphill where it breaches a depression. They also follow the drainage, so that a pit or a
    bump in the DEM stops debris only if it rises above the line.

    >>> ground = np.array([[20, 10, 0, 0, 0]], np.float32)
    >>> compute_runout(ground, ground == 20, np.int32([1, 2, 3, 4, 4]), cell_m=10, angle_deg=30)
    array([[False,  True,  True,  True, False]])
    """
    line = np.where(sources & np.isfinite(elevation), elevation, np.float32(-np.inf))
    raised, fall_m = np.isfinite(line), cell_m * math.tan(math.radians(angle_deg))
    _propagate(elevation, line, raised, np.ones(len(line), bool), downstream, fall_m)
    return np.isfinite(line) & ~sources


@njit(cache=True, nogil=True)
def _propagate(
    ground: NDArray, line: NDArray, raised: NDArray, row_raised: NDArray, downstream: NDArray, fall_m: float
) -> None:
    """Raise `line` to the greatest height that any source sends to each cell. It falls by `fall_m` a cell.

    The grid is swept from each corner in turn, spreading from the cells that were `raised`, until none is left.
    """
    (height, width), sweep = ground.shape, 0
    while row_raised.any():
        for across in range(height):
            row = height - 1 - across if sweep & 1 else across
            if not row_raised[row]:
                continue
            row_raised[row] = False
            for along in range(width):
                column = width - 1 - along if (sweep + 1) & 2 else along
                if raised[row, column]:
                    raised[row, column] = False
                    _spread_from_cell(row, column, ground, line, raised, row_raised, downstream, fall_m)
        sweep += 1


@njit(cache=True, nogil=True, inline="always")
def _spread_from_cell(
    row: int,
    column: int,
    ground: NDArray,
    line: NDArray,
    raised: NDArray,
    row_raised: NDArray,
    downstream: NDArray,
    fall_m: float,
) -> None:
    """Carry a cell's line on to its steep enough neighbours and its downstream one, where it clears the ground."""
    height, width = ground.shape
    rows = range(max(row - 1, 0), min(row + 2, height))
    columns = range(max(column - 1, 0), min(column + 2, width))
    steepest = 0.0
    for r in rows:
        for c in columns:
            slope = (ground[row, column] - ground[r, c]) / (math.sqrt(2) if r != row and c != column else 1)
            if slope > steepest:
                steepest = slope
    for r in rows:
        for c in columns:
            length = math.sqrt(2) if r != row and c != column else 1
            there = np.float32(line[row, column] - fall_m * length)
            if there > line[r, c] and there >= ground[r, c]:
                slope = (ground[row, column] - ground[r, c]) / length
                if slope >= _SPREAD * steepest or r * width + c == downstream[row * width + column]:
                    line[r, c], raised[r, c], row_raised[r] = there, True, True
