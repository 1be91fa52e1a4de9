"""What can be scored knowing almost nothing. A model is worth having only as far as it beats these."""

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from slopewise.evaluation.predictions import Predictions
from slopewise.sampling.draw import balanced, draw_training_rows
from slopewise.sampling.folds import Folds
from slopewise.sampling.samples import Samples
from slopewise.sampling.settings import SamplingSettings

_MAX_FOREST_ROWS = 5000


def yardsticks(samples: Samples, folds: Folds, seed: int, *, sized: bool) -> dict[str, Predictions]:
    """Slope alone, coordinates alone and, if the units differ in size, unit area alone. They only rank."""
    scores = {}
    slopes = [
        index for index, factor in enumerate(samples.factors) if factor.name.lower().startswith("slope")
    ]
    if slopes and samples.factors[slopes[0]].scale == "continuous":
        scores["Slope alone"] = np.nan_to_num(samples.values[:, slopes[0]].astype(np.float64))
    if samples.xy is not None:
        scores["Coordinates alone"] = score = np.zeros(len(samples))
        xy = samples.xy - samples.xy.mean(axis=0)
        for turn, held_out in enumerate(folds.held_out_rows(samples)):
            rows = draw_training_rows(samples, folds.fold != turn, SamplingSettings(), seed).rows
            rows = np.random.default_rng(seed).permutation(rows)[:_MAX_FOREST_ROWS]
            label = samples.label[rows]
            forest = ExtraTreesRegressor(30, min_samples_leaf=3, random_state=seed)
            weight = balanced(label, samples.weight[rows]) if label.any() else None
            score[held_out] = forest.fit(xy[rows], label, weight).predict(xy[held_out])
    if sized:
        scores["Unit area alone"] = samples.area_m2
    no_cuts = np.full(folds.count, np.inf)
    return {name: Predictions.held_out(score, no_cuts, samples, folds) for name, score in scores.items()}
