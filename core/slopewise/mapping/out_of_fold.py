"""Scoring every cell by a model that did not learn from its region, and units from those scores.

A unit that lies in two regions has no such model, since each region's model learnt from the other's part of it.
It gets no held-out score. Which units those are depends on the regions' borders, and not on any score.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from slopewise.arrays import Ids, Values
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Strips
from slopewise.terrain.threads import map_strips
from slopewise.units.cells import COMPLETE, CellUnits
from slopewise.units.unit_map import UnitMap
from slopewise.units.unit_scores import unit_scores

Regions = NDArray[np.int8]

_MIN_BLOCKS = 100_000  # that the borders are drawn on, which is finer than the samples lie


def fold_regions(grid: Grid, xy: NDArray[np.float64], fold: Ids, unit_map: UnitMap | None = None) -> Regions:
    """Return each cell's region, which is the fold of the nearest sample at `xy`.

    A sample's own cell always has the sample's fold, so a unit that lies in one region holds no sample of another.
    If the folds were made of the whole units of a `unit_map`, pass that: its units are then kept whole.
    """
    tree, step = KDTree(xy), max(1, math.isqrt(grid.size // _MIN_BLOCKS))
    blocks, cells = grid.coarser(step), grid.cells_at(xy)
    nearest = fold[tree.query(blocks.centres(np.arange(blocks.size)))[1]].astype(np.int8)
    regions = nearest.reshape(blocks.shape)[np.ix_(*(np.arange(side) // step for side in grid.shape))]
    if unit_map:
        numbers = unit_map.numbers()
        by_number = np.append(0, fold[tree.query(unit_map.centres)[1]]).astype(np.int8)
        by_number[numbers.flat[cells]] = fold
        np.copyto(regions, by_number[numbers], where=numbers > 0)
    regions.flat[cells] = fold
    return regions


def out_of_fold_strips(
    cells: CellUnits, regions: Regions, predictors: Sequence[Callable[[Values], Values]]
) -> Strips:
    """Yield the map on which each region's cells are scored by that fold's model, and NaN where there is none."""

    def score_strip(rows: slice) -> Values:
        complete = cells.states.read(rows) >= COMPLETE
        values = np.stack([layer.read(rows)[complete] for layer in cells.layers.values()])
        region, scores = regions[rows][complete], np.full(values.shape[1], np.nan, np.float32)
        for fold, predict in enumerate(predictors):
            scores[region == fold] = predict(values[:, region == fold].T)
        strip = np.full(complete.shape, np.nan, np.float32)
        strip[complete] = scores
        return strip

    return map_strips(score_strip, cells.grid.strips())


def held_out_unit_scores(out_of_fold: Strips, regions: Regions, unit_map: UnitMap) -> Values:
    """Return each unit's score from its cells' out-of-fold scores, or NaN if it lies in more than one region."""
    region_of, straddles = np.zeros(unit_map.count + 1, np.int8), np.zeros(unit_map.count + 1, bool)
    numbers = unit_map.numbers()
    region_of[numbers] = regions  # that of any one cell, from which another differs if the unit straddles
    straddles[numbers[region_of[numbers] != regions]] = True
    return np.where(straddles[1:], np.float32(np.nan), unit_scores(out_of_fold, unit_map))
