"""What-if maps: changing factor values, then scoring and zoning the changed ground with a trained model.

Only the units that a scenario changes are scored again; every other unit keeps exactly the score that it had. No
change of values makes or fills a gap.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.windows import Window

from slopewise.arrays import Values
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import layer_writer
from slopewise.geodata.writing import write_cog
from slopewise.mapping.susceptibility import read_strips
from slopewise.mapping.training_domain import TrainingDomain
from slopewise.mapping.zones.cut_scores import Codes, apply_zone_rule, write_zone_raster
from slopewise.mapping.zones.definitions import ZONE_CODE_COUNT
from slopewise.mapping.zones.write_zones import Zoning
from slopewise.progress import ProgressEvent, Reporter
from slopewise.units.base import MappedUnits
from slopewise.units.cells import COMPLETE, CellUnits
from slopewise.units.regions import RegionUnits

ScoreFunction = Callable[[Values], Values]
# Rows of the grid, their new scores (NaN where the old one stays) and the state of each cell.
RescoredStrips = Iterator[tuple[slice, Values, Codes]]

SCORES, DIFFERENCE, STATES, ZONES = "scores.tif", "difference.tif", "states.tif", "zones.tif"
UNCHANGED, CHANGED, OUT_OF_RANGE, NO_ANSWER = range(4)

_STRIP_CELLS = 1 << 18  # the slowest model scores these in about a second, so progress shows
_SAMPLED_UNITS = 2000  # of each batch of changed units, for the fold models to score too


def scale_by_percent(values: Values, percent: float) -> Values:
    """Raise or lower values by a percentage.

    >>> scale_by_percent(np.float32([100, np.nan]), 50)
    array([150.,  nan], dtype=float32)
    """
    return values * np.float32(1 + percent / 100)


def shift_values(values: Values, by: float, lowest: float) -> Values:
    """Add an amount to values, keeping them at or above `lowest`."""
    return np.maximum(values + np.float32(by), np.float32(lowest))


def reclassify_values(values: Values, classes: Sequence[int], to: int) -> Values:
    """Give the class `to` to every value that is one of `classes`."""
    return np.where(np.isin(values, classes), np.float32(to), values)


def replace_values(values: Values, new: Values) -> Values:
    """Take the new values wherever both the old and the new have one.

    >>> replace_values(np.float32([1, 2, np.nan]), np.float32([5, np.nan, 7]))
    array([ 5.,  2., nan], dtype=float32)
    """
    return np.where(np.isnan(new) | np.isnan(values), values, new)


def changed_mask(before: Values, after: Values) -> np.ndarray:
    """Return where a value changed. A missing value that is still missing has not changed."""
    return (before != after) & ~(np.isnan(before) & np.isnan(after))


@dataclass
class Rescorer:
    """A scorer of changed units, which also tallies the area on which they leave the training range."""

    domain: TrainingDomain
    score: ScoreFunction
    out_of_range_m2: Counter[str] = field(default_factory=Counter)  # by factor
    _sampled: list[tuple[Values, Values, NDArray[np.float64]]] = field(default_factory=list)

    def rescore(self, before: MappedUnits, after: MappedUnits) -> RescoredStrips:
        """Score the units that differ between `before` and `after`, strip by strip."""
        if isinstance(before, RegionUnits) and isinstance(after, RegionUnits):
            return self._rescore_regions(before, after)
        assert isinstance(before, CellUnits) and isinstance(after, CellUnits)
        return self._rescore_cells(before, after)

    def mean_changes(self, models: Sequence[ScoreFunction]) -> tuple[float, ...]:
        """Return each model's mean change of score, over an even sample of the ground that was scored again."""
        if not self._sampled:
            return ()
        before, after, area = map(np.concatenate, zip(*self._sampled, strict=True))
        step = slice(None, None, -(-len(area) // (5 * _SAMPLED_UNITS)))
        before, after, area = before[step], after[step], area[step]
        return tuple(float(np.average(score(after) - score(before), weights=area)) for score in models)

    def _rescore_regions(self, before: RegionUnits, after: RegionUnits) -> RescoredStrips:
        changed = changed_mask(before.table, after.table)
        ids = np.flatnonzero(changed.any(axis=1) & before.complete)
        scores = np.full(len(before.table) + 1, np.nan, np.float32)
        states = np.zeros(len(scores), np.uint8)
        columns = np.flatnonzero(changed.any(axis=0)).tolist()
        scores[ids + 1], states[ids + 1] = self._score_changed(
            before.table[ids], after.table[ids], columns, before.area_m2[ids]
        )
        for rows, strip in before.labels.strips():
            labels = np.fmax(strip, 0).astype(np.intp)
            yield rows, scores.take(labels), states.take(labels)

    def _rescore_cells(self, before: CellUnits, after: CellUnits) -> RescoredStrips:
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
                scores[changed], states[changed] = self._score_changed(was.T, now.T, columns, area_m2)
            yield rows, scores, states

    def _score_changed(
        self, before: Values, after: Values, columns: list[int], area_m2: NDArray[np.float64]
    ) -> tuple[Values, Codes]:
        """Return the new score and the state of changed units. One that enters a rare class gets no score."""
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
        step = -(-len(answered) // _SAMPLED_UNITS)
        sampled = answered[::step]
        self._sampled.append((before[sampled], after[sampled], area_m2[sampled] * step))
        return np.where(withheld, np.float32("nan"), self.score(after)), states


@dataclass(frozen=True)
class ScoreChangeStats:
    """The areas that a scenario changed, and by how much their scores changed."""

    area_m2: float
    beyond_range_m2: float
    no_answer_m2: float
    mean_change: float
    largest_change: float


def write_scenario_rasters(
    folder: Path, before: Path, grid: Grid, rescored: RescoredStrips, report: Reporter
) -> ScoreChangeStats:
    """Write the new scores, their difference from the old (NaN where nothing was scored again) and each cell's state.

    The first two are left uncompressed, as compressing them would take longer than all the rest.
    """
    cells, total, largest = np.zeros(NO_ANSWER + 1, np.int64), 0.0, 0.0
    with (
        rasterio.open(before) as old_scores,
        layer_writer(folder / SCORES, grid) as scores,
        layer_writer(folder / DIFFERENCE, grid) as differences,
    ):

        def strips() -> Iterator[tuple[slice, Codes]]:
            nonlocal total, largest
            for rows, new, states in rescored:
                report(ProgressEvent("Scoring what changed", rows.stop / grid.height))
                old = old_scores.read(1, window=Window.from_slices(rows, (0, grid.width)))
                difference, kept = new - old, np.isnan(new)
                scores.write(rows, np.where(kept, old, new))
                differences.write(rows, difference)
                total += float(difference.sum(where=~kept, dtype=np.float64))
                largest = float(np.fmax.reduce(np.abs(difference), axis=None, initial=largest))
                cells[:] += [np.count_nonzero(states == state) for state in range(len(cells))]
                yield rows, states

        write_cog(folder / STATES, grid, strips(), dtype="uint8", nodata=UNCHANGED)
    scored = int(cells[CHANGED] + cells[OUT_OF_RANGE])
    area_m2 = (cells * grid.cell_m**2).tolist()
    return ScoreChangeStats(
        scored * grid.cell_m**2, area_m2[OUT_OF_RANGE], area_m2[NO_ANSWER], total / max(scored, 1), largest
    )


def write_scenario_zones(
    path: Path, scores: Path, today_zones: Path, today_scores: Path, zoning: Zoning, grid: Grid
) -> tuple[tuple[int, ...], ...]:
    """Write the zones of a scenario's scores, and count the cells that changed zone by their code before and after.

    The rule is that of today's map, so that only the scenario moves a zone. A cell moves only the way that its own
    score did. Merging patches alone would show some ground as safer after more rain, because a patch that had grown
    over it no longer needs to.
    """
    with rasterio.open(today_zones) as dataset:
        today, tags = dataset.read(1), dataset.tags()
    after = apply_zone_rule(zoning, scores, grid, [(slice(None), today)])
    if zoning.merges_patches:
        strips = zip(read_strips(today_scores, grid), read_strips(scores, grid), strict=True)
        for (rows, old), (_, new) in strips:
            follows = np.where(after[rows] > today[rows], new > old, new < old)
            np.copyto(after[rows], today[rows], where=~follows)
    write_zone_raster(
        path, grid, after, zoning.zones, tags | {"SCENARIO": "A what-if, not the ground as it is"}
    )
    moved = after != today
    transitions = np.bincount(
        today[moved] * np.uint8(ZONE_CODE_COUNT) + after[moved], minlength=ZONE_CODE_COUNT**2
    )
    return tuple(map(tuple, transitions.reshape(ZONE_CODE_COUNT, ZONE_CODE_COUNT).tolist()))
