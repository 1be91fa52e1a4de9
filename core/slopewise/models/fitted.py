"""The base of the registered models: settings and named arrays, scored a chunk at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.tensors import chunk_length, one_thread, to_device
from slopewise.progress import Reporter, share


@dataclass(frozen=True)
class Job:
    """How to train: the optimizer's class and settings (None if the model needs none), and where."""

    optimizer: Any
    optimizer_settings: Any
    seed: int
    device: torch.device
    report: Reporter


@dataclass(frozen=True)
class Task:
    """One model to fit. A network stops early by `aside`, or else by a share that it takes from `part`."""

    settings: Any
    optimizer_settings: Any
    part: TrainingSet
    aside: TrainingSet | None = None


@dataclass(frozen=True, eq=False)
class FittedModel(ABC):
    """All that a model has learnt is in `arrays`, on the host, so it is saved as it is and runs anywhere."""

    settings: Any
    inputs: int
    arrays: dict[str, NDArray[Any]]
    _scorers: dict[torch.device, Callable[[Tensor], Tensor]] = field(
        default_factory=dict, init=False, repr=False
    )

    @classmethod
    @abstractmethod
    def fit(cls, settings: Any, sets: Sequence[TrainingSet], job: Job) -> list[Self]:
        """One model for each set."""

    @classmethod
    def fit_tasks(cls, tasks: Sequence[Task], job: Job) -> list[Self]:
        """One model for each task, whose settings may differ."""
        models: list[Self] = []
        for settings, alike in groupby(tasks, key=lambda task: task.settings):
            sets = [task.part for task in alike]
            report = share(job.report, len(models) / len(tasks), (len(models) + len(sets)) / len(tasks))
            models += cls.fit(settings, sets, replace(job, report=report))
        return models

    @abstractmethod
    def scorer(self, device: torch.device) -> Callable[[Tensor], Tensor]:
        """The function from a chunk of inputs `(d, n)` on `device` to its scores `(n,)`."""

    @property
    def values_per_row(self) -> int:
        """About how many values scoring holds for each row, by which the rows are cut into chunks."""
        return self.inputs + 16

    @one_thread()
    @torch.inference_mode()
    def predict(self, x: NDArray[np.floating], device: torch.device) -> NDArray[np.float32]:
        """A score from 0 to 1 for each row of `x`, in C or Fortran order."""
        if x.ndim != 2 or x.shape[1] != self.inputs:
            raise ValueError(f"The model takes rows of {self.inputs} inputs, not an array of {x.shape}.")
        if device not in self._scorers:
            self._scorers[device] = self.scorer(device)
        score = self._scorers[device]
        scores = np.empty(len(x), np.float32)
        rows = chunk_length(self.values_per_row, device)
        for start in range(0, len(x), rows):
            chunk = to_device(x[start : start + rows], device)
            scores[start : start + rows] = score(chunk.T).cpu().numpy()
        return scores

    def input_weights(self) -> NDArray[np.float64] | None:
        """Each input column's share of the model's weights, where the model has such a reading."""
        return None
