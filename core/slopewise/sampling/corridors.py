"""Finding the distance within which landslides crowd along a road, a river or any other feature."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from slopewise.arrays import Values

_LEAST_OBSERVED, _MOST_EXPECTED = 0.7, 0.65
_LEAST_DENSITY_RATIO = 8
_LEAST_LOG_LIKELIHOOD = 12  # chance reaches it far less than once in a thousand inventories


@dataclass(frozen=True)
class Corridor:
    """The ground up to `within` away has the share `observed` of the landslides, and would have `expected`."""

    within: float
    observed: float
    expected: float


def find_corridor(landslides: Values, ground: Values, weights: NDArray[np.float64]) -> Corridor | None:
    """Find the corridor that most of the landslides hug, given their distances and those of the ground.

    `weights` say how many landslides each piece of ground would have if distance did not matter. The corridor
    ends where one step down in density fits best, and counts only if that step is large.

    >>> find_corridor(np.linspace(0, 200, 50), np.arange(1000.0), np.ones(1000))
    Corridor(within=200.0, observed=1.0, expected=0.201)
    """
    landslides, known = np.sort(landslides[~np.isnan(landslides)]), ~np.isnan(ground)
    if not (len(landslides) and weights[known].sum() > 0):
        return None
    order = np.argsort(ground[known])
    so_far = np.append(0, np.cumsum(weights[known][order]))
    cuts = np.unique(landslides)
    observed = np.searchsorted(landslides, cuts, "right") / len(landslides)
    expected = so_far[np.searchsorted(ground[known][order], cuts, "right")] / so_far[-1]
    fit = len(landslides) * (rel_entr(observed, expected) + rel_entr(1 - observed, 1 - expected))
    counts = (
        (observed >= _LEAST_OBSERVED)
        & (expected <= _MOST_EXPECTED)
        & (observed * (1 - expected) >= _LEAST_DENSITY_RATIO * (1 - observed) * expected)
        & (fit >= _LEAST_LOG_LIKELIHOOD)
    )
    if not counts.any():
        return None
    best = np.where(counts, fit, 0).argmax()
    return Corridor(float(cuts[best]), float(observed[best]), float(expected[best]))
