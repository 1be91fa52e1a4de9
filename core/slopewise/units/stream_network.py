"""The stream network at every threshold at once, from which any one threshold is read in a single pass.

Each cell has one main inflow, the largest. A line of main inflows runs from a stream's mouth up to the
divide and parts its two banks, whatever the threshold. Only the forks that count depend on it.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray

from slopewise.geodata.layer import Layer
from slopewise.storage.cache import Cache
from slopewise.terrain.flow import Flow, cached_flow

# These two bits lie below a fork's size, and in a cell's code below the number of its link.
_ON_LINE, _SIDE, _BITS = 1, 2, 2
_LARGEST_FORK = np.iinfo(np.int32).max >> _BITS


@dataclass(frozen=True)
class StreamNetwork:
    """The stream network of a DEM, for every threshold at once.

    `forks` says of each cell how it joins the cell below, and up to which threshold it starts a link.
    """

    flow: Flow
    forks: NDArray[np.int32]

    def half_basins(self, threshold_cells: int, aspect: NDArray[np.complex64]) -> NDArray[np.int32]:
        """Label each cell with twice the number of the stream link that it drains to, plus 1 on one bank.

        Voids get 0. A cell on the line between the banks goes to the one that faces most nearly its way.
        """
        codes, links = self._codes(threshold_cells)
        by_code = np.zeros((links + 1) << _BITS, np.complex64)
        _sum_aspect(codes, aspect, by_code)
        _settle_lines(codes, aspect, np.sign(by_code[_SIDE::4]) - np.sign(by_code[::4]))
        return codes

    def catchments(self, threshold_cells: int) -> NDArray[np.int32]:
        """Label each cell with the number of the stream link that it drains to, and voids with 0."""
        codes, _ = self._codes(threshold_cells)
        codes >>= _BITS
        return codes

    def _codes(self, threshold_cells: int) -> tuple[NDArray[np.int32], int]:
        """Return each cell's link number with its two bits for the line and the side, and the number of links."""
        codes = np.zeros(self.forks.size, np.int32)
        return codes, _label_banks(self.flow.order, self.flow.downstream, self.forks, threshold_cells, codes)


def cached_stream_network(dem: Layer, cache: Cache, inverted: bool = False) -> StreamNetwork:
    """Return the DEM's stream network, found once and then cached. If `inverted`, it is that of the ridges."""
    flow = cached_flow(dem, cache, inverted)

    def find_forks(path: Path) -> None:
        width = dem.grid.width
        # The compass point, clockwise from north, of each step between cell numbers; negative steps wrap.
        compass = np.zeros(2 * width + 3, np.int8)
        compass[[-width, 1 - width, 1, width + 1, width, width - 1, -1, -width - 1]] = range(8)
        main, second, forks = (np.zeros(dem.grid.size, np.int32) for _ in range(3))
        _find_forks(flow.downstream, flow.upstream_cells, compass, main, second, forks)
        np.save(path, forks)

    path = cache.file("stream forks", dem.path.name, inverted, make=find_forks, suffix=".npy")
    return StreamNetwork(flow, np.asarray(np.load(path, mmap_mode="c")))


@njit(cache=True, nogil=True)
def _find_forks(
    downstream: NDArray,
    upstream_cells: NDArray,
    compass: NDArray,
    main: NDArray,
    second: NDArray,
    forks: NDArray,
) -> None:
    """Fill `forks`, as `StreamNetwork` describes it. `main` and `second` are scratch space."""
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
            is_main = main[below] == cell
            size = min(second[below] if is_main else upstream_cells[cell], _LARGEST_FORK)
            forks[cell] = size << _BITS | _ON_LINE * is_main | _SIDE * on_right


@njit(cache=True, nogil=True)
def _label_banks(
    order: NDArray, downstream: NDArray, forks: NDArray, threshold_cells: int, codes: NDArray
) -> int:
    """Fill `codes` from the outlets upward, starting a link at each large enough fork. Return the number of links."""
    links = 0
    for cell in order:
        code = codes[downstream[cell]]
        if code & _ON_LINE or code == 0:
            fork = forks[cell]
            if fork >> _BITS >= threshold_cells:
                links += 1
                code = links << _BITS | _ON_LINE
            elif not fork & _ON_LINE:
                code = code & ~_ON_LINE | fork & _SIDE
        codes[cell] = code
    return links


@njit(cache=True, nogil=True)
def _sum_aspect(codes: NDArray, aspect: NDArray, by_code: NDArray) -> None:
    for cell in range(codes.size):
        by_code[codes[cell]] += aspect[cell]


@njit(cache=True, nogil=True)
def _settle_lines(codes: NDArray, aspect: NDArray, toward_side: NDArray) -> None:
    """Replace the bit that marks a line with a side. `toward_side` is how each link's two banks differ."""
    for cell in range(codes.size):
        code = codes[cell]
        if code & _ON_LINE and (aspect[cell] * toward_side[code >> _BITS].conjugate()).real > 0:
            code |= _SIDE
        codes[cell] = code >> 1
