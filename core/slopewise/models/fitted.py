"""The base of the registered models: settings and named arrays, scored a chunk at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.tensors import chunk_length, one_thread, to_device
from slopewise.progress import Reporter


@dataclass(frozen=True)
class Job:
    """How to train: the optimizer's class and settings (None if the model needs none), and where."""

    optimizer: Any
    optimizer_settings: Any
    seed: int
    device: torch.device
    report: Reporter


@dataclass(frozen=True, eq=False)
class FittedModel(ABC):
    """All that a model has learnt is in `arrays`, on the host, so it is saved as it is and runs anywhere."""

    settings: Any
    inputs: int
    arrays: dict[str, NDArray[np.float32]]

    @classmethod
    @abstractmethod
    def fit(cls, settings: Any, sets: Sequence[TrainingSet], job: Job) -> list[Self]:
        """One model for each set."""

    @abstractmethod
    def scorer(self, device: torch.device) -> Callable[[Tensor], Tensor]:
        """The function from a chunk of inputs `(d, n)` on `device` to its scores `(n,)`."""

    @one_thread()
    def predict(self, x: NDArray[np.floating], device: torch.device) -> NDArray[np.float32]:
        """A score from 0 to 1 for each row of `x`, in C or Fortran order."""
        if x.ndim != 2 or x.shape[1] != self.inputs:
            raise ValueError(f"The model takes rows of {self.inputs} inputs, not an array of {x.shape}.")
        score = self.scorer(device)
        scores = np.empty(len(x), np.float32)
        rows = chunk_length(self.inputs + 16, device)
        for start in range(0, len(x), rows):
            chunk = to_device(x[start : start + rows], device)
            scores[start : start + rows] = score(chunk.T).cpu().numpy()
        return scores

    def input_weights(self) -> NDArray[np.float64] | None:
        """Each input column's share of the model's weights, where the model has such a reading."""
        return None
