"""The frequency ratio method: the sum of each factor's landslide frequency."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from slopewise.models.base import TrainingSet
from slopewise.models.classical.logistic import Logistic
from slopewise.models.fitted import FitContext
from slopewise.models.settings import LogisticSettings


class FrequencyRatio(Logistic):
    """Takes the `frequency` encoding. A logistic curve of the sum brings it to 0 to 1 and keeps its order."""

    @classmethod
    def fit(cls, settings: Any, part: TrainingSet, job: FitContext) -> Self:
        # A column is its frequencies over their sum, and over the ground frequencies average 1.
        mean = np.average(part.x, axis=0, weights=part.weight * (1 - part.y))
        scale = np.divide(1, mean, out=np.zeros_like(mean), where=mean > 0)
        curve = Logistic.fit(LogisticSettings(), replace(part, x=part.x @ scale[:, None]), job).arrays
        return cls(settings, len(scale), curve | {"coefficients": curve["coefficients"] * scale})
