"""Which factors push one place's score up or down."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Values
from slopewise.geodata.factor import Factor

PredictFunction = Callable[[Values], Values]


def group_by_family(factors: Sequence[Factor]) -> tuple[list[str], NDArray[np.intp]]:
    """The names of the groups of related factors, and each factor's group.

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
    """Each group's Shapley value, by sampling (Štrumbelj and Kononenko 2014).

    Every row of `usual` is turned into `place` one group at a time, in a random order and in its reverse. The
    values add up exactly to the place's score less the mean score of `usual`.
    """
    count = int(group.max()) + 1
    turn = rng.permuted(np.tile(np.arange(count), (len(background), 1)), axis=1)
    turn, start = np.vstack([turn, count - 1 - turn]), np.vstack([background, background])
    changed = turn[:, None, group] < np.arange(count + 1)[:, None]
    scores = predict(np.where(changed, instance, start[:, None]).reshape(-1, len(instance)))
    gains = np.diff(scores.reshape(len(start), count + 1).astype(np.float64))
    return np.take_along_axis(gains, turn, axis=1).mean(axis=0)
