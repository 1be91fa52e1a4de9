"""Giving every patch of a zone a minimum area, without making dangerous ground look safe.

The usual sieve hands a small patch to its largest neighbour, which can turn the highest zone into the lowest.
Here no cell ever falls by more than one zone, and the caller says from which zones any may fall at all.
"""

import heapq

import numpy as np
from numba import njit
from numpy.typing import NDArray

_ZONE, _FELL, _SETTLED, _SEEN = 15, 16, 32, 64  # the bits of a cell's state


def merge_patches(
    codes: NDArray[np.uint8], rank: NDArray[np.uint8], min_cells: int, keep_cells: NDArray[np.int64]
) -> NDArray[np.uint8]:
    """Merge or grow the patches of a zone map until each has at least `min_cells`.

    Zones are coded from 1 to ``len(keep_cells) - 1``, and other codes are barriers. From the top zone down, a small
    patch that borders the next zone up joins it. Otherwise it falls one zone if it has fewer than its zone's
    `keep_cells`, or grows over the lower cells beside it, highest `rank` first. Only ground that is enclosed by
    barriers stays smaller.

    >>> codes = np.array([[1, 1, 1, 3, 1, 1, 1, 1]], np.uint8)
    >>> merge_patches(codes, np.array([[0, 0, 0, 9, 5, 0, 0, 0]], np.uint8), 2, np.ones(4, np.int64))
    array([[1, 1, 1, 3, 3, 1, 1, 1]], dtype=uint8)
    """
    state, width = np.pad(codes, 1), codes.shape[1] + 2
    steps, patch = np.array([-1, -width, 1, width]), np.empty(4 * min_cells + 4, np.int64)
    _merge(state.ravel(), np.pad(rank, 1).ravel(), steps, min_cells, keep_cells, patch)
    return state[1:-1, 1:-1] & np.uint8(_ZONE)


@njit(cache=True, nogil=True)
def _merge(
    state: NDArray, rank: NDArray, steps: NDArray, min_cells: int, keep_cells: NDArray, patch: NDArray
) -> None:
    """Flood-fill each patch, from the top zone down, and write the zone that it ends up in to `state`."""
    top = len(keep_cells) - 1
    for zone in range(top, 0, -1):
        for start in range(state.size):
            if state[start] & (_ZONE | _SETTLED) != zone:
                continue
            if state[start - 1] & ~_FELL == zone | _SETTLED:
                state[start] |= _SETTLED
                continue
            patch[0], size, head = start, 1, 0
            state[start] |= _SEEN
            large, fell, above = False, False, top + 1
            while head < size and not large:
                cell = patch[head]
                head += 1
                fell |= state[cell] & _FELL > 0
                for step in steps:
                    other = state[cell + step]
                    if other & _ZONE > zone:
                        above = min(above, other & _ZONE)
                    elif other & (_ZONE | _SEEN) == zone:
                        large |= other & _SETTLED > 0
                        patch[size] = cell + step
                        state[cell + step] |= _SEEN
                        size += 1
                large |= size >= min_cells
            becomes = zone | _SETTLED
            if not large:
                if above == zone + 1 <= top:
                    becomes = above | _SETTLED
                elif zone > 1 and size < keep_cells[zone] and not fell:
                    becomes = (zone - 1) | _FELL
                else:
                    size, above = _grow(state, rank, steps, patch, size, min_cells, zone, above)
                    becomes = (above if above <= top else zone) | _SETTLED
            for member in range(size):
                state[patch[member]] = becomes


@njit(cache=True, nogil=True)
def _grow(
    state: NDArray,
    rank: NDArray,
    steps: NDArray,
    patch: NDArray,
    size: int,
    min_cells: int,
    zone: int,
    above: int,
) -> tuple[int, int]:
    """Grow a patch over lower cells. Return its size, and the zone it joins: its own, unless it ran out of room."""
    beside, head = [(0, 0)][:0], 0
    while size < min_cells:
        for member in range(head, size):
            for step in steps:
                cell = patch[member] + step
                other = state[cell] & _ZONE
                if other > zone:
                    above = min(above, other)
                elif other and not state[cell] & _SEEN:
                    if state[cell] & _SETTLED:
                        return size, zone
                    # Of equals the nearest comes first, which keeps the patch compact.
                    order = int(np.int64(255 - rank[cell])) * min_cells + member
                    heapq.heappush(beside, (order, cell))
        head = size
        while beside and state[beside[0][1]] & _SEEN:
            heapq.heappop(beside)
        if not beside:
            return size, above
        patch[size] = heapq.heappop(beside)[1]
        state[patch[size]] |= _SEEN
        size += 1
    return size, zone
