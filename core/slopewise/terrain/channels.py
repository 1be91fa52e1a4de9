"""Finding each cell's channel: the nearest one, and the one that it drains to.

The distance transform is separable (Maurer, Qi and Raghavan 2003). Only its pass down the columns needs the
whole grid, so it holds half the memory of SciPy's, and its pass along the rows runs strip by strip on every core.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

_NONE = 1 << 30  # more rows than any grid has


def rows_to_channel(channels: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Return the signed number of rows from each cell down to the nearest channel in its own column.

    Of two equally near channels, the upper is taken.
    """
    down = np.where(channels, np.int32(0), np.int32(-_NONE))
    _sweep_columns(down)
    return down


def nearest_channel(down: NDArray[np.int32]) -> NDArray[np.int32]:
    """Return the steps down and right from each cell to its nearest channel, given rows of `rows_to_channel`.

    >>> nearest_channel(rows_to_channel(np.array([[False, False], [True, False]]))).tolist()
    [[[1, 1], [0, 0]], [[0, -1], [0, -1]]]
    """
    steps = np.empty((2, *down.shape), np.int32)
    _sweep_rows(down, steps, np.empty(down.shape[1], np.int64), np.empty(down.shape[1], np.float64))
    return steps


@njit(cache=True, nogil=True)
def propagate_upstream(order: NDArray, downstream: NDArray, channels: NDArray, values: NDArray) -> None:
    """Give each cell the value of the first channel cell, or else the outlet, that it drains to."""
    for cell in order:
        if not channels[cell]:
            values[cell] = values[downstream[cell]]


@njit(cache=True, nogil=True)
def _sweep_columns(down: NDArray) -> None:
    """Spread the row offsets from the channel cells down and then up each column, in place."""
    height, width = down.shape
    for row in range(1, height):
        for column in range(width):
            down[row, column] = max(down[row, column], down[row - 1, column] - 1)
    for row in range(height - 2, -1, -1):
        for column in range(width):
            here, below = down[row, column], down[row + 1, column]
            down[row, column] = below + 1 if below >= 0 and below + 1 < -here else here


@njit(cache=True, nogil=True)
def _sweep_rows(down: NDArray, steps: NDArray, columns: NDArray, beyond: NDArray) -> None:
    """Fill `steps` by finding the lower envelope of the squared distances along each row.

    The channel of `columns[k]` is the nearest to the right of `beyond[k]`. Of equals, the leftmost is taken.
    """
    height, width = down.shape
    for row in range(height):
        count = 0
        for column in range(width):
            if down[row, column] <= -_NONE:
                continue
            squared, crossing = np.int64(down[row, column]) ** 2 + column**2, -np.inf
            while count:
                last = columns[count - 1]
                crossing = (squared - np.int64(down[row, last]) ** 2 - last**2) / (2 * (column - last))
                if crossing > beyond[count - 1]:
                    break
                count -= 1
            columns[count], beyond[count] = column, crossing
            count += 1
        k = 0
        for column in range(width):
            while k + 1 < count and beyond[k + 1] < column:
                k += 1
            nearest = columns[k] if count else column
            steps[0, row, column], steps[1, row, column] = down[row, nearest], nearest - column
