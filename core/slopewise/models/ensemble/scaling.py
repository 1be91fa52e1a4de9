"""Bringing measured inputs to one scale, however they were encoded and however long their tails."""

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
_MOST_CLASS_VALUES = 3  # a one-hot column says yes, no or unknown


def continuous_columns(x: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Which columns hold measurements rather than classes."""
    return np.array([len(np.unique(column)) > _MOST_CLASS_VALUES for column in x.T])


def weighted_quantiles(part: TrainingSet, shares: NDArray[np.float64] | list[float]) -> NDArray[np.float32]:
    """A row for each share, with both classes weighing the same."""
    return np.quantile(part.x, shares, axis=0, weights=part.weight.astype(np.float64), method="inverted_cdf")


def fit_scaling(part: TrainingSet) -> Arrays:
    """Z-scores of values held within the bulk of the samples, so that no member extrapolates.

    Class columns stay as they are: scaled up, a rare class would escape the penalty on its weights.
    """
    measured = continuous_columns(part.x)
    low, high = weighted_quantiles(part, [_TAIL, 1 - _TAIL])
    has_bulk = measured & (low < high)
    low, high = np.where(has_bulk, low, part.x.min(0)), np.where(has_bulk, high, part.x.max(0))
    held = part.x.clip(low, high).astype(np.float64)
    centre = np.average(held, axis=0, weights=part.weight)
    deviation = np.sqrt(np.average((held - centre) ** 2, axis=0, weights=part.weight))
    scale = np.where(has_bulk, deviation, np.where(measured, high - low, 1))
    return {"limits": np.array([low, high, centre, scale], np.float32)}


def make_scaler(arrays: Arrays, device: torch.device) -> Callable[[Tensor], Tensor]:
    """The function that scales inputs `(d, n)`."""
    low, high, centre, scale = to_device(arrays["limits"], device)[:, :, None]
    return lambda x: x.clamp(low, high).sub_(centre).div_(scale)


def apply_scaling(part: TrainingSet, arrays: Arrays) -> TrainingSet:
    host = torch.device("cpu")
    return replace(part, x=make_scaler(arrays, host)(to_device(part.x, host).T).T.numpy())
