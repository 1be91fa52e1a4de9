"""Units as runs of cells along the rows: far fewer than the cells, so joining and merging them is cheap.

The loops are compiled because each step depends on the last, and a slider waits for them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import NDArray

from slopewise.geodata.grid import Grid

# What the whole of a sliver's border is worth against the cosine between its aspect and a neighbour's.
# It decides on level ground, and keeps a sliver from hanging on to a neighbour by one cell.
_BORDER_WEIGHT = 0.5


@dataclass(frozen=True)
class UnitTotals:
    """Sums by unit number, with the ground outside all units at index 0."""

    cells: NDArray[np.int64]
    sloping_cells: NDArray[np.int64]
    aspect: NDArray[np.complex128]

    @property
    def circular_variance(self) -> NDArray[np.float64]:
        """0 where all cells face one way, or none faces any; 1 where their aspects cancel out."""
        return np.maximum(self.sloping_cells - np.abs(self.aspect), 0) / np.maximum(self.sloping_cells, 1)


@dataclass(frozen=True)
class RunLengthUnits:
    """A division of the grid into units, run-length encoded along its rows.

    Run `i` covers cells `starts[i]` up to `starts[i + 1]` and belongs to `unit[i]`, or to none if 0.

    Each row of `contacts` is two runs and the number of cell sides that they share. `aspect` is each cell's
    aspect as a complex number of length 1, or 0 if it has none.
    """

    grid: Grid
    aspect: NDArray[np.complex64]
    starts: NDArray[np.int64]
    contacts: NDArray[np.int32]
    unit: NDArray[np.int32]

    @classmethod
    def from_labels(
        cls, grid: Grid, aspect: NDArray[np.complex64], labels: NDArray[np.int32]
    ) -> "RunLengthUnits":
        """Encode the units exactly as `labels` numbers them."""
        starts, contacts = _find_runs(grid, labels)
        return cls(grid, aspect, starts, contacts, labels[starts[:-1]])

    @classmethod
    def from_overlay(
        cls, grid: Grid, aspect: NDArray[np.complex64], *labels: NDArray[np.int32]
    ) -> "RunLengthUnits":
        """Make a unit of each patch, joined by cell sides, in which all `labels` are constant and none is 0."""
        starts, contacts = _find_runs(grid, *labels)
        run_labels = np.stack([layer[starts[:-1]] for layer in labels])
        unit = np.zeros(len(starts) - 1, np.int32)
        _join_runs(run_labels, contacts, np.arange(unit.size, dtype=np.int32), unit)
        return cls(grid, aspect, starts, contacts, unit)

    @cached_property
    def count(self) -> int:
        return int(self.unit.max())

    @cached_property
    def totals(self) -> UnitTotals:
        size = self.count + 1
        totals = UnitTotals(np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.complex128))
        _sum_by_unit(self.starts, self.unit, self.aspect, totals.cells, totals.sloping_cells, totals.aspect)
        return totals

    def merge_slivers(self, smallest_cells: int) -> "RunLengthUnits":
        """Merge each smaller unit into the neighbour that faces most nearly its way, smallest first."""
        size = self.count + 1
        cells, aspect = self.totals.cells.copy(), self.totals.aspect.copy()
        first, last = np.full(size, -1, np.int32), np.full(size, -1, np.int32)
        borders = np.empty((2 * len(self.contacts), 3), np.int32)
        _list_borders(self.contacts, self.unit, cells < smallest_cells, first, last, borders)
        parent = np.arange(size, dtype=np.int32)
        _merge_slivers(smallest_cells, cells, aspect, first, last, borders, parent, np.zeros(size, np.int32))
        number = np.cumsum(parent == np.arange(size), dtype=np.int32) - 1
        return replace(self, unit=number[parent][self.unit])

    def neighbours(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return each pair of units that share a border, once."""
        pairs, recent = np.empty(len(self.contacts), np.int64), np.zeros((self.count + 1, 2), np.int32)
        pairs = np.sort(pairs[: _list_pairs(self.contacts, self.unit, recent, pairs)])
        return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], self.count + 1)

    def rasterize(self, by_unit: NDArray) -> NDArray:
        """Return each cell's value from `by_unit`, which is indexed by unit number."""
        return np.repeat(by_unit[self.unit], np.diff(self.starts))

    def cells_and_centres(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return, from unit 1 on, each unit's number of cells and the cell nearest its centroid."""
        size = self.count + 1
        cells, centre = np.zeros(size, np.int64), np.zeros(size, np.int64)
        sums, nearest = np.zeros((size, 2)), np.full(size, np.inf)
        _find_centres(self.starts, self.unit, self.grid.width, cells, sums, nearest, centre)
        return cells[1:], centre[1:]


def _find_runs(grid: Grid, *labels: NDArray[np.int32]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Return where each run of constant labels starts, and the contacts between the runs."""
    begins = np.zeros(grid.size + 1, np.bool_)
    begins[:: grid.width] = True
    for layer in labels:
        begins[1:-1] |= layer[1:] != layer[:-1]
    starts = np.flatnonzero(begins)
    contacts = np.empty((3 * len(starts), 3), np.int32)  # one to the left, and two above on average at most
    return starts, contacts[: _find_contacts(starts, grid.width, contacts)]


@njit(cache=True, nogil=True)
def _find_contacts(starts: NDArray, width: int, contacts: NDArray) -> int:
    """Fill `contacts` with each run's contacts to the left and above, and return how many there are."""
    filled = above = row_end = 0
    for run in range(starts.size - 1):
        start, stop = starts[run], starts[run + 1]
        if start == row_end:
            row_end += width
        else:
            contacts[filled, 0], contacts[filled, 1], contacts[filled, 2] = run - 1, run, 1
            filled += 1
        while width <= start < stop:
            end = min(stop, starts[above + 1] + width)
            contacts[filled, 0], contacts[filled, 1], contacts[filled, 2] = above, run, end - start
            filled += 1
            above += end == starts[above + 1] + width
            start = end
    return filled


@njit(cache=True, nogil=True)
def _list_pairs(contacts: NDArray, unit: NDArray, recent: NDArray, pairs: NDArray) -> int:
    """Fill `pairs` with the neighbouring units, one number to a pair, and return how many there are.

    A border recurs on row after row, so remembering each unit's last two neighbours leaves few repeats.
    """
    filled = 0
    for contact in range(len(contacts)):
        one, other = unit[contacts[contact, 0]], unit[contacts[contact, 1]]
        low, high = min(one, other), max(one, other)
        if 0 < low < high and low != recent[high, 0] and low != recent[high, 1]:
            recent[high, 0], recent[high, 1] = low, recent[high, 0]
            pairs[filled] = np.int64(low) * len(recent) + high
            filled += 1
    return filled


@njit(cache=True, nogil=True)
def _root(parent: NDArray, member: np.int32) -> np.int32:
    """Find the root of a member's set in a union-find forest, halving the path on the way."""
    while parent[member] != member:
        parent[member] = parent[parent[member]]
        member = parent[member]
    return member


@njit(cache=True, nogil=True)
def _join_runs(run_labels: NDArray, contacts: NDArray, parent: NDArray, unit: NDArray) -> None:
    """Fill `unit` by joining the runs that touch and have the same labels."""
    for contact in range(len(contacts)):
        one, other, alike = contacts[contact, 0], contacts[contact, 1], True
        for layer in range(len(run_labels)):
            alike &= run_labels[layer, one] == run_labels[layer, other]
        if alike:
            one, other = _root(parent, one), _root(parent, other)
            parent[max(one, other)] = min(one, other)
    count = 0
    for run in range(unit.size):
        is_ground = True
        for layer in range(len(run_labels)):
            is_ground &= run_labels[layer, run] != 0
        if parent[run] != run:
            unit[run] = unit[parent[run]]
        elif is_ground:
            count += 1
            unit[run] = count


@njit(cache=True, nogil=True)
def _sum_by_unit(
    starts: NDArray, unit: NDArray, aspect: NDArray, cells: NDArray, sloping_cells: NDArray, sums: NDArray
) -> None:
    for run in range(unit.size):
        total, sloping = 0j, 0
        for cell in range(starts[run], starts[run + 1]):
            total += aspect[cell]
            sloping += aspect[cell] != 0
        cells[unit[run]] += starts[run + 1] - starts[run]
        sloping_cells[unit[run]] += sloping
        sums[unit[run]] += total


@njit(cache=True, nogil=True)
def _list_borders(
    contacts: NDArray, unit: NDArray, is_sliver: NDArray, first: NDArray, last: NDArray, borders: NDArray
) -> None:
    """Chain each sliver's borders, from `first` to `last`, as rows of (neighbour, length, next row)."""
    rows = 0
    for contact in range(len(contacts)):
        one, other = unit[contacts[contact, 0]], unit[contacts[contact, 1]]
        if one == other or one == 0 or other == 0:
            continue
        for _ in range(2):
            if is_sliver[one]:
                row = first[one]
                if row >= 0 and borders[row, 0] == other:
                    borders[row, 1] += contacts[contact, 2]
                else:
                    borders[rows, 0], borders[rows, 1], borders[rows, 2] = other, contacts[contact, 2], row
                    first[one], last[one] = rows, rows if row < 0 else last[one]
                    rows += 1
            one, other = other, one


@njit(cache=True, nogil=True)
def _best_neighbour(
    sliver: int, aspect: NDArray, first: NDArray, borders: NDArray, parent: NDArray, shared: NDArray
) -> int:
    """Return the neighbour that a sliver should join, or 0 for an island.

    `shared` is scratch space, all zero before and after.
    """
    row, perimeter = first[sliver], 0
    while row >= 0:
        other = borders[row, 0] = _root(parent, borders[row, 0])
        if other != sliver:
            shared[other] += borders[row, 1]
            perimeter += borders[row, 1]
        row = borders[row, 2]
    row, best, best_score = first[sliver], 0, -np.inf
    while row >= 0:
        other = borders[row, 0]
        if shared[other]:
            rotation = aspect[sliver] * aspect[other].conjugate()
            cosine = rotation.real / (np.sqrt(rotation.real**2 + rotation.imag**2) + 1e-9)
            score = cosine + _BORDER_WEIGHT * shared[other] / perimeter
            shared[other] = 0
            if score > best_score:
                best, best_score = other, score
        row = borders[row, 2]
    return best


@njit(cache=True, nogil=True)
def _merge_slivers(
    smallest_cells: int,
    cells: NDArray,
    aspect: NDArray,
    first: NDArray,
    last: NDArray,
    borders: NDArray,
    parent: NDArray,
    shared: NDArray,
) -> None:
    """Set each sliver's `parent` to the unit that it joins, in rounds of doubling size."""
    limit = 1
    while limit < smallest_cells:
        limit = min(2 * limit, smallest_cells)
        for sliver in range(1, parent.size):
            if parent[sliver] != sliver or cells[sliver] >= limit:
                continue
            best = _best_neighbour(sliver, aspect, first, borders, parent, shared)
            if best:
                parent[sliver] = best
                cells[best] += cells[sliver]
                aspect[best] += aspect[sliver]
                if cells[best] < smallest_cells:
                    borders[last[best], 2], last[best] = first[sliver], last[sliver]
    for piece in range(parent.size):
        parent[piece] = _root(parent, parent[piece])


@njit(cache=True, nogil=True)
def _find_centres(
    starts: NDArray,
    unit: NDArray,
    width: int,
    cells: NDArray,
    sums: NDArray,
    nearest: NDArray,
    centre: NDArray,
) -> None:
    """Fill `cells` with each unit's size, and `centre` with its cell that is nearest its centroid."""
    for run in range(unit.size):
        length, row = starts[run + 1] - starts[run], starts[run] // width
        cells[unit[run]] += length
        sums[unit[run], 0] += length * row
        sums[unit[run], 1] += length * (starts[run] - row * width + (length - 1) / 2)
    for run in range(unit.size):
        number, row = unit[run], starts[run] // width
        wanted = row * width + sums[number, 1] / cells[number]
        cell = min(max(int(wanted + 0.5), starts[run]), starts[run + 1] - 1)
        distance = (cell - wanted) ** 2 + (row - sums[number, 0] / cells[number]) ** 2
        if distance < nearest[number]:
            nearest[number], centre[number] = distance, cell
