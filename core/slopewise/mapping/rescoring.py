"""Scoring the ground that a scenario changes, with a model that learnt on cells or on units.

Whichever it learnt on, a unit that is partly changed moves part of the way that the whole unit would.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock

import numpy as np
import pandas as pd
from cachetools import LRUCache, cachedmethod
from numpy.typing import NDArray

from slopewise.arrays import Floats, Ids, Mask, Numbers, Values
from slopewise.geodata.layer import Layer
from slopewise.mapping.cell_sample import PickedCells, UnitSample
from slopewise.mapping.training_domain import TrainingDomain
from slopewise.mapping.what_if import (
    CHANGED,
    NO_ANSWER,
    OUT_OF_RANGE,
    CellMask,
    LayerEdit,
    TodayMap,
    apply_edits,
    changed_mask,
    copy_rows,
    edited_rows,
    spanning_rows,
)
from slopewise.mapping.zones.cut_scores import Codes
from slopewise.progress import ProgressEvent, Reporter, silent
from slopewise.terrain.threads import map_strips
from slopewise.units.cells import CellUnits
from slopewise.units.regions import RegionUnits
from slopewise.units.unit_scores import odds, score_from_odds
from slopewise.units.zonal import summarize_cells

ScoreFunction = Callable[[Values], Values]

_BLOCK_CELLS = 1 << 15  # scored at once by one thread
_KEPT_VALUE_BYTES = 256 << 20
_FOLD_ROWS = 10_000  # of the changed ground, for the fold models to score too


@dataclass(frozen=True)
class ChangedRows:
    """An even sample of the changed ground: a model's inputs before and after, and the cells that each stands for."""

    before: Values
    after: Values
    cells: Floats

    def mean_change(self, score: ScoreFunction) -> float:
        """Return a model's mean change of score on the changed ground."""
        return float(np.average(score(self.after) - score(self.before), weights=self.cells))


@dataclass(frozen=True)
class Rescoring:
    """What a scenario does to the scores.

    `changed` are the cells that were given new values and an answer, and `mean_change` is the model's mean change of
    score on them. `withheld` cells enter a class with too few training samples, and keep their old values. `beyond`
    has, by factor, the cells that leave its training range. `scores` holds the new scores, and NaN where today's
    stay: by unit number on a map of units, and else in the rows of `changed`. `sampled_cells` is the number of cells
    from which each unit's change was estimated, or None if all were scored.
    """

    changed: CellMask
    withheld: CellMask
    beyond: dict[str, CellMask]
    scores: Values
    mean_change: float = 0.0
    sample: ChangedRows | None = None
    sampled_cells: int | None = None

    def rows(self, today: TodayMap) -> slice:
        """Return the rows of the grid in which a score or a state may differ from today's."""
        shown = self.changed.rows if today.numbers is None else today.rows_of(np.isfinite(self.scores))
        return spanning_rows([shown, self.withheld.rows])

    def paint_scores(self, today: TodayMap, rows: slice) -> Values:
        """Return the new scores in some rows, with NaN where today's stay."""
        if today.numbers is None:
            return copy_rows(self.scores, self.changed.rows, rows, np.nan)
        return self.scores.take(today.numbers[rows])

    def paint_states(self, today: TodayMap, rows: slice) -> Codes:
        """Return the state of each cell in some rows."""
        states = np.isfinite(self.paint_scores(today, rows)) * np.uint8(CHANGED)
        states[self.beyond_any(rows)] = OUT_OF_RANGE
        states[self.withheld.read(rows)] = NO_ANSWER
        return states

    def beyond_any(self, rows: slice) -> Mask:
        """Return the cells of some rows that leave the training range of any factor."""
        beyond = np.zeros((rows.stop - rows.start, self.changed.inside.shape[1]), bool)
        for cells in self.beyond.values():
            beyond |= cells.read(rows)
        return beyond


@dataclass(eq=False)
class Rescorer(ABC):
    """A scorer of scenarios on one map. It keeps what stays the same from one scenario to the next."""

    today: TodayMap
    domain: TrainingDomain
    score: ScoreFunction

    def rescore(self, edits: Sequence[LayerEdit], report: Reporter = silent) -> Rescoring:
        """Score the ground that the edits change."""
        rescoring = self._rescore(edits, None, report)
        if self.today.numbers is None:
            return rescoring
        return replace(rescoring, scores=self._keep_between_none_and_whole(edits, rescoring.scores))

    def warm_up(self) -> None:
        """Do ahead of time what would make the first scenario slower than the rest."""
        self.score(self.domain.lowest[None])
        if self.today.numbers is not None:
            self.today.rows_of(np.isfinite(self.today.unit_scores) & (self.today.unit_cells > 0))

    @abstractmethod
    def read(self, factor: str, rows: slice) -> Values:
        """Read a factor's values of today in some rows of the grid."""

    @abstractmethod
    def _rescore(self, edits: Sequence[LayerEdit], within: CellMask | None, report: Reporter) -> Rescoring:
        """Score the ground that the edits change, or only that `within` some whole units."""

    def _keep_between_none_and_whole(self, edits: Sequence[LayerEdit], scores: Values) -> Values:
        """Keep the score of a unit that an area cuts between those with none of it, and all of it, in the area.

        Most cells of a unit move the same way, and the score then lies between these anyway. But a flexible model
        can move a few the other way, and the outline may happen to hold just those.
        """
        today = self.today
        areas = {edit.area for edit in edits if edit.area and edit.origin != "measured"}
        inside = {area: today.count_by_unit(area) for area in areas}
        times_cut = sum((cells > 0) & (cells < today.unit_cells) for cells in inside.values())
        cut = (times_cut == 1) & np.isfinite(scores)  # two outlines may rightly pull a unit both ways
        if not cut.any():
            return scores
        limits = []
        for least_cells in today.unit_cells, 1:
            whole = {area: today.cells_of(cut & (cells >= least_cells)) for area, cells in inside.items()}
            redrawn = [
                replace(edit, area=whole.get(edit.area, edit.area)) if edit.area else edit for edit in edits
            ]
            limit = self._rescore(redrawn, today.cells_of(cut), silent).scores
            limits.append(np.where(np.isnan(limit), today.unit_scores, limit))
        return np.where(cut, scores.clip(np.minimum(*limits), np.maximum(*limits)), scores)

    def _compare(
        self, edits: Sequence[LayerEdit], within: CellMask | None, *, checks_range: bool
    ) -> tuple[CellMask, CellMask, dict[str, CellMask]]:
        """Return the cells that change, those that are withheld and, by factor, those that leave its range."""
        rows = edited_rows(edits, self.today.grid)
        if within:
            start = max(rows.start, within.rows.start)
            rows = slice(start, max(start, min(rows.stop, within.rows.stop)))
        changed, withheld = np.zeros((2, rows.stop - rows.start, self.today.grid.width), bool)
        beyond = {}
        for name in dict.fromkeys(edit.factor for edit in edits) if len(changed) else ():
            before = self.read(name, rows)
            after = apply_edits(edits, name, rows, before)
            changed |= changed_mask(before, after)
            if (column := self._columns.get(name)) is None:
                continue
            if name in self.domain.class_support:
                withheld |= self.domain.enters_rare_class(column, before, after)
            elif checks_range:
                beyond[name] = self.domain.leaves_range(column, before, after)
        changed &= self.today.scored[rows] & within.read(rows) if within else self.today.scored[rows]
        withheld &= changed
        changed &= ~withheld
        leaving = {name: CellMask.trimmed(cells & changed, rows.start) for name, cells in beyond.items()}
        return (
            CellMask.trimmed(changed, rows.start),
            CellMask.trimmed(withheld, rows.start),
            {name: cells for name, cells in leaving.items() if not cells.is_empty},
        )

    def _unchanged(self, changed: CellMask, withheld: CellMask) -> Rescoring:
        """Return the result of edits that change no score."""
        shape = changed.inside.shape if self.today.numbers is None else self.today.unit_count + 1
        return Rescoring(changed, withheld, {}, np.full(shape, np.nan, np.float32))

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {factor.name: column for column, factor in enumerate(self.domain.factors)}


@dataclass(eq=False)
class CellRescorer(Rescorer):
    """The rescorer for a model that learnt on cells. A unit's new odds are the mean of its cells' new odds."""

    cells: CellUnits
    _kept: LRUCache[bytes, Values] = field(
        default_factory=lambda: LRUCache(_KEPT_VALUE_BYTES, lambda values: values.nbytes), init=False
    )
    _lock: Lock = field(default_factory=Lock, init=False)

    def warm_up(self) -> None:
        """Also read the values of the cells that a change everywhere will score, if they can all be kept."""
        super().warm_up()
        everywhere = CellMask.trimmed(self.today.scored)
        cells = everywhere.rows.start * self.today.grid.width + self._pick(everywhere).cells
        if 4 * len(self._columns) * len(cells) < _KEPT_VALUE_BYTES:
            for block in _blocks(len(cells)):
                self._values(cells[block])

    def read(self, factor: str, rows: slice) -> Values:
        return self.cells.layers[factor].read(rows)

    def _rescore(self, edits: Sequence[LayerEdit], within: CellMask | None, report: Reporter) -> Rescoring:
        today = self.today
        changed, withheld, beyond = self._compare(edits, within, checks_range=within is None)
        if changed.is_empty:
            return self._unchanged(changed, withheld)
        assert today.cell_scores is not None
        picked = self._pick(changed)
        first = changed.rows.start * today.grid.width
        new, rows = self._score_cells(edits, first + picked.cells, picked.weights, report)
        old = today.cell_scores[changed.rows].take(picked.cells)
        mean_change = float(np.average(new - old, weights=picked.weights))
        if not isinstance(picked, UnitSample):
            scores = np.full(changed.inside.shape, np.nan, np.float32)
            scores[changed.inside] = new
            return Rescoring(changed, withheld, beyond, scores, mean_change, rows)
        added = picked.total_change(odds(old), odds(new)) / np.maximum(today.unit_cells, 1)
        scores = score_from_odds(np.maximum(odds(today.unit_scores) + added, 0))
        return Rescoring(changed, withheld, beyond, scores, mean_change, rows, picked.cells_per_unit)

    def _pick(self, changed: CellMask) -> PickedCells:
        """Choose which of the changed cells to score."""
        if self.today.numbers is not None:
            return UnitSample.draw(self.today, changed, self._odds[changed.rows])
        cells = np.flatnonzero(changed.inside)
        return PickedCells(cells, np.ones(len(cells), np.float32))

    def _score_cells(
        self, edits: Sequence[LayerEdit], cells: Ids, weights: Floats, report: Reporter
    ) -> tuple[Values, ChangedRows]:
        """Score cells with their edited values, on every core. Return the scores, and a sample of the inputs."""
        width, step = self.today.grid.width, -(-len(cells) // _FOLD_ROWS)

        def score_block(block: slice) -> tuple[Values, Values, Values, Floats]:
            before = self._values(cells[block])
            after, rows = before.copy(), self._rows_of(cells[block])
            for name in {edit.factor for edit in edits}:
                edited = apply_edits(edits, name, rows, self.read(name, rows))
                after[self._columns[name]] = edited.take(cells[block] - rows.start * width)
            kept = (np.array(one[..., ::step].T) for one in (before, after, weights[block]))
            return self.score(after.T), next(kept), next(kept), next(kept)

        parts = []
        for block, part in map_strips(score_block, _blocks(len(cells))):
            report(ProgressEvent("Scoring what changed", block.stop / len(cells)))
            parts.append(part)
        scores, *sample = map(np.concatenate, zip(*parts, strict=True))
        return scores, ChangedRows(*sample)

    @cachedmethod(
        lambda self: self._kept, key=lambda self, cells: cells.tobytes(), lock=lambda self: self._lock
    )
    def _values(self, cells: Ids) -> Values:
        """Read today's values of some cells, with a row for each factor. A slider asks for the same cells again."""
        rows = self._rows_of(cells)
        places = cells - rows.start * self.today.grid.width
        return np.stack([layer.read(rows).take(places) for layer in self.cells.layers.values()])

    def _rows_of(self, cells: Ids) -> slice:
        first, last = (cells[[0, -1]] // self.today.grid.width).tolist()
        return slice(first, last + 1)

    @cached_property
    def _odds(self) -> Values:
        assert self.today.cell_scores is not None
        return odds(self.today.cell_scores).astype(np.float32)


def _blocks(count: int) -> Iterator[slice]:
    """Yield an even number of equal blocks, so that the cores finish together."""
    length = -(-count // (2 * -(-count // (2 * _BLOCK_CELLS))))
    return (slice(start, min(start + length, count)) for start in range(0, count, length))


@dataclass(eq=False)
class UnitRescorer(Rescorer):
    """The rescorer for a model that learnt on the units' own columns.

    Summarising a partly changed unit again would mislead the model: the step at the outline inflates the spread, and
    the commonest class hides a small clearing. So each changed cell instead moves its unit by its share of the
    difference that the same change would make to the whole unit.
    """

    units: RegionUnits
    layers: Mapping[str, Layer]  # a column of a polygon file has none

    def read(self, factor: str, rows: slice) -> Values:
        if factor in self.layers:
            return self.layers[factor].read(rows)
        by_number = np.append(np.float32(np.nan), self.units.table[:, self._columns[factor]])
        return by_number.take(self.today.unit_numbers(rows))

    def _rescore(self, edits: Sequence[LayerEdit], within: CellMask | None, report: Reporter) -> Rescoring:
        today = self.today
        changed, withheld, _ = self._compare(edits, within, checks_range=False)
        if changed.is_empty:
            return self._unchanged(changed, withheld)
        touched = today.count_by_unit(changed) > 0
        whole = today.cells_of(touched)
        part, before, after = self._parts(edits, whole, withheld)
        report(ProgressEvent("Scoring what changed", 0.5))
        cells = np.bincount(part)
        units = np.empty(len(cells), np.intp)
        units[part] = today.unit_numbers(whole.rows)[whole.inside]
        moving, change = changed_mask(before, after).any(axis=1), np.zeros(len(cells))
        if not moving.any():
            return self._unchanged(changed, withheld)
        change[moving] = self.score(after[moving]) - self.score(before[moving])
        moved = np.bincount(units, cells * change, len(touched)) / np.maximum(today.unit_cells, 1)
        scores = np.where(touched, (today.unit_scores + moved).clip(0, 1), np.nan).astype(np.float32)
        beyond = {}
        for name, column in self._columns.items():
            if (leaves := self.domain.leaves_range(column, before[:, column], after[:, column])).any():
                inside = np.zeros_like(whole.inside)
                inside[whole.inside] = leaves[part]
                beyond[name] = CellMask.trimmed(inside & changed.read(whole.rows), whole.rows.start)
        kept = np.flatnonzero(moving)[:: -(-np.count_nonzero(moving) // _FOLD_ROWS)]
        mean_change = float(np.average(change[moving], weights=cells[moving]))
        sample = ChangedRows(before[kept], after[kept], cells[kept].astype(np.float64))
        return Rescoring(changed, withheld, beyond, scores, mean_change, sample)

    def _parts(
        self, edits: Sequence[LayerEdit], whole: CellMask, withheld: CellMask
    ) -> tuple[Ids, Values, Values]:
        """Split whole units into parts whose cells change alike.

        Return each cell's part and, for each part, the unit's row before and after as if all of it changed so.
        """
        rows, inside = whole.rows, whole.inside
        numbers, answered = self.today.unit_numbers(rows)[inside], ~withheld.read(rows)[inside]
        classes, reached = {}, {}
        for name in dict.fromkeys(edit.factor for edit in edits):
            before = values = self.read(name, rows)
            for index, edit in enumerate(edits):
                if edit.factor == name:
                    old, values = values, edit.apply(rows, values)
                    if name not in self.domain.class_support:
                        reached[index] = answered & _reach(edit, rows, old, values)[inside]
            if name in self.domain.class_support:
                moves = answered & changed_mask(before, values)[inside]
                classes[name] = [
                    np.where(moves, one[inside], -1).astype(np.int32) for one in (before, values)
                ]
        part, first = _group(
            [numbers, *reached.values(), *(one + 1 for two in classes.values() for one in two)]
        )

        before = self.units.table[numbers[first] - 1]
        after = before.copy()
        for name, (was, now) in classes.items():
            moves, column = was[first] >= 0, self._columns[name]
            before[moves, column], after[moves, column] = was[first][moves], now[first][moves]
        pattern, example = _group([np.zeros(len(first), bool), *(cells[first] for cells in reached.values())])
        for number, cell in enumerate(first[example]):
            made = [edits[index] for index, cells in reached.items() if cells[cell]]
            for column, summary in self._summarize_whole(made, whole, numbers).items():
                after[pattern == number, column] = summary[numbers[first][pattern == number] - 1]
        return part, before, after

    def _summarize_whole(
        self, edits: Sequence[LayerEdit], whole: CellMask, numbers: NDArray[np.int32]
    ) -> dict[int, Values]:
        """Return, by column, the units' new values if the edits were made on all of each unit."""
        summaries, count = {}, self.today.unit_count
        everywhere = [edit if edit.origin == "measured" else replace(edit, area=None) for edit in edits]
        for name in dict.fromkeys(edit.factor for edit in edits):
            values = self.read(name, whole.rows)
            before, after = (
                values[whole.inside],
                apply_edits(everywhere, name, whole.rows, values)[whole.inside],
            )
            if name in self._columns and self.domain.factors[self._columns[name]].scale == "circular":
                summaries[self._columns[name]] = summarize_cells(numbers, after, "circular", count)[:, 0]
                continue
            if any(edit.factor == name and edit.origin == "file" for edit in edits):
                # The rest of the unit is taken to change as the part that the file changes does.
                before, after = (np.where(before != after, one, np.nan) for one in (before, after))
            old, new = (summarize_cells(numbers, one, "continuous", count) for one in (before, after))
            means, spreads = np.nan_to_num(new - old).T
            for title, difference, lowest in (name, means, -np.inf), (f"{name}_spread", spreads, 0):
                if (column := self._columns.get(title)) is not None:
                    summaries[column] = np.maximum(self.units.table[:, column] + difference, lowest)
        return summaries


def _reach(edit: LayerEdit, rows: slice, before: Values, after: Values) -> Mask:
    """Return the cells that count as changed by an edit. Measured values make no step, so they change whole units."""
    if edit.origin == "file":
        return changed_mask(before, after)
    return edit.area.read(rows) if edit.area and edit.origin == "rule" else np.ones(before.shape, bool)


def _group(columns: Sequence[Numbers]) -> tuple[Ids, Ids]:
    """Group the equal rows of columns of counting numbers. Return each row's group, and one row of each group.

    >>> _group([np.array([5, 5, 7, 5]), np.array([True, False, True, True])])[0]
    array([0, 1, 2, 0])
    """
    group = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        if column.min() < column.max():
            group = pd.factorize(group * (int(column.max()) + 1) + column)[0]
    member = np.empty(group.max() + 1, np.int64)
    member[group] = np.arange(len(group))
    return group, member
