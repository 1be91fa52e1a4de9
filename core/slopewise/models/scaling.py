"""A network's own scaling of its inputs, learnt from the samples that it fits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from slopewise.models.base import TrainingSet
from slopewise.models.network import Member
from slopewise.models.samples import Split

# Each column's "centre" and "scale"; empty for none.
Scaling = dict[str, NDArray[np.float32]]
Scaler = Callable[[TrainingSet], Scaling]


def unscaled(part: TrainingSet) -> Scaling:
    return {}


def z_scores(part: TrainingSet) -> Scaling:
    """Weighted z-scores, held back where a column is nearly constant so that a rare class stays modest."""
    centre = np.average(part.x, axis=0, weights=part.weight.astype(np.float64))
    deviation = np.sqrt(np.average((part.x - centre) ** 2, axis=0, weights=part.weight))
    span = np.ptp(part.x, axis=0)
    scale = np.where(span > 0, np.maximum(deviation, span / 6), 1)
    return {"centre": centre.astype(np.float32), "scale": scale.astype(np.float32)}


def unit_range(part: TrainingSet) -> Scaling:
    """Every column from 0 to 1, bearings and class columns included."""
    span = np.ptp(part.x, axis=0)
    return {"centre": part.x.min(axis=0), "scale": np.where(span > 0, span, np.float32(1))}


def rescaled(members: Sequence[Member], scalers: Sequence[Scaler]) -> tuple[list[Member], list[Scaling]]:
    """The members on scaled samples, which they share as they did before, and each one's scaling."""

    @cache
    def scaled(samples: Split, scaler: Scaler) -> tuple[Split, Scaling]:
        if not (scaling := scaler(samples.fitted)):
            return samples, scaling

        def apply(part: TrainingSet) -> TrainingSet:
            return replace(part, x=(part.x - scaling["centre"]) / scaling["scale"])

        return Split(apply(samples.fitted), samples.aside and apply(samples.aside)), scaling

    pairs = [scaled(member.samples, scaler) for member, scaler in zip(members, scalers, strict=True)]
    return [replace(m, samples=pair[0]) for m, pair in zip(members, pairs, strict=True)], [
        pair[1] for pair in pairs
    ]
