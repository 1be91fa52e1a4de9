"""Choosing which changed cells a scenario scores: all of them or, for a wide change on units, a sample."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from slopewise.arrays import Floats, Ids, Values
from slopewise.mapping.what_if import (
    CellMask,
    TodayMap,
)

# On a map of units, a change to more cells than this is estimated from about this many of them.
MAX_SCORED_CELLS = 200_000
_MIN_CELLS_PER_UNIT = 2


@dataclass(frozen=True)
class PickedCells:
    """The cells that are scored, counted from the start of the changed rows, and how many each stands for."""

    cells: Ids
    weights: Floats


@dataclass(frozen=True)
class UnitSample(PickedCells):
    """The cells that are scored on a map of units: all that change or, if those are too many, some of each unit's.

    The sample is systematic, and a cell's chance rises with its odds, since a few dangerous cells can carry most of
    a unit's odds. It depends only on which cells change, so a slider moves the estimate smoothly.
    """

    numbers: NDArray[np.int32]
    changed_odds: Floats  # by unit: the sum of today's odds over all its changed cells, or NaN if it has none
    cells_per_unit: int | None

    @classmethod
    def draw(cls, today: TodayMap, changed: CellMask, cell_odds: Values) -> "UnitSample":
        arrays = today.unit_numbers(changed.rows).ravel(), changed.inside.ravel(), cell_odds.ravel()
        counts, totals = np.zeros(today.unit_count + 1, np.int64), np.zeros(today.unit_count + 1)
        _sum_by_unit(*arrays, counts, totals)
        quota = _largest_quota(counts)
        # A cell's size is its odds plus the unit's mean odds, so that a safe cell that turns dangerous is seen too.
        floors = totals / np.maximum(counts, 1) + 1e-6
        steps = np.where(counts > quota, (totals + floors * counts) / quota, 0)
        room = int(np.minimum(counts, quota + 1).sum())
        cells, weights = _draw_systematically(*arrays, floors, steps, room)
        totals[counts == 0] = np.nan
        return cls(cells, weights, arrays[0].take(cells), totals, quota if steps.any() else None)

    def total_change(self, before: Floats, after: Floats) -> Floats:
        """Estimate the change in the sum of each unit's odds from the sample's odds, with the ratio estimator."""
        change, seen = (
            np.bincount(self.numbers, self.weights * values, len(self.changed_odds))
            for values in (after - before, before)
        )
        return change * (self.changed_odds + 1e-9) / (seen + 1e-9)


def _largest_quota(counts: Ids) -> int:
    """Return the most cells that may be taken from each unit, for the total to stay within `MAX_SCORED_CELLS`."""
    units_with_more = len(counts) - np.bincount(counts).cumsum()
    fitting = np.searchsorted(units_with_more.cumsum(), MAX_SCORED_CELLS, side="right")
    return max(int(fitting), _MIN_CELLS_PER_UNIT)


@njit(cache=True, nogil=True)
def _sum_by_unit(
    numbers: NDArray, changed: NDArray, values: NDArray, counts: NDArray, totals: NDArray
) -> None:
    for cell in range(numbers.size):
        if changed[cell]:
            counts[numbers[cell]] += 1
            totals[numbers[cell]] += values[cell]


@njit(cache=True, nogil=True)
def _draw_systematically(
    numbers: NDArray, changed: NDArray, values: NDArray, floors: NDArray, steps: NDArray, room: int
) -> tuple[NDArray, NDArray]:
    """Take a cell whenever its unit's running sum of sizes passes another step. A step of 0 takes every cell."""
    cells, weights, to_go, count = np.empty(room, np.int64), np.empty(room), steps / 2, 0
    for cell in range(numbers.size):
        if changed[cell]:
            unit, weight = numbers[cell], 1.0
            if steps[unit] > 0:
                size = values[cell] + floors[unit]
                to_go[unit] -= size
                if to_go[unit] > 0:
                    continue
                passed = steps[unit] * (1 + int(-to_go[unit] / steps[unit]))
                to_go[unit] += passed
                weight = passed / size
            cells[count], weights[count] = cell, weight
            count += 1
    return cells[:count], weights[:count]
