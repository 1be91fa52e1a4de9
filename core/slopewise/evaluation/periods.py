"""Scores by period, which show whether a map holds for the landslides of every year."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slopewise.arrays import Floats
from slopewise.evaluation.curves import capture_curve
from slopewise.evaluation.scores import RankingScores
from slopewise.sampling.folds import MIN_LANDSLIDES_PER_FOLD, Folds
from slopewise.sampling.samples import Samples

UNDATED = "No date"
_LATEST_SHARE = 0.25


@dataclass(frozen=True)
class PeriodScore:
    """How well the held-out landslides of one period are predicted.

    `capture` is the share of the ground that they outscore, on average.
    """

    period: str
    landslides: int
    capture: float


@dataclass(frozen=True)
class LatestPeriodScore:
    """How a model of the `earlier` landslides ranks the `later` ones, which date from the period `start` on."""

    start: str
    earlier: int
    later: int
    ranking: RankingScores


def period_labels(dates: NDArray[np.datetime64]) -> pd.Series:
    """Return each date's year, or its month if all dates fall in one year."""
    days = pd.Series(dates)
    return days.dt.strftime("%Y" if days.dt.year.nunique() > 1 else "%Y-%m").fillna(UNDATED)


def choose_latest_period(dates: NDArray[np.datetime64], weight: NDArray[np.floating]) -> str | None:
    """Return the year or month from which about a quarter of the dated landslides date.

    No period is split, so that one event is not both learnt and tested on. The answer is None if one side
    would always have too few landslides to judge by.
    """
    counts = pd.Series(weight).groupby(period_labels(dates)).sum().drop(UNDATED, errors="ignore")
    later = counts[::-1].cumsum().round()
    later = later[(later >= MIN_LANDSLIDES_PER_FOLD) & (later.max() - later >= MIN_LANDSLIDES_PER_FOLD)]
    return str((later / counts.sum() - _LATEST_SHARE).abs().idxmin()) if len(later) else None


def period_scores(held_out: Floats, samples: Samples, folds: Folds) -> list[PeriodScore]:
    """Score each period that has enough held-out landslides to judge by."""
    if samples.sites.dates is None:
        return []
    outscored = np.full(len(samples), np.nan)
    for rows in folds.held_out_masks(samples):
        above, _, levels = capture_curve(held_out[rows], samples.landslides[rows], samples.area_m2[rows])
        level = np.searchsorted(-levels, -held_out[rows])
        outscored[rows] = 1 - (above[level] + above[level - 1]) / 2
    weight = samples.sites.weight
    sites = pd.DataFrame({"weight": weight, "sum": weight * outscored[samples.site_rows]}).dropna()
    sums = (
        sites.groupby(period_labels(samples.sites.dates)).sum().query(f"weight >= {MIN_LANDSLIDES_PER_FOLD}")
    )
    return [
        PeriodScore(str(period), round(count), total / count) for period, (count, total) in sums.iterrows()
    ]
