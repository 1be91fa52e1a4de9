"""Finding the distance within which landslides cluster along a road, a river or any other feature."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from slopewise.arrays import Values

_MIN_OBSERVED, _MAX_EXPECTED = 0.7, 0.65
_MIN_DENSITY_RATIO = 8
_MIN_LOG_LIKELIHOOD = 12  # far fewer than one random inventory in a thousand reach it


@dataclass(frozen=True)
class Corridor:
    """The ground up to `within` from a feature, with its `observed` and `expected` shares of the landslides."""

    within: float
    observed: float
    expected: float


def find_corridor(landslides: Values, background: Values, weights: NDArray[np.float64]) -> Corridor | None:
    """Find the corridor that holds most of the landslides, given their distances and those of the background.

    `weights` say how many landslides each background point would have if distance did not matter. The corridor ends
    where one step down in density fits best. If that step is small, the result is None.

    >>> find_corridor(np.linspace(0, 200, 50), np.arange(1000.0), np.ones(1000))
    Corridor(within=200.0, observed=1.0, expected=0.201)
    """
    landslides, known = np.sort(landslides[~np.isnan(landslides)]), ~np.isnan(background)
    if not (len(landslides) and weights[known].sum() > 0):
        return None
    order = np.argsort(background[known])
    cumulative = np.append(0, np.cumsum(weights[known][order]))
    thresholds = np.unique(landslides)
    observed = np.searchsorted(landslides, thresholds, "right") / len(landslides)
    expected = cumulative[np.searchsorted(background[known][order], thresholds, "right")] / cumulative[-1]
    log_likelihood = len(landslides) * (rel_entr(observed, expected) + rel_entr(1 - observed, 1 - expected))
    qualifies = (
        (observed >= _MIN_OBSERVED)
        & (expected <= _MAX_EXPECTED)
        & (observed * (1 - expected) >= _MIN_DENSITY_RATIO * (1 - observed) * expected)
        & (log_likelihood >= _MIN_LOG_LIKELIHOOD)
    )
    if not qualifies.any():
        return None
    best = np.where(qualifies, log_likelihood, 0).argmax()
    return Corridor(float(thresholds[best]), float(observed[best]), float(expected[best]))
