"""Choosing the rows that one model trains on."""

import numpy as np
from numpy.typing import NDArray

from slopewise.sampling.samples import Samples
from slopewise.sampling.settings import SamplingSettings
from slopewise.units.base import Ids

MIN_POOL_DRAW = 2000


def draw_training_rows(
    samples: Samples, part: NDArray[np.bool_], settings: SamplingSettings, seed: int
) -> Ids:
    """Every landslide of `part`, and random non-landslides from it. Nothing outside `part` sways the draw."""
    usable = part & samples.trainable
    slides, stable = np.flatnonzero(usable & samples.label), np.flatnonzero(usable & ~samples.label)
    if settings.ratio is not None:
        wanted = max(1, round(settings.ratio * samples.weight[slides].sum()))
    else:
        wanted = max(len(slides), MIN_POOL_DRAW) if samples.is_pool else len(stable)
    return np.sort(np.concatenate([slides, np.random.default_rng(seed).permutation(stable)[:wanted]]))


def balanced(label: NDArray[np.bool_], weight: NDArray[np.floating]) -> NDArray[np.float64]:
    """The weights rescaled so that the two classes weigh the same, with a mean of one.

    >>> balanced(np.array([True, False, False]), np.ones(3))
    array([1.5 , 0.75, 0.75])
    """
    totals = np.where(label, weight[label].sum(), weight[~label].sum())
    return weight * len(label) / (2 * totals)
