"""Keeping a model from learning the label from which values are missing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Values
from slopewise.geodata.factor import Factor
from slopewise.screening.encoding import Encoder

_STANDARD_ERRORS = 2
_MAX_DONORS, _NEIGHBOURS = 2000, 5
_CHUNK_ROWS = 4096


def impute_informative_missing(
    encoder: Encoder, values: Values, label: NDArray[np.bool_], seed: int
) -> Values:
    """Return training rows in which no factor is missing more often in one class than in the other.

    A missing value is encoded as the average, and trees would learn that one constant as a sign of the class that
    has more of them. So such a factor is imputed by hot deck: each row takes the value of one of the rows that are most
    like it in the other factors, whatever their class.
    """
    missing = np.isnan(values)
    informative = _informative_factors(encoder.factors, missing, label)
    if not len(informative):
        return values
    rng, imputed = np.random.default_rng(seed), values.copy()
    inputs = encoder.encode(values)
    inputs = (inputs - inputs.mean(axis=0)) / np.maximum(inputs.std(axis=0), np.float32(1e-6))
    widths = [code.width for code in encoder.codes]
    # Factors that are missing together, such as a mean and its spread, take their values from the same row.
    patterns, pattern = np.unique(missing[:, informative], axis=1, return_inverse=True)
    for number, is_missing in enumerate(patterns.T):
        factors = informative[pattern.ravel() == number]
        others = inputs[:, np.repeat(~np.isin(range(len(widths)), factors), widths)]
        recipients, donors = np.flatnonzero(is_missing), rng.permutation(np.flatnonzero(~is_missing))
        chosen = donors[_near_donors(others[recipients], others[donors[:_MAX_DONORS]], rng)]
        imputed[np.ix_(recipients, factors)] = values[np.ix_(chosen, factors)]
    return imputed


def _informative_factors(
    factors: Sequence[Factor], missing: NDArray[np.bool_], label: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """Find the factors whose missing shares differ between the classes, by a two-proportion z-test."""
    share, excess = missing.mean(axis=0), missing[label].mean(axis=0) - missing[~label].mean(axis=0)
    error = np.sqrt(share * (1 - share) * (1 / label.sum() + 1 / (~label).sum()))
    # Flat ground has no bearing and few landslides, which is a fact about the ground.
    is_bearing = np.array([factor.scale == "circular" for factor in factors])
    return np.flatnonzero(np.where(is_bearing, excess, np.abs(excess)) > _STANDARD_ERRORS * error)


def _near_donors(recipients: Values, donors: Values, rng: np.random.Generator) -> NDArray[np.intp]:
    """Draw one of each recipient's nearest donors."""
    count, half_norms, chosen = min(_NEIGHBOURS, len(donors)), (donors**2).sum(axis=1) / 2, []
    for chunk in np.split(recipients, range(_CHUNK_ROWS, len(recipients), _CHUNK_ROWS)):
        distances = half_norms - chunk @ donors.T
        distances += rng.random(distances.shape, np.float32) / 100  # breaks ties between donors at random
        nearest = np.argpartition(distances, count - 1, axis=1)
        chosen.append(nearest[np.arange(len(chunk)), rng.integers(count, size=len(chunk))])
    return np.concatenate(chosen)
