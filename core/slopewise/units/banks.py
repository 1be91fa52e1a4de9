"""The stream network at every threshold at once, from which any one threshold is read in a single pass.

Each cell has one main inflow, the largest. A line of main inflows runs from a stream's mouth up to the
divide and parts its two banks, whatever the threshold. Only the forks that count depend on it.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray

from slopewise.geodata.cache import Cache
from slopewise.geodata.layer import Layer
from slopewise.terrain.flow import Flow, flow_of

# A fork is these three bits below its size; a cell's code in a cut is the first two below its link's number.
_ON_LINE, _SIDE, _FACES_SIDE, _BITS = 1, 2, 4, 3
_LARGEST_FORK = np.iinfo(np.int32).max >> _BITS
_BEARINGS = np.exp(1j * np.radians(np.arange(0, 360, 45))).astype(np.complex64)


@dataclass(frozen=True)
class Banks:
    """`forks` says of each cell how it joins the cell below, and up to which threshold it starts a link."""

    flow: Flow
    forks: NDArray[np.int32]

    def half_basins(self, threshold_cells: int) -> NDArray[np.int32]:
        """Twice the number of the stream link that each cell drains to, plus 1 on one bank; 0 in voids."""
        codes = np.zeros(self.forks.size, np.int32)
        _label_banks(self.flow.order, self.flow.downstream, self.forks, threshold_cells, codes)
        codes >>= 1
        return codes

    def catchments(self, threshold_cells: int) -> NDArray[np.int32]:
        """The number of the stream link that each cell drains to; 0 in voids."""
        return self.half_basins(threshold_cells) >> 1


def banks_of(dem: Layer, facing: NDArray[np.complex64], cache: Cache, inverted: bool = False) -> Banks:
    flow = flow_of(dem, cache, inverted)

    def find_forks(path: Path) -> None:
        width = dem.grid.width
        # The compass point, clockwise from north, of each step between cell numbers; negative steps wrap.
        compass = np.zeros(2 * width + 3, np.int8)
        compass[[-width, 1 - width, 1, width + 1, width, width - 1, -1, -width - 1]] = range(8)
        main, second, forks = (np.zeros(dem.grid.size, np.int32) for _ in range(3))
        _find_forks(flow.downstream, flow.upstream_cells, facing, compass, main, second, forks)
        np.save(path, forks)

    path = cache.file("forks", dem.path.name, inverted, make=find_forks, suffix=".npy")
    return Banks(flow, np.asarray(np.load(path, mmap_mode="c")))


@njit(cache=True, nogil=True)
def _find_forks(
    downstream: NDArray,
    upstream_cells: NDArray,
    facing: NDArray,
    compass: NDArray,
    main: NDArray,
    second: NDArray,
    forks: NDArray,
) -> None:
    # Until the second loop, `forks` holds the size of each cell's largest inflow.
    for cell in range(downstream.size):
        below, size = downstream[cell], upstream_cells[cell]
        if below >= 0 and below != cell:
            second[below] = max(second[below], min(size, forks[below]))
            main[below] = cell if size > forks[below] else main[below]
            forks[below] = max(size, forks[below])

    for cell in range(downstream.size):
        below = downstream[cell]
        if below == cell:
            forks[cell] = _LARGEST_FORK << _BITS
        elif below >= 0:
            inflow = compass[main[below] - below]
            outflow = inflow + 4 if downstream[below] == below else compass[downstream[below] - below]
            on_right = (compass[cell - below] - outflow) & 7 < (inflow - outflow) & 7
            # A cell on the line itself lies on the right bank if it faces left of the way it drains.
            faces_left = (facing[cell] * _BEARINGS[-compass[below - cell]]).imag < 0
            is_main = main[below] == cell
            size = min(second[below] if is_main else upstream_cells[cell], _LARGEST_FORK)
            forks[cell] = size << _BITS | _ON_LINE * is_main | _SIDE * on_right | _FACES_SIDE * faces_left


@njit(cache=True, nogil=True)
def _label_banks(
    order: NDArray, downstream: NDArray, forks: NDArray, threshold_cells: int, codes: NDArray
) -> None:
    links = 0
    for cell in order:
        code = codes[downstream[cell]]
        if code & _ON_LINE or code == 0:
            fork = forks[cell]
            own_side = (fork & _FACES_SIDE) >> 1
            if fork >> _BITS >= threshold_cells:
                links += 1
                code = links << 2 | own_side | _ON_LINE
            elif fork & _ON_LINE:
                code = code & ~_SIDE | own_side
            else:
                code = code & ~(_SIDE | _ON_LINE) | fork & _SIDE
        codes[cell] = code
