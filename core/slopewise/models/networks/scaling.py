"""A network's own scaling of its inputs, learnt from the samples that it fits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from slopewise.models.base import TrainingSet
from slopewise.models.splits import ValidationSplit
from slopewise.models.training.network import PopulationMember

# Each column's "centre" and "scale"; empty for none.
Scaling = dict[str, NDArray[np.float32]]
Scaler = Callable[[TrainingSet], Scaling]


def no_scaling(part: TrainingSet) -> Scaling:
    return {}


def fit_zscore(part: TrainingSet) -> Scaling:
    """Weighted z-scores, held back where a column is nearly constant so that a rare class stays modest."""
    centre = np.average(part.x, axis=0, weights=part.weight.astype(np.float64))
    deviation = np.sqrt(np.average((part.x - centre) ** 2, axis=0, weights=part.weight))
    span = np.ptp(part.x, axis=0)
    scale = np.where(span > 0, np.maximum(deviation, span / 6), 1)
    return {"centre": centre.astype(np.float32), "scale": scale.astype(np.float32)}


def fit_minmax(part: TrainingSet) -> Scaling:
    """Every column from 0 to 1, bearings and class columns included."""
    span = np.ptp(part.x, axis=0)
    return {"centre": part.x.min(axis=0), "scale": np.where(span > 0, span, np.float32(1))}


def scale_members(
    members: Sequence[PopulationMember], scalers: Sequence[Scaler]
) -> tuple[list[PopulationMember], list[Scaling]]:
    """The members on scaled samples, which they share as they did before, and each one's scaling."""

    @cache
    def scaled(samples: ValidationSplit, scaler: Scaler) -> tuple[ValidationSplit, Scaling]:
        if not (scaling := scaler(samples.training)):
            return samples, scaling

        def apply(part: TrainingSet) -> TrainingSet:
            return replace(part, x=(part.x - scaling["centre"]) / scaling["scale"])

        return ValidationSplit(
            apply(samples.training), samples.validation and apply(samples.validation)
        ), scaling

    pairs = [scaled(member.samples, scaler) for member, scaler in zip(members, scalers, strict=True)]
    return [replace(m, samples=pair[0]) for m, pair in zip(members, pairs, strict=True)], [
        pair[1] for pair in pairs
    ]
