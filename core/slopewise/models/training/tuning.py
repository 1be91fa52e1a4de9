"""Hyperparameter tuning by a swarm. Each training set has its own search, which sees no other samples."""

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
    model_class: type[FittedModel], plan: TrainingPlan, sets: Sequence[TrainingSet], context: FitContext
) -> list[TrainingPlan]:
    """Search the plan's space, and return the best untuned plan for each set.

    The candidates of all sets train together. Only the last set's search is reported.
    """
    tuning = plan.tuning
    assert tuning is not None
    space, iterations = dict(tuning.space), tuning.swarm.iterations
    optimizer = resolve_name(OPTIMIZERS[tuning.optimizer].implementation)
    swarm: Swarm = optimizer(tuning.swarm, len(sets), len(space), context.seed, context.device)
    scorer = _CandidateScorer(model_class, plan, tuning, sets, context.seed)
    stoppers = [EarlyStopping(iterations, tuning.swarm.patience, -1, has_validation_set=True) for _ in sets]
    best: CandidateSettings = {}
    logarithmic = tuple(name for name, dimension in space.items() if getattr(dimension, "log", False))
    objective_id = objective_fingerprint(
        [fold.validation for fold in scorer.folds[-1] if fold.validation], tuning.settings.fitness
    )
    snapshot = partial(
        SwarmSnapshot, logarithmic=logarithmic, population=tuning.swarm.population, objective_id=objective_id
    )
    for iteration in range(1, iterations + 1):
        if not any(running := [stopper.running for stopper in stoppers]):
            break
        stage = f"Searching settings, iteration {iteration} of {iterations}"
        report = sub_reporter(context.report, (iteration - 1) / iterations, iteration / iterations)
        candidates_by_set = [
            _to_settings(space, points) if runs else []
            for points, runs in zip(swarm.ask(), running, strict=True)
        ]
        positions = {name: [chosen[name] for chosen in candidates_by_set[-1]] for name in space}
        if running[-1]:
            report(
                ProgressEvent(
                    stage, 0, swarm=snapshot(iteration, positions, [None] * len(candidates_by_set[-1]), best)
                )
            )
        fitness = scorer.fitness(candidates_by_set, replace(context, report=trial_reporter(report, stage)))
        swarm.tell(torch.tensor(fitness, dtype=torch.float32, device=context.device))
        for stopper, lowest in zip(stoppers, swarm.best_fitness.tolist(), strict=True):
            if stopper.running:
                stopper.update(
                    min(lowest, 1.0), 0, iteration
                )  # a search whose candidates all diverged goes on
        if running[-1]:
            best = _to_settings(space, swarm.best)[-1]
            scored = snapshot(iteration, positions, fitness_for_display(fitness[-1].tolist()), best)
            report(ProgressEvent(stage, 1, iteration, swarm_statistics(swarm), swarm=scored))
    if not swarm.best_fitness.isfinite().all():
        raise InputError(
            "Training diverged with every setting that the search tried. "
            "Set a lower learning rate, or rescale the factors."
        )
    return [plan.with_settings(chosen) for chosen in _to_settings(space, swarm.best)]


def _to_settings(space: SearchSpace, points: torch.Tensor) -> list[CandidateSettings]:
    """Convert points of the swarm's cube, from -1 to 1, to settings."""
    return [settings_at(space, position) for position in ((points + 1) / 2).tolist()]


class _CandidateScorer:
    """The fitness of candidate settings on each set's inner folds, cached because a swarm often repeats itself."""

    def __init__(
        self,
        model_class: type[FittedModel],
        plan: TrainingPlan,
        tuning: TuningPlan,
        sets: Sequence[TrainingSet],
        seed: int,
    ) -> None:
        self.model_class, self.plan, self.tuning = model_class, plan, tuning
        self.folds = [self._folds(samples, np.random.default_rng([seed, 7])) for samples in sets]
        self.tasks_per_batch = max(
            1, min(MAX_TASKS, MAX_TRAINING_VALUES // 10 // model_value_count(plan, sets[0].x.shape[1]))
        )
        self.cache: dict[tuple[int, TrainingPlan], float] = {}

    def fitness(
        self, candidates_by_set: Sequence[Sequence[CandidateSettings]], context: FitContext
    ) -> np.ndarray:
        """Return the mean error `(sets, population)`: infinite for a set with no candidates, NaN where one diverged."""
        keys = [
            [(index, self.plan.with_settings(chosen)) for chosen in candidates]
            for index, candidates in enumerate(candidates_by_set)
        ]
        new = [key for key in dict.fromkeys(key for own in keys for key in own) if key not in self.cache]
        tasks = [
            FitTask(plan.settings, plan.optimizer_settings, fold.training, fold.validation)
            for index, plan in new
            for fold in self.folds[index]
        ]
        errors = []
        for start in range(0, len(tasks), self.tasks_per_batch):
            batch = tasks[start : start + self.tasks_per_batch]
            report = sub_reporter(context.report, start / len(tasks), (start + len(batch)) / len(tasks))
            trained = zip(
                self.model_class.fit_tasks(batch, replace(context, report=report)), batch, strict=True
            )
            errors += [self._error(model, task, context.device) for model, task in trained]
        self.cache |= zip(
            new, np.reshape(errors, (-1, len(self.folds[0]))).mean(axis=1).tolist(), strict=True
        )
        return np.array(
            [[self.cache[key] for key in own] or [np.inf] * self.tuning.swarm.population for own in keys]
        )

    def _folds(self, samples: TrainingSet, rng: np.random.Generator) -> list[ValidationSplit]:
        """Make a set's inner folds, with each side subsampled to the swarm's `fitness_samples`."""
        limit = self.tuning.swarm.fitness_samples
        folds = inner_folds(samples, self.tuning.settings.inner_folds, rng)
        return [
            ValidationSplit(
                subsample(fold.training, limit, rng),
                fold.validation and subsample(fold.validation, limit, rng),
            )
            for fold in folds
        ]

    def _error(self, model: FittedModel, task: FitTask, device: torch.device) -> float:
        """Return the model's weighted squared error or misclassification rate on the task's validation set."""
        assert task.validation is not None
        residuals = np.abs(model.predict(task.validation.x, device) - task.validation.y)
        errors = residuals.round() if self.tuning.settings.fitness == "misclassified" else residuals**2
        return float(np.average(errors, weights=task.validation.weight))
