"""What can be scored knowing almost nothing. A model is worth having only as far as it beats these."""

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from slopewise.evaluation.scores import Ranking, held_out_rows, rank_held_out
from slopewise.sampling.draw import balanced, draw_training_rows
from slopewise.sampling.folds import Folds
from slopewise.sampling.samples import Samples
from slopewise.sampling.settings import SamplingSettings

_MAX_FOREST_ROWS = 5000


def yardsticks(samples: Samples, folds: Folds, seed: int, *, sized: bool) -> dict[str, Ranking]:
    """Slope alone, coordinates alone and, if the units differ in size, unit area alone."""
    scores = {}
    slopes = [
        index for index, factor in enumerate(samples.factors) if factor.name.lower().startswith("slope")
    ]
    if slopes:
        scores["Slope alone"] = np.nan_to_num(samples.values[:, slopes[0]].astype(np.float64))
    if samples.xy is not None:
        scores["Coordinates alone"] = score = np.zeros(len(samples))
        xy = samples.xy - samples.xy.mean(axis=0)
        for turn, held_out in enumerate(held_out_rows(samples, folds)):
            rows = draw_training_rows(samples, folds.fold != turn, SamplingSettings(), seed).rows
            weight = balanced(samples.label[rows], samples.weight[rows])
            share = min(1.0, _MAX_FOREST_ROWS / len(rows))
            forest = ExtraTreesRegressor(
                30, min_samples_leaf=3, bootstrap=True, max_samples=share, random_state=seed
            )
            score[held_out] = forest.fit(xy[rows], samples.label[rows], weight).predict(xy[held_out])
    if sized:
        scores["Unit area alone"] = samples.area_m2
    return {name: rank_held_out(score, samples, folds, seed) for name, score in scores.items()}
