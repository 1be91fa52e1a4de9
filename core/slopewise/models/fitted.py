"""The base of the registered models: settings and named arrays, scored a chunk at a time.

This loads no torch, so a model's file can hold its settings too, which the dashboard reads as it starts.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from slopewise.models.base import TrainingSet
from slopewise.models.parallel import parallel_map
from slopewise.progress import ProgressEvent, Reporter

if TYPE_CHECKING:
    import torch
    from torch import Tensor


@dataclass(frozen=True)
class FitContext:
    """How to train: the optimizer's class (None if the model needs none), and where."""

    optimizer: Any
    seed: int
    device: torch.device
    report: Reporter
    workers: int = 1


@dataclass(frozen=True)
class FitTask:
    """One model to fit. A network stops early by `aside`, or else by a share that it takes from `part`."""

    settings: Any
    optimizer_settings: Any
    training: TrainingSet
    validation: TrainingSet | None = None


@dataclass(frozen=True, eq=False)
class FittedModel(ABC):
    """All that a model has learnt is in `arrays`, on the host, so it is saved as it is and runs anywhere."""

    # Whether `fit` frees the interpreter for long enough that several gain from running on threads.
    fits_in_threads = False

    settings: Any
    inputs: int
    arrays: dict[str, NDArray[Any]]
    _scorers: dict[torch.device, Callable[[Tensor], Tensor]] = field(
        default_factory=dict, init=False, repr=False
    )

    @classmethod
    def fit(cls, settings: Any, part: TrainingSet, job: FitContext) -> Self:
        """One model. A kind that trains many as one batch replaces `fit_tasks` instead."""
        raise NotImplementedError

    @classmethod
    def fit_tasks(cls, tasks: Sequence[FitTask], job: FitContext) -> list[Self]:
        """One model for each task, whose settings may differ. The last goes first, and alone has curves."""

        def work(task: FitTask, report: Reporter) -> Any:
            own = (
                report
                if task is tasks[-1]
                else lambda event: report(ProgressEvent(event.stage, event.fraction))
            )
            model = cls.fit(task.settings, task.training, replace(job, report=own))
            report(ProgressEvent("Training", 1.0))
            return model

        works = [partial(work, task) for task in reversed(tasks)]
        return parallel_map(works, job.report, job.workers if cls.fits_in_threads else 1)[::-1]

    @abstractmethod
    def scorer(self, device: torch.device) -> Callable[[Tensor], Tensor]:
        """The function from a chunk of inputs `(d, n)` on `device` to its scores `(n,)`."""

    @property
    def values_per_row(self) -> int:
        """About how many values scoring holds for each row, by which the rows are cut into chunks."""
        return self.inputs + 16

    def predict(self, x: NDArray[np.floating], device: torch.device) -> NDArray[np.float32]:
        """A score from 0 to 1 for each row of `x`, in C or Fortran order."""
        from slopewise.models.tensors import predict_in_chunks

        if x.ndim != 2 or x.shape[1] != self.inputs:
            raise ValueError(f"The model takes rows of {self.inputs} inputs, not an array of {x.shape}.")
        if device not in self._scorers:
            self._scorers[device] = self.scorer(device)
        return predict_in_chunks(self._scorers[device], x, self.values_per_row, device)

    def input_weights(self) -> NDArray[np.float64] | None:
        """Each input column's share of the model's weights, where the model has such a reading."""
        return None
