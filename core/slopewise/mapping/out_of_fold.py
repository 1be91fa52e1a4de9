"""Testing a model of cells on units that its folds were not made for.

A sample takes the score that its own fold's model gives the whole unit around it. A unit may cross the border between
two regions, and a model that learnt from a landslide in the unit may not score it. That choice rests on the model's
training landslides alone, so no held-out label has a say in it. To leave out every unit that crosses a border would be
simpler, but borders run through the densest landslides, and up to four times as many would go untested.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Ids, Values
from slopewise.geodata.layer import Layer
from slopewise.units.unit_map import UnitMap
from slopewise.units.unit_scores import score_from_odds


def unit_scores_by_model(cell_odds: Sequence[Layer], unit_map: UnitMap) -> Values:
    """Return a row of unit scores for each layer of cells' odds, by unit number. Number 0 has NaN.

    The layers must have values on the same cells. They are summed along each run of cells of one unit first, which is
    several times faster than cell by cell.
    """
    sums = np.zeros((len(cell_odds) + 1, unit_map.count + 1))
    for rows, labels in unit_map.labels.strips():
        numbers = np.fmax(labels, 0).ravel()
        starts = np.flatnonzero(np.r_[True, numbers[1:] != numbers[:-1]])
        unit, strips = numbers[starts].astype(np.intp), [layer.read(rows).ravel() for layer in cell_odds]
        for total, values in zip(sums, [np.isfinite(strips[0]), *strips], strict=True):
            by_run = np.add.reduceat(np.fmax(values, 0, dtype=np.float32), starts)
            total += np.bincount(unit, by_run, len(total))
    cells = np.where(sums[0], sums[0], np.nan)
    cells[0] = np.nan
    return score_from_odds(sums[1:] / cells)


def out_of_fold_scores(by_fold: Values, unit: Ids, fold: Ids, is_learnt: NDArray[np.bool_]) -> Values:
    """Return each sample's score: that of its unit, by its fold's model, or NaN if that model saw a landslide there.

    `by_fold` is from `unit_scores_by_model`. `unit` and `fold` are each sample's, and `is_learnt` marks the landslides
    that the models of the other folds were trained on.

    >>> by_fold = np.array([[np.nan, 0.1, 0.2], [np.nan, 0.3, 0.4]])
    >>> out_of_fold_scores(by_fold, np.array([1, 1, 2]), np.array([0, 1, 1]), np.array([True, False, False]))
    array([0.1, nan, 0.4], dtype=float32)
    """
    scores = np.full(len(unit), np.nan, np.float32)
    for index, by_number in enumerate(by_fold):
        rows = (fold == index) & ~np.isin(unit, unit[is_learnt & (fold != index)])
        scores[rows] = by_number[unit[rows]]
    return scores
