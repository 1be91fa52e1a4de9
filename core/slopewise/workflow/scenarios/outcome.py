"""A scenario's new scores and zones in memory, and the figures that are counted from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from slopewise.arrays import Ids, Numbers, Values
from slopewise.mapping.exposure.counting import Asset
from slopewise.mapping.rescoring import Rescoring, ScoreFunction
from slopewise.mapping.training_domain import TrainingDomain
from slopewise.mapping.what_if import CellMask, TodayMap, copy_rows, zone_changed_rows
from slopewise.mapping.zones.cut_scores import Codes, ZoneRule, zone_codes
from slopewise.mapping.zones.definitions import ZONE_CODE_COUNT

SCORE_ROUNDING = 1e-6  # a score that is worked out again can differ by this much


@dataclass(frozen=True)
class ScoreChangeStats:
    """The areas that a scenario changed, the mean change of score there, and the largest change on the map."""

    area_m2: float
    beyond_range_m2: float
    no_answer_m2: float
    mean_change: float
    largest_change: float


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a scenario's changes do to today's map. Each figure is worked out when it is first asked for.

    `areas` are those that limit a change. `shapes` are the outlines of the areas, the new roads and the earthworks.
    """

    today: TodayMap
    rule: ZoneRule
    domain: TrainingDomain
    fold_models: Sequence[ScoreFunction]
    rescoring: Rescoring
    areas: Sequence[CellMask]
    shapes: Sequence[shapely.Geometry]
    notes: tuple[str, ...]

    @cached_property
    def rows(self) -> slice:
        """The rows of the grid outside which nothing differs from today."""
        return self.rescoring.rows(self.today)

    def new_scores(self, rows: slice) -> Values:
        """Return the new scores in some rows, with NaN where today's stay."""
        return self.rescoring.paint_scores(self.today, rows)

    def zones(self, rows: slice) -> Codes:
        """Return the zones in some rows."""
        changed = copy_rows(self._zones, self.rows, rows, 0)
        return changed if rows == self.rows else np.where(changed, changed, self.today.zones[rows])

    @cached_property
    def _zones(self) -> Codes:
        return zone_changed_rows(self.today, self.rule, self.rows, self.new_scores(self.rows))

    @cached_property
    def _moves(self) -> tuple[Ids, Codes, Codes]:
        """The cells that change zone, counted from the start of `rows`, with their zones before and after."""
        before = self.today.zones[self.rows]
        cells = np.flatnonzero(self._zones != before)
        return cells, before.take(cells), self._zones.take(cells)

    @cached_property
    def moved_cells(self) -> Ids:
        """The number of cells that change zone, by their code before (rows) and after (columns)."""
        _, before, after = self._moves
        pairs = np.bincount(before * np.uint8(ZONE_CODE_COUNT) + after, minlength=ZONE_CODE_COUNT**2)
        return pairs.reshape(ZONE_CODE_COUNT, ZONE_CODE_COUNT)

    @cached_property
    def unit_zones(self) -> tuple[Codes, Codes]:
        """Each unit's zone before and after. A unit stays in its zone unless the map shows it moving."""
        cells, was, now = self._moves
        before = zone_codes(self.today.unit_scores, self.rule.breaks)
        after, numbers = before.copy(), self.today.unit_numbers(self.rows).take(cells)
        before[numbers], after[numbers] = was, now
        return before, after

    @cached_property
    def touched(self) -> ScoreChangeStats:
        """The areas that changed, and by how much their scores did."""
        rescoring, today = self.rescoring, self.today
        masks = (
            rescoring.changed.inside,
            rescoring.beyond_any(rescoring.changed.rows),
            rescoring.withheld.inside,
        )
        changed_m2, beyond_m2, withheld_m2 = (np.count_nonzero(one) * today.grid.cell_m**2 for one in masks)
        old = today.scores[rescoring.changed.rows] if today.numbers is None else today.unit_scores
        largest = float(np.fmax.reduce(np.abs(rescoring.scores - old), None, initial=0))
        return ScoreChangeStats(
            changed_m2, beyond_m2, withheld_m2, rescoring.mean_change, largest * (largest > SCORE_ROUNDING)
        )

    @cached_property
    def fold_changes(self) -> tuple[float, ...]:
        """The mean change of score on the changed ground, by each fold's model."""
        sample = self.rescoring.sample
        return (
            tuple(map(sample.mean_change, self.fold_models)) if sample and self.touched.largest_change else ()
        )

    def moved_amounts(self, asset: Asset) -> Numbers:
        """Sum an asset on the ground that changes zone, by its code before (rows) and after (columns)."""
        part = asset.row_slice(self.rows, self.today.grid)
        cells = asset.cells[part] - self.rows.start * self.today.grid.width
        before, after = self.today.zones[self.rows].take(cells), self._zones.take(cells)
        moves = before != after
        pairs = before[moves] * np.uint8(ZONE_CODE_COUNT) + after[moves]
        return np.bincount(pairs, asset.amounts[part][moves], ZONE_CODE_COUNT**2).reshape(-1, ZONE_CODE_COUNT)
