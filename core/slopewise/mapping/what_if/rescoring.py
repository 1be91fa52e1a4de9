"""Scoring only the units that a scenario changes; every other keeps the very score that it had."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Values
from slopewise.mapping.what_if.changes import changed_mask
from slopewise.mapping.what_if.evidence import TrainingDomain
from slopewise.mapping.zones.rule import Codes
from slopewise.units.base import MappedUnits
from slopewise.units.cells import COMPLETE, CellUnits
from slopewise.units.regions import RegionUnits

ScoreFunction = Callable[[Values], Values]
# Rows of the grid, their new scores (NaN where the old one stays) and the state of each cell.
RescoredStrips = Iterator[tuple[slice, Values, Codes]]

UNCHANGED, CHANGED, OUT_OF_RANGE, NO_ANSWER = range(4)

_STRIP_CELLS = 1 << 18  # a second of the slowest model, so that progress shows
_CHECKED_UNITS = 2000  # on which the fold models are asked too


@dataclass
class Rescorer:
    """Scores changed units, and keeps account of the ground on which it went past what training knew."""

    domain: TrainingDomain
    score: ScoreFunction
    out_of_range_m2: Counter[str] = field(default_factory=Counter)  # by factor
    _checked: list[tuple[Values, Values, NDArray[np.float64]]] = field(default_factory=list)

    def rescore(self, before: MappedUnits, after: MappedUnits) -> RescoredStrips:
        if isinstance(before, RegionUnits) and isinstance(after, RegionUnits):
            return self._of_regions(before, after)
        assert isinstance(before, CellUnits) and isinstance(after, CellUnits)
        return self._of_cells(before, after)

    def mean_changes(self, models: Sequence[ScoreFunction]) -> tuple[float, ...]:
        """By each model, the mean change of score over an even sample of the ground that was scored again."""
        if not self._checked:
            return ()
        before, after, area = map(np.concatenate, zip(*self._checked, strict=True))
        step = slice(None, None, -(-len(area) // (5 * _CHECKED_UNITS)))
        before, after, area = before[step], after[step], area[step]
        return tuple(float(np.average(score(after) - score(before), weights=area)) for score in models)

    def _of_regions(self, before: RegionUnits, after: RegionUnits) -> RescoredStrips:
        changed = changed_mask(before.table, after.table)
        ids = np.flatnonzero(changed.any(axis=1) & before.complete)
        scores = np.full(len(before.table) + 1, np.nan, np.float32)
        states = np.zeros(len(scores), np.uint8)
        columns = np.flatnonzero(changed.any(axis=0)).tolist()
        scores[ids + 1], states[ids + 1] = self._judge(
            before.table[ids], after.table[ids], columns, before.area_m2[ids]
        )
        for rows, strip in before.labels.strips():
            labels = np.fmax(strip, 0).astype(np.intp)
            yield rows, scores.take(labels), states.take(labels)

    def _of_cells(self, before: CellUnits, after: CellUnits) -> RescoredStrips:
        old, new = list(before.layers.values()), list(after.layers.values())
        columns = [column for column, layer in enumerate(old) if layer.path != new[column].path]
        for rows in before.grid.strips(_STRIP_CELLS):
            pairs = {column: (old[column].read(rows), new[column].read(rows)) for column in columns}
            changed = before.states.read(rows) >= COMPLETE
            changed &= np.any([changed_mask(*pair) for pair in pairs.values()], axis=0)
            scores, states = np.full(changed.shape, np.nan, np.float32), np.zeros(changed.shape, np.uint8)
            if count := np.count_nonzero(changed):
                was = np.stack([layer.read(rows)[changed] for layer in old])
                now = was.copy()
                for column, (_, values) in pairs.items():
                    now[column] = values[changed]
                area_m2 = np.full(count, before.grid.cell_m**2)
                scores[changed], states[changed] = self._judge(was.T, now.T, columns, area_m2)
            yield rows, scores, states

    def _judge(
        self, before: Values, after: Values, columns: list[int], area_m2: NDArray[np.float64]
    ) -> tuple[Values, Codes]:
        states = np.full(len(after), CHANGED, np.uint8)
        withheld = np.zeros(len(after), bool)
        for column in columns:
            withheld |= self.domain.enters_rare_class(column, before[:, column], after[:, column])
        states[withheld] = NO_ANSWER
        for column in columns:
            beyond = self.domain.leaves_range(column, before[:, column], after[:, column]) & ~withheld
            if beyond.any():
                states[beyond] = OUT_OF_RANGE
                self.out_of_range_m2[self.domain.factors[column].name] += round(area_m2[beyond].sum())
        answered = np.flatnonzero(~withheld)
        if not len(answered):
            return np.full(len(after), np.nan, np.float32), states
        step = -(-len(answered) // _CHECKED_UNITS)
        checked = answered[::step]
        self._checked.append((before[checked], after[checked], area_m2[checked] * step))
        return np.where(withheld, np.float32("nan"), self.score(after)), states
