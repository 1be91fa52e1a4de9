"""A network's own scaling of its inputs, fitted on its training samples."""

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


def no_scaling(samples: TrainingSet) -> Scaling:
    """Return the empty scaling, which leaves the inputs as they are."""
    return {}


def fit_zscore(samples: TrainingSet) -> Scaling:
    """Fit weighted z-scores. The scale is at least a sixth of the range, so that a rare class's column stays small."""
    centre = np.average(samples.x, axis=0, weights=samples.weight.astype(np.float64))
    deviation = np.sqrt(np.average((samples.x - centre) ** 2, axis=0, weights=samples.weight))
    span = np.ptp(samples.x, axis=0)
    scale = np.where(span > 0, np.maximum(deviation, span / 6), 1)
    return {"centre": centre.astype(np.float32), "scale": scale.astype(np.float32)}


def fit_minmax(samples: TrainingSet) -> Scaling:
    """Fit a scaling of every column to the range 0 to 1, including circular and class columns."""
    span = np.ptp(samples.x, axis=0)
    return {"centre": samples.x.min(axis=0), "scale": np.where(span > 0, span, np.float32(1))}


def scale_members(
    members: Sequence[PopulationMember], scalers: Sequence[Scaler]
) -> tuple[list[PopulationMember], list[Scaling]]:
    """Return the members with scaled samples, and each one's scaling. Members that shared a split still do."""

    @cache
    def scale_split(split: ValidationSplit, scaler: Scaler) -> tuple[ValidationSplit, Scaling]:
        if not (scaling := scaler(split.training)):
            return split, scaling

        def apply(samples: TrainingSet) -> TrainingSet:
            return replace(samples, x=(samples.x - scaling["centre"]) / scaling["scale"])

        return ValidationSplit(apply(split.training), split.validation and apply(split.validation)), scaling

    pairs = [scale_split(member.split, scaler) for member, scaler in zip(members, scalers, strict=True)]
    return [replace(m, split=pair[0]) for m, pair in zip(members, pairs, strict=True)], [
        pair[1] for pair in pairs
    ]
