"""The factor values of the cells inside slope units or polygons, from which a model of cells scores those units."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Ids, Values
from slopewise.units.cells import COMPLETE, CellUnits
from slopewise.units.unit_map import UnitMap
from slopewise.units.unit_scores import mean_odds_by_unit

MAX_MEMBER_CELLS = 1_000_000  # of all units together, which takes about 150 MB
_MIN_CELLS_PER_UNIT = 8
_CHUNK_CELLS = 1 << 18


@dataclass(frozen=True)
class UnitMembers:
    """Cells' factor values, sorted by unit: those of the unit with id `i` are `values[starts[i]:starts[i + 1]]`.

    They are all the cells of each unit or, on a large grid, an even sample of them.
    """

    values: Values
    starts: Ids

    @classmethod
    def from_cells(
        cls, cells: CellUnits, unit_map: UnitMap, ids: Ids, rng: np.random.Generator
    ) -> "UnitMembers":
        """Read the cells of the units `ids`. Any other unit has none here."""
        is_wanted = np.isin(np.arange(-1, unit_map.count), ids)

        def strips() -> Iterator[tuple[Ids, Ids]]:
            """Yield each strip's cells and the ids of their units, sorted by unit."""
            for rows, labels in unit_map.labels.strips():
                numbers = np.fmax(labels, 0).astype(np.int64).ravel()
                inside = np.flatnonzero(is_wanted[numbers] & (cells.states.read(rows).ravel() >= COMPLETE))
                inside = inside[np.argsort(numbers[inside], kind="stable")]
                yield rows.start * cells.grid.width + inside, numbers[inside] - 1

        sizes = np.sum([np.bincount(unit, minlength=unit_map.count) for _, unit in strips()], axis=0)
        kept = np.minimum(sizes, _cells_per_unit(sizes))
        # The cells of all units are ranked one unit after another, and each strip fills in the ranks that it holds.
        ranks, next_rank = _even_ranks(sizes, kept, rng), sizes.cumsum() - sizes
        chosen = np.empty(len(ranks), np.int64)
        for cell, unit in strips():
            counts = np.bincount(unit, minlength=unit_map.count)
            rank = np.arange(len(unit)) + (next_rank - counts.cumsum() + counts)[unit]
            place = np.searchsorted(ranks, rank).clip(max=len(ranks) - 1)
            chosen[place[ranks[place] == rank]] = cell[ranks[place] == rank]
            next_rank += counts
        return cls(cells.values(chosen), np.r_[0, kept.cumsum()])

    def score(self, predict: Callable[[Values], Values], ids: Ids, max_cells: int | None = None) -> Values:
        """Score the units `ids` by the mean odds that `predict` gives their cells, or at most `max_cells` of each."""
        sizes = np.diff(self.starts)[ids]
        kept = np.minimum(sizes, max_cells or sizes)
        place = np.repeat(np.arange(len(ids)), kept)
        ranks = _even_ranks(sizes, kept, np.random.default_rng(0))
        rows = ranks + (self.starts[ids] - sizes.cumsum() + sizes)[place]
        scores = np.empty(len(rows), np.float32)
        for start in range(0, len(rows), _CHUNK_CELLS):
            chunk = slice(start, start + _CHUNK_CELLS)
            scores[chunk] = predict(self.values[rows[chunk]])
        return mean_odds_by_unit(place + 1, scores, len(ids))


def _cells_per_unit(sizes: Ids) -> int:
    """Return the most cells that each unit may keep, so that all together stay within the limit."""
    ordered = np.sort(sizes)
    smaller, remaining = ordered.cumsum() - ordered, np.arange(len(ordered), 0, -1)
    too_many = smaller + ordered * remaining > MAX_MEMBER_CELLS
    if not too_many.any():
        return int(ordered[-1])
    first = too_many.argmax()
    return max(int((MAX_MEMBER_CELLS - smaller[first]) // remaining[first]), _MIN_CELLS_PER_UNIT)


def _even_ranks(sizes: Ids, kept: NDArray[np.integer], rng: np.random.Generator) -> Ids:
    """Choose `kept` of each unit's `sizes` cells, one at random from each of so many equal runs.

    Return their ranks among the cells of all units, in order.

    >>> _even_ranks(np.array([2, 0, 3]), np.array([2, 0, 3]), np.random.default_rng(0))
    array([0, 1, 2, 3, 4])
    """
    unit = np.repeat(np.arange(len(sizes)), kept)
    run = np.arange(len(unit)) - (kept.cumsum() - kept)[unit]
    size, runs = sizes[unit], kept[unit]
    return (sizes.cumsum() - sizes)[unit] + rng.integers(run * size // runs, (run + 1) * size // runs)
