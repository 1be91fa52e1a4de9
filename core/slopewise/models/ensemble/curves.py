"""The additive member: one bent line for each input, added up in the log-odds."""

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
_LEAST_RELEVANCE = 0.15


def fit_curves(part: TrainingSet, report: Reporter) -> Arrays:
    """Logistic regression on each input and on its distances from a few knots.

    Each round eases the penalty on the inputs that mattered in the last and tightens it on the rest, which is
    a group lasso (Yuan and Lin 2006) stopped early. So many weak inputs do not drown the few strong ones.
    """
    from sklearn.linear_model import LogisticRegression  # slow to import, and mapping does without it

    measured, knots, size = (
        continuous_columns(part.x),
        weighted_quantiles(part, _KNOTS),
        effective_sample_size(part),
    )
    # Terms are laid out as (1 + knots, inputs), of which class columns use only the first row.
    used = np.vstack([np.ones_like(measured), np.tile(measured, (len(knots), 1))])
    ridge = np.vstack([np.where(measured, _LINE_RIDGE, _CLASS_RIDGE), np.full(knots.shape, _BEND_RIDGE)])
    ridge *= np.sqrt(size / 500)
    terms = np.hstack([part.x, *(np.abs(part.x - knot)[:, measured] for knot in knots)]).astype(np.float64)
    weight = part.weight * (size / part.weight.sum(dtype=np.float64))

    regression = LogisticRegression(solver="newton-cholesky", tol=1e-3)
    relevance, slopes = np.ones(len(measured)), np.zeros(used.shape)
    for done in range(_ROUNDS):
        report(ProgressEvent("Fitting a curve to each factor", done / _ROUNDS))
        freedom = np.sqrt(relevance / ridge)[used]
        slopes[used] = regression.fit(terms * freedom, part.y, weight).coef_[0] * freedom
        strength = np.sqrt((ridge * slopes**2).mean(0))[measured]
        if strength.any():
            relevance[measured] = (strength / strength.mean() + _LEAST_RELEVANCE) / (1 + _LEAST_RELEVANCE)
    return {
        "knots": np.ascontiguousarray(knots),
        "slopes": slopes.astype(np.float32),
        "intercept": regression.intercept_.astype(np.float32),
    }


def curves_scorer(arrays: Arrays, device: torch.device) -> Callable[[Tensor], Tensor]:
    knots, slopes, intercept = (to_device(arrays[name], device) for name in ("knots", "slopes", "intercept"))

    def score(x: Tensor) -> Tensor:
        odds = torch.addmv(intercept, x.T, slopes[0])
        for knot, bend in zip(knots, slopes[1:], strict=True):
            odds.addmv_((x - knot[:, None]).abs_().T, bend)
        return odds.sigmoid_()

    return score
