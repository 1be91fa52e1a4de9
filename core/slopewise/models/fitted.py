"""`FittedModel`, the base class of all models, and the arguments of its fitting methods.

Importing this loads no torch, so a model's module can also hold its settings, which the dashboard reads as it
starts.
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
    """What the tasks of a batch share: the optimizer's class (None if the model needs none), seed, device and cores."""

    optimizer: Any
    seed: int
    device: torch.device
    report: Reporter
    workers: int = 1


@dataclass(frozen=True)
class FitTask:
    """One model to fit. A network stops early by `validation`, or else by a share that it takes from `training`."""

    settings: Any
    optimizer_settings: Any
    training: TrainingSet
    validation: TrainingSet | None = None


@dataclass(frozen=True, eq=False)
class FittedModel(ABC):
    """A trained model: its settings, its number of inputs and its learnt arrays.

    All that it has learnt is in the NumPy `arrays`, so it is saved as it is and can score on any device. A subclass
    writes `fit` and `scorer`.
    """

    # Whether `fit` releases the GIL for long enough that several fits gain from running on threads.
    fits_in_threads = False

    settings: Any
    inputs: int
    arrays: dict[str, NDArray[Any]]
    _scorers: dict[torch.device, Callable[[Tensor], Tensor]] = field(
        default_factory=dict, init=False, repr=False
    )

    @classmethod
    def fit(cls, settings: Any, samples: TrainingSet, context: FitContext) -> Self:
        """Train one model. A subclass that trains many as one batch overrides `fit_tasks` instead."""
        raise NotImplementedError

    @classmethod
    def fit_tasks(cls, tasks: Sequence[FitTask], context: FitContext) -> list[Self]:
        """Train one model for each task. The last task starts first, and only its learning curves are reported."""

        def fit_task(task: FitTask, report: Reporter) -> Any:
            task_report = (
                report
                if task is tasks[-1]
                else lambda event: report(ProgressEvent(event.stage, event.fraction))
            )
            model = cls.fit(task.settings, task.training, replace(context, report=task_report))
            report(ProgressEvent("Training", 1.0))
            return model

        calls = [partial(fit_task, task) for task in reversed(tasks)]
        return parallel_map(calls, context.report, context.workers if cls.fits_in_threads else 1)[::-1]

    @abstractmethod
    def scorer(self, device: torch.device) -> Callable[[Tensor], Tensor]:
        """Return the function from a chunk of inputs `(d, n)` on `device` to its scores `(n,)`."""

    @property
    def values_per_row(self) -> int:
        """The rough number of values that scoring holds for each row, which sets the size of a chunk."""
        return self.inputs + 16

    def predict(self, x: NDArray[np.floating], device: torch.device) -> NDArray[np.float32]:
        """Return a score from 0 to 1 for each row of `x`, which may be in C or Fortran order."""
        from slopewise.models.tensors import predict_in_chunks

        if x.ndim != 2 or x.shape[1] != self.inputs:
            raise ValueError(f"The model takes rows of {self.inputs} inputs, not an array of {x.shape}.")
        if device not in self._scorers:
            self._scorers[device] = self.scorer(device)
        return predict_in_chunks(self._scorers[device], x, self.values_per_row, device)

    def input_weights(self) -> NDArray[np.float64] | None:
        """Return each input's share of the model's weights, or None if the model has no such measure."""
        return None
