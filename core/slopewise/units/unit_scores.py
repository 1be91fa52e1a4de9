"""Turning the scores of cells into those of slope units or polygons. A unit's odds are the mean of its cells' odds.

A model that weighs landslides against ground gives odds that follow the density of landslides, and the density in a
unit is the mean of that in its cells. The mean of the scores would understate a unit with one dangerous corner.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Values
from slopewise.geodata.layer import Strips
from slopewise.units.unit_map import UnitMap

MAX_SCORE = 0.999  # a forest can give a cell a score of 1, whose infinite odds would outweigh any unit


def odds(scores: NDArray[np.floating]) -> NDArray[np.float64]:
    """Return the odds of each score. A score above `MAX_SCORE` counts as that."""
    capped = np.minimum(scores, MAX_SCORE, dtype=np.float64)
    return capped / (1 - capped)


def score_from_odds(values: NDArray[np.floating]) -> Values:
    """Return the score that has each of these odds."""
    return (values / (1 + values)).astype(np.float32)


def mean_odds_by_unit(numbers: NDArray[Any], scores: NDArray[np.floating], count: int) -> Values:
    """Return the score of each of `count` units, from the unit number and the score of each cell.

    Index 0 is unit 1. Cells with no score, or with a number of 0 or NaN, are ignored. A unit with no scored cell
    gets NaN.

    >>> mean_odds_by_unit(np.array([1, 1, 2, 0]), np.array([0.5, 0.875, 0.25, 0.9]), 3)
    array([0.8 , 0.25,  nan], dtype=float32)
    """
    return _scores_from_parts([(numbers, scores)], count)


def unit_scores(cell_scores: Strips, unit_map: UnitMap) -> Values:
    """Return `mean_odds_by_unit` of a whole map, from the strips of its cells' scores."""
    parts = ((unit_map.labels.read(rows), scores) for rows, scores in cell_scores)
    return _scores_from_parts(parts, unit_map.count)


def unit_strips(by_unit: Values, unit_map: UnitMap) -> Strips:
    """Yield the grid strip by strip, filled with each unit's value, and NaN outside the units."""
    by_number = np.append(np.float32(np.nan), by_unit)
    for rows, labels in unit_map.labels.strips():
        yield rows, by_number[np.fmax(labels, 0).astype(np.int32)]


def _scores_from_parts(parts: Iterable[tuple[NDArray[Any], NDArray[np.floating]]], count: int) -> Values:
    total, cells = np.zeros((2, count + 1))
    for numbers, scores in parts:
        # Cells that do not count go to number 0, which is quicker than taking them out.
        number = np.where(np.isnan(scores), 0, np.fmax(numbers, 0)).astype(np.intp).ravel()
        total += np.bincount(number, odds(scores).ravel(), count + 1)
        cells += np.bincount(number, minlength=count + 1)
    return score_from_odds(total[1:] / np.where(cells[1:], cells[1:], np.nan))
