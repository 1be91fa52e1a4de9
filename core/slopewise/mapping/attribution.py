"""Attributing one place's score to its factors, with Shapley values."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Values
from slopewise.geodata.factor import Factor
from slopewise.units.unit_scores import odds, score_from_odds

PredictFunction = Callable[[Values], Values]


def group_by_family(factors: Sequence[Factor]) -> tuple[list[str], NDArray[np.intp]]:
    """Return the names of the families of related factors, and the index of each factor's family.

    >>> group_by_family([Factor("slope"), Factor("twi"), Factor("slope_spread", family="slope")])
    (['slope', 'twi'], array([0, 1, 0]))
    """
    of_factor = [factor.family or factor.name for factor in factors]
    names = list(dict.fromkeys(of_factor))
    return names, np.array([names.index(name) for name in of_factor], np.intp)


def shapley_values(
    predict: PredictFunction,
    instance: Values,
    background: Values,
    group: NDArray[np.intp],
    rng: np.random.Generator,
) -> NDArray[np.float64]:
    """Estimate the Shapley value of each group of factors by sampling (Štrumbelj and Kononenko 2014).

    Every row of `background` is turned into `instance` one group at a time, in a random order and in its reverse.
    The values add up exactly to the score of `instance` less the mean score of `background`.

    `instance` may have several rows, for the cells of one unit. They then change together, and their score is that
    of their mean odds.
    """
    count = int(group.max()) + 1
    order = rng.permuted(np.tile(np.arange(count), (len(background), 1)), axis=1)
    order, start = np.vstack([order, count - 1 - order]), np.vstack([background, background])
    changed = order[:, None, group] < np.arange(count + 1)[:, None]
    by_cell = [
        predict(np.where(changed, cell, start[:, None]).reshape(-1, len(group)))
        for cell in np.atleast_2d(instance)
    ]
    scores = by_cell[0] if len(by_cell) == 1 else score_from_odds(odds(np.array(by_cell)).mean(axis=0))
    gains = np.diff(scores.reshape(len(start), count + 1).astype(np.float64))
    return np.take_along_axis(gains, order, axis=1).mean(axis=0)
