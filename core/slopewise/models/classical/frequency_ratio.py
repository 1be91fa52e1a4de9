"""The frequency ratio method: the sum of each factor's landslide frequency."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from slopewise.models.base import TrainingSet
from slopewise.models.classical.logistic import Logistic
from slopewise.models.fitted import FitContext
from slopewise.models.settings import LogisticSettings


class FrequencyRatio(Logistic):
    """The sum of frequency ratios, on inputs in the `frequency` encoding.

    A logistic curve brings the sum to a score from 0 to 1, and keeps its order.
    """

    @classmethod
    def fit(cls, settings: Any, samples: TrainingSet, context: FitContext) -> Self:
        # The encoding divides each factor's ratios by their sum. Ratios average 1 over the area, which undoes that.
        mean = np.average(samples.x, axis=0, weights=samples.weight * (1 - samples.y))
        scale = np.divide(1, mean, out=np.zeros_like(mean), where=mean > 0)
        curve = Logistic.fit(
            LogisticSettings(), replace(samples, x=samples.x @ scale[:, None]), context
        ).arrays
        return cls(settings, len(scale), curve | {"coefficients": curve["coefficients"] * scale})
