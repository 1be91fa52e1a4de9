"""The frequency ratio method (Lee and Talib 2005): the sum of each factor's landslide frequency."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from slopewise.models.base import TrainingSet
from slopewise.models.fitted import Job
from slopewise.models.logistic import Logistic
from slopewise.models.settings import LogisticSettings


class FrequencyRatio(Logistic):
    """Takes the `frequency` encoding. A logistic curve of the sum brings it to 0 to 1 and keeps its order."""

    @classmethod
    def fit(cls, settings: Any, sets: Sequence[TrainingSet], job: Job) -> list[Self]:
        # A column is its frequencies over their sum, and over the ground frequencies average 1.
        means = [np.average(part.x, axis=0, weights=part.weight * (1 - part.y)) for part in sets]
        scales = [np.divide(1, mean, out=np.zeros_like(mean), where=mean > 0) for mean in means]
        sums = [replace(part, x=part.x @ scale[:, None]) for part, scale in zip(sets, scales, strict=True)]
        curves = [curve.arrays for curve in Logistic.fit(LogisticSettings(), sums, job)]
        return [
            cls(settings, len(scale), curve | {"coefficients": curve["coefficients"] * scale})
            for curve, scale in zip(curves, scales, strict=True)
        ]
