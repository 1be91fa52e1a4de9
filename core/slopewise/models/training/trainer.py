"""The training loop that every network uses, under every optimizer."""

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
# Slow steps are reported this often, even between the steps at which the members are evaluated.
REPORT_EVERY_S = 0.2


@dataclass
class EarlyStopping:
    """The record of one member's losses, which decides when it stops."""

    max_steps: int
    patience: int
    target_error: float
    has_validation_set: bool
    running: bool = True
    best_loss: float = math.inf
    plateau: float = math.inf
    plateau_step: int = 0

    def is_due(self, step: int, evaluation_step: int) -> bool:
        """Return whether the member is evaluated at this step.

        Neither the clock nor another member's end decides this. A member with no stopping rule is evaluated only at
        its last step, so its last weights count.
        """
        has_rule = bool(self.has_validation_set or self.patience or self.target_error)
        return self.running and (step == self.max_steps or (step == evaluation_step and has_rule))

    def update(self, loss: float, training_error: float, step: int) -> bool:
        """Record an evaluation, decide whether to go on, and return whether this loss is the best so far."""
        if loss < self.plateau * (1 - MIN_IMPROVEMENT):
            self.plateau, self.plateau_step = loss, step
        stalled = 0 < self.patience <= step - self.plateau_step
        reached_target = training_error <= self.target_error
        self.running = math.isfinite(loss) and step < self.max_steps and not stalled and not reached_target
        is_best, self.best_loss = loss < self.best_loss, min(self.best_loss, loss)
        return is_best

    def fraction(self, step: int) -> float:
        """Return the share of its work that the member has done."""
        return step / self.max_steps if self.running else 1.0


def train_networks(
    members: Sequence[PopulationMember], context: FitContext, stage: str = "Training"
) -> list[NDArray[np.float32]]:
    """Train the members and return each one's best weights, which are NaN if it diverged at once.

    Only the last member's learning curves are reported.
    """
    if not members:
        return []
    groups, workers = group_members(members, context)
    last, quiet = len(members) - 1, replace(context, report=silent)
    tasks = [
        partial(_train_group, [members[index] for index in group], quiet, stage, last in group)
        for group in groups
    ]
    results = parallel_map(tasks, context.report, workers, use_processes=True)
    trained = {
        index: row
        for group, rows in zip(groups, results, strict=True)
        for index, row in zip(group, rows, strict=True)
    }
    return [trained[index] for index in range(len(members))]


def make_fitter(members: Sequence[PopulationMember], context: FitContext) -> Fitter:
    """Create the fitter for the family that the context's optimizer belongs to."""
    if issubclass(context.optimizer, Swarm):
        return SwarmFitter(members, context)
    if issubclass(context.optimizer, Descent):
        return DescentFitter(members, context)
    return LeastSquaresFitter(members, context)


@single_threaded()
@flush_denormals()
@torch.inference_mode()
def _train_group(
    members: Sequence[PopulationMember],
    context: FitContext,
    stage: str,
    reports_curves: bool,
    report: Reporter,
) -> NDArray[np.float32]:
    """Train one group as a batch until every member stops, and return their best weights `(members, size)`.

    The best weights have the lowest validation error or, without a validation set, the lowest penalised training
    error. The clock decides only how often progress is reported, never the result.
    """
    fitter, last = make_fitter(members, context), len(members) - 1

    @cache
    def validation(split: ValidationSplit) -> Objective | None:
        return Objective(fitter.network, split.validation, context.device) if split.validation else None

    validations = [validation(member.split) for member in members]
    stoppers = [
        EarlyStopping(steps, patience, member.settings.target_error, bool(member.split.validation))
        for member, steps, patience in zip(members, fitter.max_steps, fitter.patience, strict=True)
    ]
    best = torch.full_like(fitter.initial_weights, torch.nan)
    step, evaluation_step, steps_per_report, reported_at = 0, 0, 1, -math.inf
    while any(running := [stopper.running for stopper in stoppers]):
        if step == evaluation_step:
            evaluation_step = _next_evaluation_step(step, fitter.evaluation_interval)
        wants_snapshots = reports_curves and running[last]
        snapshot_step = (
            min(evaluation_step, fitter.next_snapshot_step(step)) if wants_snapshots else evaluation_step
        )
        steps = (
            min(step + steps_per_report, snapshot_step, *(w.max_steps for w in stoppers if w.running)) - step
        )
        started = time.perf_counter()
        weights = fitter.advance(steps, running)
        step += steps
        due = [index for index, stopper in enumerate(stoppers) if stopper.is_due(step, evaluation_step)]
        takes_snapshot = wants_snapshots and (
            step == snapshot_step or last in due or started - reported_at > REPORT_EVERY_S / 2
        )
        scored = sorted({*due, last}) if takes_snapshot else due
        training, held_out = (
            member_errors(sets, weights, scored) for sets in (fitter.objectives, validations)
        )
        if due:
            penalties = (weights.square() * fitter.penalty).sum(1).tolist()
            losses = [held_out[i] if validations[i] else training[i] + penalties[i] for i in due]
            better = [
                i for i, loss in zip(due, losses, strict=True) if stoppers[i].update(loss, training[i], step)
            ]
            best[better] = weights[better]
        fraction = sum(stopper.fraction(step) for stopper in stoppers) / len(stoppers)
        if takes_snapshot:
            statistics, swarm = fitter.snapshot(step)
            statistics |= {fitter.network.loss_name: training[last], "validation_loss": held_out[last]}
            values = {name: float(value) for name, value in statistics.items() if math.isfinite(value)}
            report(ProgressEvent(stage, fraction, step, values, swarm=swarm))
            reported_at = started
        else:
            report(ProgressEvent(stage, fraction))
        steps_per_report = math.ceil(steps * REPORT_EVERY_S / (time.perf_counter() - started))
    return best.cpu().numpy()


def _next_evaluation_step(step: int, interval: int) -> int:
    """Return the next multiple of `interval`, or an earlier step near the start, where the curves fall fastest."""
    return min(step + 1 + step // 3, step + interval - step % interval)
