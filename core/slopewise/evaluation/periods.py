"""Whether the landslides of different periods tell one story."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slopewise.evaluation.curves import Floats, capture_curve
from slopewise.sampling.folds import FEW_PER_FOLD, Folds
from slopewise.sampling.samples import Samples

UNDATED = "No date"


@dataclass(frozen=True)
class PeriodScore:
    """`capture` is the share of the ground that the period's landslides outscore, on average, when held out."""

    period: str
    landslides: int
    capture: float


def periods_of(dates: NDArray[np.datetime64]) -> pd.Series:
    """Each date's year, or its month if all fall in one year."""
    days = pd.Series(dates)
    return days.dt.strftime("%Y" if days.dt.year.nunique() > 1 else "%Y-%m").fillna(UNDATED)


def period_scores(held_out: Floats, samples: Samples, folds: Folds) -> list[PeriodScore]:
    """For each period with enough held-out landslides to judge."""
    if samples.sites.dates is None:
        return []
    outscored = np.full(len(samples), np.nan)
    for rows in folds.held_out_rows(samples):
        above, _, levels = capture_curve(held_out[rows], samples.landslides[rows], samples.area_m2[rows])
        level = np.searchsorted(-levels, -held_out[rows])
        outscored[rows] = 1 - (above[level] + above[level - 1]) / 2
    weight = samples.sites.weight
    sites = pd.DataFrame({"weight": weight, "sum": weight * outscored[samples.site_rows]}).dropna()
    sums = sites.groupby(periods_of(samples.sites.dates)).sum().query(f"weight >= {FEW_PER_FOLD}")
    return [
        PeriodScore(str(period), round(count), total / count) for period, (count, total) in sums.iterrows()
    ]
