"""A swarm's search for a model's settings. Each training set has its own search, which sees nothing else."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name

import numpy as np
import torch

from slopewise.errors import InputError
from slopewise.models.base import TrainingSet
from slopewise.models.dimensions import SearchSpace, SettingValue
from slopewise.models.fitted import FitContext, FitTask, FittedModel
from slopewise.models.splits import ValidationSplit, inner_folds, subsample
from slopewise.models.training.fitters import fitness_for_display, objective_fingerprint, swarm_statistics
from slopewise.models.training.limits import MAX_TRAINING_VALUES, model_value_count
from slopewise.models.training.plan import TrainingPlan, TuningPlan
from slopewise.models.training.search_space import settings_at
from slopewise.models.training.trainer import EarlyStopping
from slopewise.optimizers import OPTIMIZERS
from slopewise.optimizers.swarm import Swarm
from slopewise.progress import ProgressEvent, SwarmSnapshot, sub_reporter, trial_reporter

CandidateSettings = dict[str, SettingValue]

# Candidates train in batches of at most this many, whose models take at most a tenth of the memory allowed.
MAX_TASKS = 2048


def tune_settings(
    kind: type[FittedModel], plan: TrainingPlan, sets: Sequence[TrainingSet], job: FitContext
) -> list[TrainingPlan]:
    """The best untuned plan for each set. All sets' candidates train together; the last set's search is reported."""
    tuning = plan.tuning
    assert tuning is not None
    space, iterations = dict(tuning.space), tuning.swarm.iterations
    optimizer = resolve_name(OPTIMIZERS[tuning.optimizer].implementation)
    swarm: Swarm = optimizer(tuning.swarm, len(sets), len(space), job.seed, job.device)
    judge = _Judge(kind, plan, tuning, sets, job.seed)
    watches = [EarlyStopping(iterations, tuning.swarm.patience, -1, has_validation_set=True) for _ in sets]
    best: CandidateSettings = {}
    logarithmic = tuple(name for name, dimension in space.items() if getattr(dimension, "log", False))
    judged_on = objective_fingerprint(
        [fold.validation for fold in judge.folds[-1] if fold.validation], tuning.settings.fitness
    )
    view = partial(
        SwarmSnapshot, logarithmic=logarithmic, population=tuning.swarm.population, objective_id=judged_on
    )
    for iteration in range(1, iterations + 1):
        if not any(running := [watch.running for watch in watches]):
            break
        stage = f"Searching settings, iteration {iteration} of {iterations}"
        report = sub_reporter(job.report, (iteration - 1) / iterations, iteration / iterations)
        asked = [
            _found(space, points) if runs else [] for points, runs in zip(swarm.ask(), running, strict=True)
        ]
        positions = {name: [found[name] for found in asked[-1]] for name in space}
        if running[-1]:
            report(ProgressEvent(stage, 0, swarm=view(iteration, positions, [None] * len(asked[-1]), best)))
        fitness = judge.fitness(asked, replace(job, report=trial_reporter(report, stage)))
        swarm.tell(torch.tensor(fitness, dtype=torch.float32, device=job.device))
        for watch, lowest in zip(watches, swarm.best_fitness.tolist(), strict=True):
            if watch.running:
                watch.update(min(lowest, 1.0), 0, iteration)  # a search whose candidates all diverged goes on
        if running[-1]:
            best = _found(space, swarm.best)[-1]
            scored = view(iteration, positions, fitness_for_display(fitness[-1].tolist()), best)
            report(ProgressEvent(stage, 1, iteration, swarm_statistics(swarm), swarm=scored))
    if not swarm.best_fitness.isfinite().all():
        raise InputError(
            "Every candidate of the search diverged. Set a lower learning rate, or rescale the factors."
        )
    return [plan.with_settings(found) for found in _found(space, swarm.best)]


def _found(space: SearchSpace, points: torch.Tensor) -> list[CandidateSettings]:
    return [settings_at(space, places) for places in ((points + 1) / 2).tolist()]


class _Judge:
    """Scores candidates on each set's inner folds, and remembers them, since a swarm often repeats itself."""

    def __init__(
        self,
        kind: type[FittedModel],
        plan: TrainingPlan,
        tuning: TuningPlan,
        sets: Sequence[TrainingSet],
        seed: int,
    ) -> None:
        self.kind, self.plan, self.tuning = kind, plan, tuning
        self.folds = [self._folds(part, np.random.default_rng([seed, 7])) for part in sets]
        self.at_once = max(
            1, min(MAX_TASKS, MAX_TRAINING_VALUES // 10 // model_value_count(plan, sets[0].x.shape[1]))
        )
        self.known: dict[tuple[int, TrainingPlan], float] = {}

    def fitness(self, asked: Sequence[Sequence[CandidateSettings]], job: FitContext) -> np.ndarray:
        """`(sets, population)`, infinite where nothing was asked and NaN where training diverged."""
        keys = [
            [(index, self.plan.with_settings(found)) for found in candidates]
            for index, candidates in enumerate(asked)
        ]
        new = [key for key in dict.fromkeys(key for own in keys for key in own) if key not in self.known]
        tasks = [
            FitTask(plan.settings, plan.optimizer_settings, fold.training, fold.validation)
            for index, plan in new
            for fold in self.folds[index]
        ]
        errors = []
        for start in range(0, len(tasks), self.at_once):
            batch = tasks[start : start + self.at_once]
            report = sub_reporter(job.report, start / len(tasks), (start + len(batch)) / len(tasks))
            trained = zip(self.kind.fit_tasks(batch, replace(job, report=report)), batch, strict=True)
            errors += [self._error(model, task, job.device) for model, task in trained]
        self.known |= zip(
            new, np.reshape(errors, (-1, len(self.folds[0]))).mean(axis=1).tolist(), strict=True
        )
        return np.array(
            [[self.known[key] for key in own] or [np.inf] * self.tuning.swarm.population for own in keys]
        )

    def _folds(self, part: TrainingSet, rng: np.random.Generator) -> list[ValidationSplit]:
        limit = self.tuning.swarm.fitness_samples
        folds = inner_folds(part, self.tuning.settings.inner_folds, rng)
        return [
            ValidationSplit(
                subsample(fold.training, limit, rng),
                fold.validation and subsample(fold.validation, limit, rng),
            )
            for fold in folds
        ]

    def _error(self, model: FittedModel, task: FitTask, device: torch.device) -> float:
        assert task.validation is not None
        miss = np.abs(model.predict(task.validation.x, device) - task.validation.y)
        errors = miss.round() if self.tuning.settings.fitness == "misclassified" else miss**2
        return float(np.average(errors, weights=task.validation.weight))
