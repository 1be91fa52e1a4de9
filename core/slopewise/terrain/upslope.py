"""What lies upslope of each cell, along the paths that water takes."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from slopewise.terrain.flow import Flow
from slopewise.terrain.formulas import Values


def upslope_mean(flow: Flow, values: Values, fading: float) -> Values:
    """The mean over each cell's catchment, in which a cell counts `fading` times as much as the one below it.

    >>> from slopewise.terrain.flow import route_flow
    >>> flow = route_flow(np.array([[3, 2, 1]], np.float32), cell_m=10)
    >>> upslope_mean(flow, np.array([[7, 1, 0]], np.float32), fading=0.5).round(2)
    array([[7.  , 3.  , 1.29]], dtype=float32)
    """
    total, weight = values.flatten(), np.ones(values.size, np.float32)
    _hand_down(flow.order, flow.downstream, fading, total, weight)
    total /= weight
    return total.reshape(values.shape)


@njit(cache=True, nogil=True)
def _hand_down(order: NDArray, downstream: NDArray, fading: float, total: NDArray, weight: NDArray) -> None:
    for cell in order[::-1]:
        below = downstream[cell]
        if below != cell:
            total[below] += fading * total[cell]
            weight[below] += fading * weight[cell]
