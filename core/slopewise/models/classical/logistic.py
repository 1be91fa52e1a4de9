"""Logistic regression, the baseline."""

from collections.abc import Callable
from typing import Self

import numpy as np
import torch
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.fitted import FitContext, FittedModel
from slopewise.models.settings import LogisticSettings
from slopewise.models.tensors import to_device


class Logistic(FittedModel):
    """Logistic regression with a ridge penalty, fitted by scikit-learn in milliseconds and scored on the device."""

    @classmethod
    def fit(cls, settings: LogisticSettings, samples: TrainingSet, context: FitContext) -> Self:
        from sklearn.linear_model import LogisticRegression  # slow to import, and mapping does without it

        # Newton-CG copes with the collinear columns of a one-hot factor even with no penalty.
        regression = LogisticRegression(
            C=1 / settings.ridge if settings.ridge else np.inf, solver="newton-cg", tol=1e-7, max_iter=200
        ).fit(samples.x.astype(np.float64), samples.y, sample_weight=samples.weight)
        arrays = {
            "coefficients": regression.coef_.astype(np.float32),
            "intercept": regression.intercept_.astype(np.float32),
        }
        return cls(settings, samples.x.shape[1], arrays)

    def scorer(self, device: torch.device) -> Callable[[Tensor], Tensor]:
        coefficients = to_device(self.arrays["coefficients"], device)
        intercept = to_device(self.arrays["intercept"], device)
        return lambda x: torch.addmv(intercept, x.T, coefficients[0]).sigmoid_()
