"""The one training loop, for every network under every optimizer."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import torch
from numpy.typing import NDArray

from slopewise.models.fitted import FitContext
from slopewise.models.parallel import parallel_map
from slopewise.models.splits import ValidationSplit
from slopewise.models.tensors import flush_denormals, single_threaded
from slopewise.models.training.descent_fitter import DescentFitter
from slopewise.models.training.fitters import Fitter, LeastSquaresFitter, SwarmFitter
from slopewise.models.training.grouping import group_members
from slopewise.models.training.network import PopulationMember
from slopewise.models.training.objective import Objective, member_errors
from slopewise.optimizers.descent import Descent
from slopewise.optimizers.swarm import Swarm
from slopewise.progress import ProgressEvent, Reporter, silent

# A loss has to fall by this share to count as progress.
MIN_IMPROVEMENT = 1e-3
# Slow steps are reported this often, even between the steps at which the members are judged.
REPORT_EVERY_S = 0.2


@dataclass
class EarlyStopping:
    """Follows one member's losses, and decides when it stops."""

    max_steps: int
    patience: int
    target_error: float
    has_validation_set: bool
    running: bool = True
    best_loss: float = math.inf
    plateau: float = math.inf
    plateau_step: int = 0

    def is_due(self, step: int, regular: int) -> bool:
        """Neither the clock nor another member's end decides this. With no rule to stop by, the last weights count."""
        has_rule = bool(self.has_validation_set or self.patience or self.target_error)
        return self.running and (step == self.max_steps or (step == regular and has_rule))

    def update(self, loss: float, training_error: float, step: int) -> bool:
        """Whether these are the member's best weights so far."""
        if loss < self.plateau * (1 - MIN_IMPROVEMENT):
            self.plateau, self.plateau_step = loss, step
        stalled = 0 < self.patience <= step - self.plateau_step
        arrived = training_error <= self.target_error
        self.running = math.isfinite(loss) and step < self.max_steps and not stalled and not arrived
        is_best, self.best_loss = loss < self.best_loss, min(self.best_loss, loss)
        return is_best

    def fraction(self, step: int) -> float:
        """How much of its work the member has done."""
        return step / self.max_steps if self.running else 1.0


def train_networks(
    members: Sequence[PopulationMember], job: FitContext, stage: str = "Training"
) -> list[NDArray[np.float32]]:
    """Each member's best weights, or NaN if it diverged at once. The last member's curves are reported."""
    if not members:
        return []
    groups, lanes = group_members(members, job)
    last, quiet = len(members) - 1, replace(job, report=silent)
    works = [
        partial(_train_group, [members[index] for index in group], quiet, stage, last in group)
        for group in groups
    ]
    results = parallel_map(works, job.report, lanes, use_processes=True)
    trained = {
        index: row
        for group, rows in zip(groups, results, strict=True)
        for index, row in zip(group, rows, strict=True)
    }
    return [trained[index] for index in range(len(members))]


def make_fitter(members: Sequence[PopulationMember], job: FitContext) -> Fitter:
    """The fitter for the family that the job's optimizer belongs to."""
    if issubclass(job.optimizer, Swarm):
        return SwarmFitter(members, job)
    if issubclass(job.optimizer, Descent):
        return DescentFitter(members, job)
    return LeastSquaresFitter(members, job)


@single_threaded()
@flush_denormals()
@torch.inference_mode()
def _train_group(
    members: Sequence[PopulationMember], job: FitContext, stage: str, is_followed: bool, report: Reporter
) -> NDArray[np.float32]:
    fitter, last = make_fitter(members, job), len(members) - 1

    @cache
    def validation(samples: ValidationSplit) -> Objective | None:
        return Objective(fitter.network, samples.validation, job.device) if samples.validation else None

    validations = [validation(member.samples) for member in members]
    watches = [
        EarlyStopping(steps, patience, member.settings.target_error, bool(member.samples.validation))
        for member, steps, patience in zip(members, fitter.max_steps, fitter.patience, strict=True)
    ]
    best = torch.full_like(fitter.start, torch.nan)
    step, regular, affordable, reported = 0, 0, 1, -math.inf
    while any(running := [watch.running for watch in watches]):
        if step == regular:
            regular = _next_judgement(step, fitter.evaluation_interval)
        is_watched = is_followed and running[last]
        viewed = min(regular, fitter.next_snapshot_step(step)) if is_watched else regular
        steps = min(step + affordable, viewed, *(w.max_steps for w in watches if w.running)) - step
        started = time.perf_counter()
        weights = fitter.advance(steps, running)
        step += steps
        due = [index for index, watch in enumerate(watches) if watch.is_due(step, regular)]
        is_drawn = is_watched and (step == viewed or last in due or started - reported > REPORT_EVERY_S / 2)
        scored = sorted({*due, last}) if is_drawn else due
        training, held_out = (
            member_errors(sets, weights, scored) for sets in (fitter.objectives, validations)
        )
        if due:
            penalties = (weights.square() * fitter.penalty).sum(1).tolist()
            losses = [held_out[i] if validations[i] else training[i] + penalties[i] for i in due]
            better = [
                i for i, loss in zip(due, losses, strict=True) if watches[i].update(loss, training[i], step)
            ]
            best[better] = weights[better]
        fraction = sum(watch.fraction(step) for watch in watches) / len(watches)
        if is_drawn:
            figures, swarm = fitter.snapshot(step)
            figures |= {fitter.network.loss_name: training[last], "validation_loss": held_out[last]}
            values = {name: float(value) for name, value in figures.items() if math.isfinite(value)}
            report(ProgressEvent(stage, fraction, step, values, swarm=swarm))
            reported = started
        else:
            report(ProgressEvent(stage, fraction))
        affordable = math.ceil(steps * REPORT_EVERY_S / (time.perf_counter() - started))
    return best.cpu().numpy()


def _next_judgement(step: int, stride: int) -> int:
    """Every `stride` steps, and more often at the start, where the curves fall fastest."""
    return min(step + 1 + step // 3, step + stride - step % stride)
