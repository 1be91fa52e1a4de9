"""The ensemble's scaling of continuous inputs, which is robust to their encoding and to long tails."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.classical.tree_inference import Arrays
from slopewise.models.tensors import to_device

_TAIL = 0.005
_MAX_CLASS_VALUES = 3  # a one-hot column says yes, no or unknown


def continuous_columns(x: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Return which columns hold continuous values rather than classes."""
    return np.array([len(np.unique(column)) > _MAX_CLASS_VALUES for column in x.T])


def weighted_quantiles(
    samples: TrainingSet, shares: NDArray[np.float64] | list[float]
) -> NDArray[np.float32]:
    """Return the columns' quantiles under the samples' weights, with a row for each of `shares`."""
    return np.quantile(
        samples.x, shares, axis=0, weights=samples.weight.astype(np.float64), method="inverted_cdf"
    )


def fit_scaling(samples: TrainingSet) -> Arrays:
    """Fit z-scores of values clipped to the central 99% of the samples, so that the ensemble does not extrapolate.

    Class columns are only centred: scaled up, a rare class would escape the penalty on its weights.
    """
    continuous = continuous_columns(samples.x)
    low, high = weighted_quantiles(samples, [_TAIL, 1 - _TAIL])
    has_spread = continuous & (low < high)
    low, high = np.where(has_spread, low, samples.x.min(0)), np.where(has_spread, high, samples.x.max(0))
    clipped = samples.x.clip(low, high).astype(np.float64)
    centre = np.average(clipped, axis=0, weights=samples.weight)
    deviation = np.sqrt(np.average((clipped - centre) ** 2, axis=0, weights=samples.weight))
    scale = np.where(has_spread, deviation, np.where(continuous, high - low, 1))
    return {"limits": np.array([low, high, centre, scale], np.float32)}


def make_scaler(arrays: Arrays, device: torch.device) -> Callable[[Tensor], Tensor]:
    """Return the function that clips and scales inputs `(d, n)` on `device`."""
    low, high, centre, scale = to_device(arrays["limits"], device)[:, :, None]
    return lambda x: x.clamp(low, high).sub_(centre).div_(scale)


def apply_scaling(samples: TrainingSet, arrays: Arrays) -> TrainingSet:
    """Return the samples with their inputs clipped and scaled by what `fit_scaling` gave."""
    host = torch.device("cpu")
    return replace(samples, x=make_scaler(arrays, host)(to_device(samples.x, host).T).T.numpy())
