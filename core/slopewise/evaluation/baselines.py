"""Baselines that know almost nothing. A model is worth having only as far as it beats them."""

import hashlib
import pickle
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from sklearn.ensemble import ExtraTreesRegressor

from slopewise.arrays import Floats
from slopewise.evaluation.predictions import Predictions
from slopewise.evaluation.scores import AREA_ALONE, COORDINATES_ALONE, SLOPE_ALONE
from slopewise.geodata.factor import find_slope
from slopewise.sampling.draw import balance_class_weights, sample_training_rows
from slopewise.sampling.folds import Folds
from slopewise.sampling.samples import Samples
from slopewise.sampling.settings import SamplingSettings

_ROWS_PER_CLASS = 2500
_CACHE_BYTES = 2**24


def predict_baselines(
    samples: Samples, folds: Folds, seed: int, *, has_unequal_units: bool
) -> dict[str, Predictions]:
    """Return held-out predictions from slope alone, coordinates alone and, if units differ in size, area alone.

    The baselines only rank the samples, so they have no threshold.
    """
    scores = {}
    if (slope := find_slope(samples.factors)) is not None:
        # Learnt, since the steepest ground is often bare rock that fails less.
        slopes = _fill_missing(samples.values[:, [slope]], seed)
        scores[SLOPE_ALONE] = _forest_scores(slopes, 0.1, samples, folds, seed)
    if samples.xy is not None:
        scores[COORDINATES_ALONE] = _forest_scores(
            samples.xy - samples.xy.mean(axis=0), 0.001, samples, folds, seed
        )
    if has_unequal_units:
        scores[AREA_ALONE] = samples.area_m2
    no_thresholds = np.full(folds.count, np.inf)
    return {
        name: Predictions.held_out(score, no_thresholds, samples, folds) for name, score in scores.items()
    }


def _fill_missing(values: Floats, seed: int) -> Floats:
    """Replace each missing value by a known one at random, so that being missing earns nothing."""
    missing = np.isnan(values)
    if missing.all():
        return np.zeros_like(values)
    return np.where(missing, np.random.default_rng(seed).choice(values[~missing], values.shape), values)


def _forest_scores(inputs: Floats, leaf_share: float, samples: Samples, folds: Folds, seed: int) -> Floats:
    """Return held-out scores of a small forest whose every leaf holds `leaf_share` of the weight or more."""
    score, rng = np.zeros(len(samples)), np.random.default_rng(seed)
    for fold, held_out in enumerate(folds.held_out_masks(samples)):
        drawn = rng.permutation(
            sample_training_rows(samples, folds.fold != fold, SamplingSettings(), seed).rows
        )
        rows = np.concatenate(
            [drawn[samples.label[drawn] == kind][:_ROWS_PER_CLASS] for kind in (True, False)]
        )
        label = samples.label[rows]
        weight = balance_class_weights(label, samples.weight[rows])
        score[held_out] = _fit_and_predict(inputs[rows], label, weight, inputs[held_out], leaf_share, seed)
    return score


@cached(
    LRUCache(_CACHE_BYTES, getsizeof=lambda scores: scores.nbytes),
    key=lambda *arguments: hashlib.sha256(pickle.dumps(arguments)).digest(),
    lock=Lock(),
)
def _fit_and_predict(
    inputs: Floats, label: np.ndarray, weight: Floats, held_out: Floats, leaf_share: float, seed: int
) -> Floats:
    """Score one fold. The result is cached by the arguments' content, since every run of a study needs it."""
    forest = ExtraTreesRegressor(30, min_weight_fraction_leaf=leaf_share, random_state=seed)
    return forest.fit(inputs, label, weight).predict(held_out)
