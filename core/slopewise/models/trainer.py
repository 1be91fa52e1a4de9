"""The one training loop, for every network under every optimizer."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from slopewise.errors import InputError
from slopewise.models.base import TrainingSet
from slopewise.models.fitted import Job
from slopewise.models.fitters import start_fitter
from slopewise.models.network import Network
from slopewise.models.objective import Objective
from slopewise.models.samples import split
from slopewise.models.settings import NetworkSettings
from slopewise.models.tensors import one_thread
from slopewise.progress import Event

# A loss has to fall by this share to count as progress.
LEAST_PROGRESS = 1e-3
# Slow steps are reported this often, even between the steps at which the sets are judged.
REPORT_EVERY_S = 0.2


@dataclass
class Watch:
    """Follows one set: keeps its best weights so far and decides when it stops."""

    training: Objective
    validation: Objective | None
    most_steps: int
    patience: int
    target_error: float
    running: bool = True
    weights: Tensor | None = None
    lowest: float = math.inf
    plateau: float = math.inf
    plateau_step: int = 0

    def losses(self, weights: Tensor) -> dict[str, float]:
        """The mean squared errors of the set's weights `(1, size)`."""
        losses = {"train_loss": float(self.training.error(weights))}
        if self.validation:
            losses["validation_loss"] = float(self.validation.error(weights))
        return losses

    def judge(self, weights: Tensor, step: int) -> dict[str, float]:
        """Judge weights by validation error, or by fitness if nothing was set aside. Give their losses."""
        losses = self.losses(weights)
        loss = losses["validation_loss"] if self.validation else float(self.training.fitness(weights))
        if loss < self.lowest:
            self.lowest, self.weights = loss, weights[0].clone()
        if loss < self.plateau * (1 - LEAST_PROGRESS):
            self.plateau, self.plateau_step = loss, step
        stalled = 0 < self.patience <= step - self.plateau_step
        arrived = losses["train_loss"] <= self.target_error
        self.running = math.isfinite(loss) and step < self.most_steps and not stalled and not arrived
        return losses

    def fraction(self, step: int) -> float:
        """How much of its work the set has done."""
        return step / self.most_steps if self.running else 1.0

    def result(self) -> NDArray[np.float32]:
        """The best weights that the set has had."""
        if self.weights is None:
            raise InputError("Training diverged at once. Lower the learning rate, or rescale the factors.")
        return self.weights.cpu().numpy()


@one_thread()
@torch.inference_mode()
def train(
    network: Network, settings: NetworkSettings, sets: Sequence[TrainingSet], job: Job
) -> list[NDArray[np.float32]]:
    """Each set's best weights. The curves that are reported are those of the last set."""
    splits = [split(part, settings.validation_share, np.random.default_rng([job.seed, 0])) for part in sets]
    fitter = start_fitter(network, [fitted for fitted, _ in splits], settings.ridge, job)
    watches = [
        Watch(
            training,
            Objective(network, aside, 0, job.device) if aside else None,
            most_steps,
            getattr(job.optimizer_settings, "patience_steps", None)
            or getattr(job.optimizer_settings, "patience", 0),
            settings.target_error,
        )
        for training, (_, aside), most_steps in zip(fitter.objectives, splits, fitter.most_steps, strict=True)
    ]
    step, regular, affordable = 0, 0, 1
    while any(running := [watch.running for watch in watches]):
        if step == regular:
            regular = _next_judgement(step, fitter.stride)
        steps = min(step + affordable, regular, *(w.most_steps for w in watches if w.running)) - step
        started = time.perf_counter()
        weights = fitter.advance(steps, running).unsqueeze(1)
        step += steps
        # Neither the clock nor another set's end decides when a set is judged.
        due = [i for i, w in enumerate(watches) if w.running and step in (regular, w.most_steps)]
        losses = {index: watches[index].judge(weights[index], step) for index in due}
        fraction = sum(watch.fraction(step) for watch in watches) / len(watches)
        if running[-1]:
            last = losses.get(len(watches) - 1) or watches[-1].losses(weights[-1])
            job.report(Event("Training", fraction, step, last | fitter.curves()))
        else:
            job.report(Event("Training", fraction))
        affordable = math.ceil(steps * REPORT_EVERY_S / (time.perf_counter() - started))
    return [watch.result() for watch in watches]


def _next_judgement(step: int, stride: int) -> int:
    """Every `stride` steps, and more often at the start, where the curves fall fastest."""
    return min(step + 1 + step // 4, step + stride - step % stride)
