"""What-if maps: today's map in memory, edits to the factors' values, and the zones of the changed scores.

A scenario is worked only in the rows of the grid that it changes, and all other ground keeps exactly the score and
the zone that it had. No edit makes or fills a gap. `slopewise.mapping.rescoring` scores the changed ground.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Ids, Mask, Values
from slopewise.geodata.grid import Grid
from slopewise.mapping.zones.cut_scores import Codes, RawZones, ZoneRule, zone_codes
from slopewise.mapping.zones.definitions import LANDSLIDE

Bounds = tuple[float, float, float, float]  # west, south, east and north

UNCHANGED, CHANGED, OUT_OF_RANGE, NO_ANSWER = range(4)  # the states of a cell
MOVED_UP, MOVED_DOWN = 1, 2


@dataclass(frozen=True, eq=False)
class CellMask:
    """Some cells of a grid. `inside` covers only `rows`, since most areas are a small part of the map."""

    rows: slice
    inside: Mask

    @classmethod
    def trimmed(cls, inside: Mask, top: int = 0) -> "CellMask":
        """Keep those rows of a mask that hold a cell. The mask starts at the grid's row `top`."""
        held = np.flatnonzero(inside.any(axis=1))
        start, stop = (int(held[0]), int(held[-1]) + 1) if len(held) else (0, 0)
        return cls(slice(top + start, top + stop), inside[start:stop].copy())

    @property
    def is_empty(self) -> bool:
        return not len(self.inside)

    def read(self, rows: slice) -> Mask:
        """Return the mask in any rows of the grid."""
        return copy_rows(self.inside, self.rows, rows, False)

    def bounds(self, grid: Grid) -> Bounds:
        """Return the extent of the cells, of which there must be some."""
        _, south, _, north = grid.subgrid(self.rows).bounds
        first, last = np.flatnonzero(self.inside.any(axis=0))[[0, -1]].tolist()
        return grid.west + first * grid.cell_m, south, grid.west + (last + 1) * grid.cell_m, north


def copy_rows(values: NDArray[Any], rows: slice, wanted: slice, fill: float) -> NDArray[Any]:
    """Return the `wanted` rows of a grid of which `values` holds only `rows`, with `fill` in the others.

    >>> copy_rows(np.array([[7], [8]]), slice(1, 3), slice(2, 4), 0).tolist()
    [[8], [0]]
    """
    if rows == wanted:
        return values
    copied = np.full((wanted.stop - wanted.start, values.shape[1]), fill, values.dtype)
    start, stop = max(rows.start, wanted.start), min(rows.stop, wanted.stop)
    if start < stop:
        copied[start - wanted.start : stop - wanted.start] = values[start - rows.start : stop - rows.start]
    return copied


def spanning_rows(windows: Iterable[slice]) -> slice:
    """Return the shortest run of rows that holds all the given ones."""
    filled = [rows for rows in windows if rows.start < rows.stop] or [slice(0, 0)]
    return slice(min(rows.start for rows in filled), max(rows.stop for rows in filled))


@dataclass(frozen=True, eq=False)
class TodayMap:
    """A run's map as it is shown, held in memory so that no scenario reads it again.

    `cell_scores` is None for a run that learnt on units. `numbers` has each cell's unit, or 0 for none, and is None
    if cells are shown. Arrays by unit are indexed by that number.
    """

    grid: Grid
    scores: Values
    zones: Codes
    cell_scores: Values | None
    numbers: NDArray[np.int32] | None
    unit_count: int = 0

    @cached_property
    def scored(self) -> Mask:
        """The cells that have a score of their own, or else count towards their unit's."""
        scored = np.isfinite(self.scores)
        return scored if self.cell_scores is None else scored & np.isfinite(self.cell_scores)

    @cached_property
    def unit_scores(self) -> Values:
        """Each unit's score, or NaN if it has none."""
        scores = np.full(self.unit_count + 1, np.nan, np.float32)
        scores[self.unit_numbers()[self.scored]] = self.scores[self.scored]
        return scores

    @cached_property
    def unit_cells(self) -> Ids:
        """The number of scored cells in each unit."""
        return self.count_by_unit(CellMask(slice(0, self.grid.height), self.scored))

    def unit_numbers(self, rows: slice = slice(None)) -> NDArray[np.int32]:
        """Return the unit of each cell in some rows of a map of units."""
        assert self.numbers is not None
        return self.numbers[rows]

    def count_by_unit(self, cells: CellMask) -> Ids:
        """Count the scored cells of a mask in each unit."""
        numbers = self.unit_numbers(cells.rows)[cells.inside & self.scored[cells.rows]]
        return np.bincount(numbers, minlength=self.unit_count + 1)

    def rows_of(self, units: Mask) -> slice:
        """Return the rows of the grid that the given units lie in."""
        top, bottom = self._unit_rows[:, units]
        return slice(int(top.min()), int(bottom.max())) if len(top) else slice(0, 0)

    def cells_of(self, units: Mask) -> CellMask:
        """Return the cells of the given units."""
        rows = self.rows_of(units)
        return CellMask(rows, units.take(self.unit_numbers(rows)))

    @cached_property
    def _unit_rows(self) -> Ids:
        """The first row of each unit, and the row after its last."""
        spans, numbers = np.zeros((2, self.unit_count + 1), np.int64), self.unit_numbers()
        for row in range(self.grid.height):
            spans[0, numbers[-row - 1]], spans[1, numbers[row]] = self.grid.height - row - 1, row + 1
        return spans


@dataclass(frozen=True)
class LayerEdit:
    """A change to one factor's values, which is made only in `area` if it has one.

    `new_values` is given some rows of the grid and their values. They come from a "rule", which could be followed
    in the rest of a unit too; from a "file", which changes only what it covers; or are "measured" again on new
    roads or heights, and then `area` only says where they differ.
    """

    factor: str
    new_values: Callable[[slice, Values], Values]
    area: CellMask | None = None
    origin: Literal["rule", "file", "measured"] = "rule"

    def apply(self, rows: slice, values: Values) -> Values:
        """Return the values of some rows with the change made."""
        new = self.new_values(rows, values)
        return np.where(self.area.read(rows), new, values) if self.area else new


def apply_edits(edits: Sequence[LayerEdit], factor: str, rows: slice, values: Values) -> Values:
    """Return a factor's values in some rows after those of the edits that are to it, made in order."""
    for edit in edits:
        if edit.factor == factor:
            values = edit.apply(rows, values)
    return values


def edited_rows(edits: Sequence[LayerEdit], grid: Grid) -> slice:
    """Return the rows of the grid in which the edits may change a value."""
    return spanning_rows(edit.area.rows if edit.area else slice(0, grid.height) for edit in edits)


def scale_by_percent(values: Values, percent: float) -> Values:
    """Raise or lower values by a percentage.

    >>> scale_by_percent(np.float32([100, np.nan]), 50)
    array([150.,  nan], dtype=float32)
    """
    return values * np.float32(1 + percent / 100)


def reclassify_values(values: Values, classes: Sequence[int], to: int) -> Values:
    """Give the class `to` to every value that is one of `classes`."""
    return np.where(np.isin(values, np.array(classes, np.float32)), np.float32(to), values)


def replace_values(values: Values, new: Values) -> Values:
    """Take the new values wherever both the old and the new have one.

    >>> replace_values(np.float32([1, 2, np.nan]), np.float32([5, np.nan, 7]))
    array([ 5.,  2., nan], dtype=float32)
    """
    return np.where(np.isnan(new) | np.isnan(values), values, new)


def changed_mask(before: Values, after: Values) -> Mask:
    """Return where a value changed. A missing value that is still missing has not changed."""
    return (before != after) & ~(np.isnan(before) & np.isnan(after))


def zone_changed_rows(today: TodayMap, rule: ZoneRule, rows: slice, new_scores: Values) -> Codes:
    """Return the zones of some rows under a scenario. `new_scores` is NaN where today's score stays.

    The rule is that of today's map, so that only the scenario moves a zone. A cell moves only the way that its own
    score did. Merging patches alone would show some ground as safer after more rain, because a patch that had grown
    over it no longer needs to.
    """
    zones, scores = today.zones[rows], today.scores[rows]
    if rule.merges_patches and len(zones):
        # A patch that reaches further than this beyond the rows is large enough, whatever lies there.
        margin = 4 * rule.min_cells
        around = slice(max(rows.start - margin, 0), min(rows.stop + margin, today.grid.height))
        merged = replace_values(today.scores[around], copy_rows(new_scores, rows, around, np.nan))
        raw = RawZones.from_array(merged, rule)
        after = raw.apply_masks(raw.merge_small_patches(rule), rule, [(slice(None), today.zones[around])])
        after = after[rows.start - around.start : rows.stop - around.start]
    else:
        after = zone_codes(new_scores, rule.breaks)
    follows = ((after > zones) & (new_scores > scores)) | ((after < zones) & (new_scores < scores))
    return np.where(follows & (zones < LANDSLIDE.code), after, zones)
