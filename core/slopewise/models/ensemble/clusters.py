"""Discounting clusters of landslides that the factors do not explain.

An inventory is dense where one storm or earthquake struck, or where one image was mapped. A flexible learner
finds such places again from smooth factors, such as elevation, rock and the distance to a fault, and rates
everywhere else as safe. Weighing the non-landslides by the same clustering leaves it nothing to gain from that.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve
from scipy.signal.windows import gaussian

from slopewise.arrays import Floats
from slopewise.models.base import TrainingSet
from slopewise.models.ensemble.scaling import apply_scaling, continuous_columns, fit_scaling
from slopewise.models.splits import subsample

_BINS = 90  # along the longer side of the study area
_BLUR_BINS = 3  # the standard deviation of the blur
_TREND_SAMPLES, _TREND_RIDGE, _MAX_ODDS = 12_000, 0.01, 20.0
_PRIOR_LANDSLIDES = 2.0 ** np.arange(-2, 8)
_MIN_EVIDENCE = 5.0  # the gain in log-likelihood below which clusters are put down to chance
_MAX_RATIO = 10.0


def discount_clusters(samples: TrainingSet, seed: int) -> TrainingSet:
    """Return the set with its non-landslides weighed by the excess of landslides around them.

    A landslide is then judged against the ground near it. The classes keep their total weights. A set with no
    coordinates, or with no more clustering than chance gives, comes back as it is.
    """
    if samples.xy is None or not np.ptp(samples.xy, axis=0).any():
        return samples
    slides = samples.y > 0
    observed, expected = samples.weight * slides, samples.weight * ~slides * _trend_odds(samples, seed)
    ratio = excess_ratio(samples.xy, *(one * (slides.sum() / one.sum()) for one in (observed, expected)))
    if ratio is None:
        return samples
    ratio /= np.average(ratio[~slides], weights=samples.weight[~slides])
    return replace(
        samples, weight=np.where(slides, samples.weight, samples.weight * ratio).astype(np.float32)
    )


def excess_ratio(xy: Floats, observed: Floats, expected: Floats) -> Floats | None:
    """Estimate observed over expected landslides around each point, or return None if they differ only by chance.

    Both counts have the same total. The ratio is shrunk towards 1 by adding some landslides to each count, as many
    as best predict every bin from the bins around it (empirical Bayes).
    """
    bins = ((xy - xy.min(0)) * (_BINS / np.ptp(xy, axis=0).max())).astype(np.intp)
    observed_near, expected_near = _sum_around(bins, observed), _sum_around(bins, expected)

    def ratio(prior: float) -> Floats:
        return np.minimum((observed_near + prior) / (expected_near + prior), _MAX_RATIO)

    def evidence(prior: float) -> float:
        estimate = ratio(prior)
        return float(observed @ np.log(estimate / np.average(estimate, weights=expected)))

    best = max(_PRIOR_LANDSLIDES, key=evidence)
    return ratio(best) if evidence(best) > _MIN_EVIDENCE else None


def _sum_around(bins: NDArray[np.intp], values: Floats) -> Floats:
    """Sum the values around each point under a Gaussian, leaving out those in its own bin."""
    grid, radius = np.zeros(bins.max(0) + 1), 3 * _BLUR_BINS
    np.add.at(grid, tuple(bins.T), values)
    bell = gaussian(2 * radius + 1, _BLUR_BINS)
    kernel = np.outer(bell, bell)
    kernel[radius, radius] = 0
    return convolve(grid, kernel, mode="constant")[tuple(bins.T)]


def _trend_odds(samples: TrainingSet, seed: int) -> Floats:
    """Return each sample's odds of a landslide under a logistic regression on the inputs and their squares.

    It can follow a factor's slope or its peak, and is too stiff to draw the outline of an event.
    """
    from sklearn.linear_model import LogisticRegression  # slow to import, and mapping does without it

    subset = subsample(samples, _TREND_SAMPLES, np.random.default_rng(seed))
    scaling, continuous = fit_scaling(subset), continuous_columns(subset.x)

    def terms(rows: TrainingSet) -> NDArray[np.float32]:
        z = apply_scaling(rows, scaling).x
        return np.hstack([z, z[:, continuous] ** 2 / np.float32(np.sqrt(2))])

    regression = LogisticRegression(C=1 / _TREND_RIDGE, solver="newton-cholesky", tol=1e-3)
    regression.fit(terms(subset).astype(np.float64), subset.y, subset.weight / subset.weight.sum())
    return np.exp(np.minimum(regression.decision_function(terms(samples)), np.log(_MAX_ODDS)))
