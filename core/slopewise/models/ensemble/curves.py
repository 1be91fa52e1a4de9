"""The ensemble's additive model: one piecewise linear curve for each input, added up in the log-odds."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.classical.tree_inference import Arrays
from slopewise.models.ensemble.scaling import continuous_columns, weighted_quantiles
from slopewise.models.splits import effective_sample_size
from slopewise.models.tensors import to_device
from slopewise.progress import ProgressEvent, Reporter

_KNOTS = [0.2, 0.4, 0.6, 0.8]
# Ridge penalties for 500 effective samples.
_CLASS_RIDGE, _LINE_RIDGE, _BEND_RIDGE = 5.0, 15.0, 40.0
_ROUNDS = 3
_MIN_RELEVANCE = 0.15


def fit_curves(samples: TrainingSet, report: Reporter) -> Arrays:
    """Fit a logistic regression on each input and on its distances from a few knots.

    Each round lowers the penalty on the inputs that mattered in the last and raises it on the rest, which is a
    group lasso (Yuan and Lin 2006) stopped early. That keeps many weak inputs from drowning the few strong ones.
    """
    from sklearn.linear_model import LogisticRegression  # slow to import, and mapping does without it

    continuous, knots, size = (
        continuous_columns(samples.x),
        weighted_quantiles(samples, _KNOTS),
        effective_sample_size(samples),
    )
    # Terms are laid out as (1 + knots, inputs), of which class columns use only the first row.
    used = np.vstack([np.ones_like(continuous), np.tile(continuous, (len(knots), 1))])
    ridge = np.vstack([np.where(continuous, _LINE_RIDGE, _CLASS_RIDGE), np.full(knots.shape, _BEND_RIDGE)])
    ridge *= np.sqrt(size / 500)
    terms = np.hstack([samples.x, *(np.abs(samples.x - knot)[:, continuous] for knot in knots)]).astype(
        np.float64
    )
    weight = samples.weight * (size / samples.weight.sum(dtype=np.float64))

    regression = LogisticRegression(solver="newton-cholesky", tol=1e-3)
    relevance, slopes = np.ones(len(continuous)), np.zeros(used.shape)
    for done in range(_ROUNDS):
        report(ProgressEvent("Fitting a curve to each factor", done / _ROUNDS))
        term_scale = np.sqrt(relevance / ridge)[used]
        slopes[used] = regression.fit(terms * term_scale, samples.y, weight).coef_[0] * term_scale
        strength = np.sqrt((ridge * slopes**2).mean(0))[continuous]
        if strength.any():
            relevance[continuous] = (strength / strength.mean() + _MIN_RELEVANCE) / (1 + _MIN_RELEVANCE)
    return {
        "knots": np.ascontiguousarray(knots),
        "slopes": slopes.astype(np.float32),
        "intercept": regression.intercept_.astype(np.float32),
    }


def curves_scorer(arrays: Arrays, device: torch.device) -> Callable[[Tensor], Tensor]:
    """Return the function from scaled inputs `(d, n)` to the scores of the curves in `arrays`."""
    knots, slopes, intercept = (to_device(arrays[name], device) for name in ("knots", "slopes", "intercept"))

    def score(x: Tensor) -> Tensor:
        log_odds = torch.addmv(intercept, x.T, slopes[0])
        for knot, bend in zip(knots, slopes[1:], strict=True):
            log_odds.addmv_((x - knot[:, None]).abs_().T, bend)
        return log_odds.sigmoid_()

    return score
