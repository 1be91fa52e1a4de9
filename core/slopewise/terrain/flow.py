"""Where water goes: steepest descent (D8), led across flats and out of depressions.

The kernels are our own because pyflwdir sends each cell to the neighbour that its priority flood reaches
first. That is the lowest neighbour, not the steepest: a plane that faces 5 degrees off south drains
diagonally. Its flood also passes every cell through a heap, where only the depressions need one.
"""

import heapq
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import ndimage

from slopewise.geodata.layer import Layer
from slopewise.storage.cache import Cache

# Directions 0 to 3 are the sides and 4 to 7 the corners; `direction ^ 1` is the opposite one.
_ROW_STEPS = np.array([0, 0, 1, -1, 1, -1, 1, -1])
_COLUMN_STEPS = np.array([1, -1, 0, 0, 1, -1, -1, 1])
_PER_LENGTH = (1 / np.hypot(_ROW_STEPS, _COLUMN_STEPS)).astype(np.float32)
_OUTLET, _STUCK, _VOID = 8, 9, 10


@dataclass(frozen=True)
class Flow:
    """The drainage of a grid, as flat arrays by cell number.

    `downstream` is the neighbour that a cell drains to: itself at an outlet, -1 in a void. `order` lists the
    valid cells, each after the one it drains to. `upstream_cells` counts the cell itself, and is 0 in a void.
    """

    downstream: NDArray[np.int32]
    order: NDArray[np.int32]
    upstream_cells: NDArray[np.int32]
    cell_m: float

    @property
    def largest_catchment_m2(self) -> float:
        return int(self.upstream_cells.max()) * self.cell_m**2


def route_flow(elevation: NDArray[np.float32], cell_m: float, open_edges: bool = True) -> Flow:
    """Drain every cell to the grid's edge, a void (NaN) or the sea (level ground at exactly 0).

    Flats drain toward lower and away from higher ground (Barnes, Lehman and Mulla 2014). A depression is
    breached, not filled: only the path from its floor to its lowest pass is reversed (Cordonnier, Bovy and
    Braun 2019), so its sides keep their true directions. Water runs uphill along that one path.
    With `open_edges`, a slope that faces off the grid drains off it, and not along its edge.

    >>> route_flow(np.array([[3, 2, 1]], np.float32), cell_m=10).upstream_cells.tolist()
    [1, 2, 3]
    """
    height, width = elevation.shape
    heights = np.pad(elevation.astype(np.float32, copy=False), 1, constant_values=np.nan).ravel()
    steps = _ROW_STEPS * (width + 2) + _COLUMN_STEPS
    direction = np.full(heights.size, _VOID, np.uint8)
    is_exit = np.zeros(heights.size, np.bool_)
    _descend(
        heights, _outside(elevation) if open_edges else np.zeros_like(is_exit), steps, direction, is_exit
    )
    _drain_flats(heights, steps, direction)
    _breach_depressions(heights, steps, direction, is_exit)

    direction = np.ascontiguousarray(direction.reshape(height + 2, width + 2)[1:-1, 1:-1]).ravel()
    downstream, upstream_cells = np.full(direction.size, -1, np.int32), np.zeros(direction.size, np.int32)
    order = np.empty(np.count_nonzero(direction != _VOID), np.int32)
    waiting = np.zeros(direction.size, np.int8)
    _accumulate(direction, _ROW_STEPS * width + _COLUMN_STEPS, waiting, downstream, order, upstream_cells)
    return Flow(downstream, order, upstream_cells, cell_m)


def cached_flow(dem: Layer, cache: Cache, inverted: bool = False) -> Flow:
    """Return the DEM's drainage, routed once and then cached. If `inverted`, its ridges become the streams."""

    def route(path: Path) -> None:
        # Upside down, every valley side faces off the grid, and open edges would shred it into strips.
        flow = route_flow(-dem.read() if inverted else dem.read(), dem.grid.cell_m, open_edges=not inverted)
        np.save(path, np.concatenate([flow.downstream, flow.upstream_cells, flow.order]))

    # Copy-on-write, since numba would compile every kernel a second time for read-only arrays.
    stored = np.load(cache.file("flow", dem.path.name, inverted, make=route, suffix=".npy"), mmap_mode="c")
    downstream, upstream_cells, order = np.split(np.asarray(stored), [dem.grid.size, 2 * dem.grid.size])
    return Flow(downstream, order, upstream_cells, dem.grid.cell_m)


def _outside(elevation: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Mask the padding around the grid and the voids that touch it, where the ground goes on, unlike in a hole."""
    void = np.pad(np.isnan(elevation), 1, constant_values=True)
    if not void[1:-1, 1:-1].any():
        return void.ravel()
    return (ndimage.label(void)[0] == 1).ravel()


def _drain_flats(heights: NDArray, steps: NDArray, direction: NDArray) -> None:
    """Give every level cell a direction, but for one cell on the floor of each depression."""
    level = np.flatnonzero(direction == _STUCK).astype(np.int32)
    from_higher, to_lower = np.zeros(heights.size, np.int32), np.zeros(heights.size, np.int32)
    _descend_flats(heights, steps, direction, level, from_higher, to_lower, np.empty_like(level))


def _breach_depressions(heights: NDArray, steps: NDArray, direction: NDArray, is_exit: NDArray) -> None:
    """Lead each depression out over its lowest pass, by reversing the path from there to its floor."""
    floors = np.flatnonzero(direction == _STUCK)
    basin = np.where(direction >= _OUTLET, np.int32(0), np.int32(-1))  # basin 0 already drains away
    basin[floors] = np.arange(1, floors.size + 1)
    first, following = np.full(floors.size + 1, -1, np.int32), np.empty(heights.size, np.int32)
    _list_basins(steps, direction, basin, first, following)
    pass_height = np.full(floors.size + 1, np.inf, np.float32)
    _join_basins(heights, steps, direction, is_exit, basin, first, following, pass_height)


@njit(cache=True, nogil=True)
def _descend(
    heights: NDArray, outside: NDArray, steps: NDArray, direction: NDArray, is_exit: NDArray
) -> None:
    """Point each cell down its steepest slope, and mark the cells by which water may leave."""
    for cell in range(heights.size):
        here = heights[cell]
        if np.isnan(here):
            continue
        steepest, best, by_void, at_sea = np.float32(0), _STUCK, False, here == 0
        for way in range(8):
            drop = (here - heights[cell + steps[way]]) * _PER_LENGTH[way]
            by_void |= np.isnan(drop)
            at_sea &= drop == 0
            if drop > steepest:
                steepest, best = drop, way
        if by_void:
            # Beyond the edge the slope is taken to go on. Otherwise water would gather along it in a false stream.
            for way in range(8):
                if (
                    outside[cell + steps[way]]
                    and (heights[cell - steps[way]] - here) * _PER_LENGTH[way] > steepest
                ):
                    best = _STUCK
        is_exit[cell] = by_void or at_sea
        direction[cell] = _OUTLET if best == _STUCK and is_exit[cell] else best


@njit(cache=True, nogil=True)
def _count_steps(
    steps: NDArray, direction: NDArray, distance: NDArray, queue: NDArray, queued: np.int64
) -> None:
    """Spread `distance` over the level cells, breadth first, from the first `queued` cells of the queue."""
    head = 0
    while head < queued:
        cell = queue[head]
        head += 1
        for way in range(8):
            other = cell + steps[way]
            if direction[other] == _STUCK and distance[other] == 0:
                distance[other] = distance[cell] + 1
                queue[queued] = other
                queued += 1


@njit(cache=True, nogil=True)
def _descend_flats(
    heights: NDArray,
    steps: NDArray,
    direction: NDArray,
    level: NDArray,
    from_higher: NDArray,
    to_lower: NDArray,
    queue: NDArray,
) -> None:
    """Point the `level` cells toward lower and away from higher ground."""
    queued = np.int64(0)
    for cell in level:
        for way in range(8):
            if heights[cell + steps[way]] > heights[cell]:
                from_higher[cell], queue[queued] = 1, cell
                queued += 1
                break
    _count_steps(steps, direction, from_higher, queue, queued)

    queued = np.int64(0)
    for cell in level:
        for way in range(8):
            other = cell + steps[way]
            if heights[other] == heights[cell] and direction[other] != _STUCK and to_lower[other] == 0:
                direction[cell], to_lower[cell], queue[queued] = way, 1, cell
                queued += 1
                break
    _count_steps(steps, direction, to_lower, queue, queued)
    for cell in level:
        if to_lower[cell] == 0:  # a flat with no way out: this cell becomes its floor
            to_lower[cell], queue[0] = 1, cell
            _count_steps(steps, direction, to_lower, queue, np.int64(1))

    for cell in level:
        if to_lower[cell] > 1:
            steepest = 0.0
            for way in range(8):
                other = cell + steps[way]
                drop = 2 * (to_lower[cell] - to_lower[other]) - (from_higher[cell] - from_higher[other])
                if to_lower[other] > 0 and drop * _PER_LENGTH[way] > steepest:
                    steepest, direction[cell] = drop * _PER_LENGTH[way], way


@njit(cache=True, nogil=True)
def _list_basins(
    steps: NDArray, direction: NDArray, basin: NDArray, first: NDArray, following: NDArray
) -> None:
    """Give each cell the basin it drains to, and chain each basin's cells from `first` on."""
    for start in range(basin.size):
        end = start
        while basin[end] < 0:
            end += steps[direction[end]]
        cell = start
        while cell != end:
            basin[cell] = basin[end]
            cell += steps[direction[cell]]
        if direction[start] != _VOID:
            following[start], first[basin[end]] = first[basin[end]], start


@njit(cache=True, nogil=True)
def _join_basins(
    heights: NDArray,
    steps: NDArray,
    direction: NDArray,
    is_exit: NDArray,
    basin: NDArray,
    first: NDArray,
    following: NDArray,
    pass_height: NDArray,
) -> None:
    """Join the basins to the drained ground, lowest pass first (Prim's algorithm)."""
    passes = [(np.float32(-np.inf), np.int64(0), np.int64(_OUTLET))]  # the padded corner is in basin 0
    for edge in range(basin.size):
        if is_exit[edge] and basin[edge] and heights[edge] < pass_height[basin[edge]]:
            pass_height[basin[edge]] = heights[edge]
            heapq.heappush(passes, (heights[edge], np.int64(edge), np.int64(_OUTLET)))
    while passes:
        _, cell, way_out = heapq.heappop(passes)
        joined = basin[cell]
        if pass_height[joined] == -np.inf:
            continue
        pass_height[joined] = -np.inf
        while joined:
            way_down, direction[cell] = direction[cell], way_out
            if way_down == _STUCK:
                break
            cell, way_out = cell + steps[way_down], way_down ^ 1
        cell = first[joined]
        while cell >= 0:
            for way in range(8):
                other = cell + steps[way]
                if basin[other] != joined:
                    height = max(heights[cell], heights[other])
                    if height < pass_height[basin[other]]:
                        pass_height[basin[other]] = height
                        heapq.heappush(passes, (height, np.int64(other), np.int64(way ^ 1)))
            cell = following[cell]


@njit(cache=True, nogil=True)
def _accumulate(
    direction: NDArray,
    steps: NDArray,
    waiting: NDArray,
    downstream: NDArray,
    order: NDArray,
    upstream_cells: NDArray,
) -> None:
    """Fill `downstream`, `order` and `upstream_cells` from the flow directions.

    It walks down from each source for as long as all inflow has arrived, which keeps `order` close in memory.
    """
    for cell in range(direction.size):
        if direction[cell] == _OUTLET:
            downstream[cell] = cell
        elif direction[cell] != _VOID:
            downstream[cell] = cell + steps[direction[cell]]
            waiting[downstream[cell]] += 1
    place = order.size
    for source in range(direction.size):
        cell = source
        while downstream[cell] >= 0 and waiting[cell] == 0:
            waiting[cell] = -1
            place -= 1
            order[place] = cell
            upstream_cells[cell] += 1
            below = downstream[cell]
            if below != cell:
                upstream_cells[below] += upstream_cells[cell]
                waiting[below] -= 1
            cell = below
