"""The one training loop, for every network under every optimizer."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import torch
from numpy.typing import NDArray

from slopewise.models.descent_fitter import DescentFitter
from slopewise.models.fitted import Job
from slopewise.models.fitters import Fitter, LeastSquaresFitter, SwarmFitter
from slopewise.models.grouping import group_members
from slopewise.models.lanes import side_by_side
from slopewise.models.network import Member
from slopewise.models.objective import Objective, errors
from slopewise.models.samples import Split
from slopewise.models.tensors import no_denormals, one_thread
from slopewise.optimizers.descent import Descent
from slopewise.optimizers.swarm import Swarm
from slopewise.progress import Event, Reporter, silent

# A loss has to fall by this share to count as progress.
LEAST_PROGRESS = 1e-3
# Slow steps are reported this often, even between the steps at which the members are judged.
REPORT_EVERY_S = 0.2


@dataclass
class Watch:
    """Follows one member's losses, and decides when it stops."""

    most_steps: int
    patience: int
    target_error: float
    is_validated: bool
    running: bool = True
    lowest: float = math.inf
    plateau: float = math.inf
    plateau_step: int = 0

    def is_due(self, step: int, regular: int) -> bool:
        """Neither the clock nor another member's end decides this. With no rule to stop by, the last weights count."""
        has_rule = bool(self.is_validated or self.patience or self.target_error)
        return self.running and (step == self.most_steps or (step == regular and has_rule))

    def judge(self, loss: float, training_error: float, step: int) -> bool:
        """Whether these are the member's best weights so far."""
        if loss < self.plateau * (1 - LEAST_PROGRESS):
            self.plateau, self.plateau_step = loss, step
        stalled = 0 < self.patience <= step - self.plateau_step
        arrived = training_error <= self.target_error
        self.running = math.isfinite(loss) and step < self.most_steps and not stalled and not arrived
        is_best, self.lowest = loss < self.lowest, min(self.lowest, loss)
        return is_best

    def fraction(self, step: int) -> float:
        """How much of its work the member has done."""
        return step / self.most_steps if self.running else 1.0


def train(members: Sequence[Member], job: Job, stage: str = "Training") -> list[NDArray[np.float32]]:
    """Each member's best weights, or NaN if it diverged at once. The last member's curves are reported."""
    if not members:
        return []
    groups, lanes = group_members(members, job)
    last, quiet = len(members) - 1, replace(job, report=silent)
    works = [
        partial(_train_group, [members[index] for index in group], quiet, stage, last in group)
        for group in groups
    ]
    results = side_by_side(works, job.report, lanes, apart=True)
    trained = {
        index: row
        for group, rows in zip(groups, results, strict=True)
        for index, row in zip(group, rows, strict=True)
    }
    return [trained[index] for index in range(len(members))]


def start_fitter(members: Sequence[Member], job: Job) -> Fitter:
    """The fitter for the family that the job's optimizer belongs to."""
    if issubclass(job.optimizer, Swarm):
        return SwarmFitter(members, job)
    if issubclass(job.optimizer, Descent):
        return DescentFitter(members, job)
    return LeastSquaresFitter(members, job)


@one_thread()
@no_denormals()
@torch.inference_mode()
def _train_group(
    members: Sequence[Member], job: Job, stage: str, is_followed: bool, report: Reporter
) -> NDArray[np.float32]:
    fitter, last = start_fitter(members, job), len(members) - 1

    @cache
    def validation(samples: Split) -> Objective | None:
        return Objective(fitter.network, samples.aside, job.device) if samples.aside else None

    validations = [validation(member.samples) for member in members]
    watches = [
        Watch(steps, patience, member.settings.target_error, bool(member.samples.aside))
        for member, steps, patience in zip(members, fitter.most_steps, fitter.patience, strict=True)
    ]
    best = torch.full_like(fitter.start, torch.nan)
    step, regular, affordable, reported = 0, 0, 1, -math.inf
    while any(running := [watch.running for watch in watches]):
        if step == regular:
            regular = _next_judgement(step, fitter.stride)
        is_watched = is_followed and running[last]
        viewed = min(regular, fitter.next_view(step)) if is_watched else regular
        steps = min(step + affordable, viewed, *(w.most_steps for w in watches if w.running)) - step
        started = time.perf_counter()
        weights = fitter.advance(steps, running)
        step += steps
        due = [index for index, watch in enumerate(watches) if watch.is_due(step, regular)]
        is_drawn = is_watched and (step == viewed or last in due or started - reported > REPORT_EVERY_S / 2)
        scored = sorted({*due, last}) if is_drawn else due
        training, held_out = (errors(sets, weights, scored) for sets in (fitter.objectives, validations))
        if due:
            penalties = (weights.square() * fitter.penalty).sum(1).tolist()
            losses = [held_out[i] if validations[i] else training[i] + penalties[i] for i in due]
            better = [
                i for i, loss in zip(due, losses, strict=True) if watches[i].judge(loss, training[i], step)
            ]
            best[better] = weights[better]
        fraction = sum(watch.fraction(step) for watch in watches) / len(watches)
        if is_drawn:
            figures, swarm = fitter.view(step)
            figures |= {fitter.network.curve: training[last], "validation_loss": held_out[last]}
            values = {name: float(value) for name, value in figures.items() if math.isfinite(value)}
            report(Event(stage, fraction, step, values, swarm=swarm))
            reported = started
        else:
            report(Event(stage, fraction))
        affordable = math.ceil(steps * REPORT_EVERY_S / (time.perf_counter() - started))
    return best.cpu().numpy()


def _next_judgement(step: int, stride: int) -> int:
    """Every `stride` steps, and more often at the start, where the curves fall fastest."""
    return min(step + 1 + step // 3, step + stride - step % stride)
