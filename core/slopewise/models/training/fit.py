"""Training any plans on several sets at once."""

from collections.abc import Sequence
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np
import torch

from slopewise.errors import InputError
from slopewise.models.base import TrainingSet
from slopewise.models.fitted import FitContext, FitTask, FittedModel
from slopewise.models.parallel import worker_count
from slopewise.models.registry import MODELS
from slopewise.models.training.limits import require_plans_fit_memory
from slopewise.models.training.plan import TrainingPlan, group_plans
from slopewise.models.training.tuning import tune_settings
from slopewise.optimizers import OPTIMIZERS
from slopewise.progress import Reporter, silent, sub_reporter

_TUNING = 0.85  # the search's share of the progress


def fit_models(
    plans: Sequence[TrainingPlan],
    sets: Sequence[TrainingSet],
    *,
    seed: int,
    device: torch.device,
    report: Reporter = silent,
) -> list[list[FittedModel]]:
    """For each plan, one trained model for each set, which owes nothing to the other plans and sets.

    The last set's curves are reported, so the final model's set goes there.
    """
    for part in sets:
        _check(part)
    require_plans_fit_memory(plans, sets[0].x.shape[1], len(sets))
    fitted: dict[int, list[FittedModel]] = {}
    for batch in group_plans(plans):
        own = sub_reporter(report, len(fitted) / len(plans), (len(fitted) + len(batch)) / len(plans))
        models = _fit_batch([plans[index] for index in batch], sets, seed, device, own)
        fitted |= {index: models[n * len(sets) : (n + 1) * len(sets)] for n, index in enumerate(batch)}
    return [fitted[index] for index in range(len(plans))]


def _fit_batch(
    plans: Sequence[TrainingPlan],
    sets: Sequence[TrainingSet],
    seed: int,
    device: torch.device,
    report: Reporter,
) -> list[FittedModel]:
    first = plans[0]
    kind: type[FittedModel] = resolve_name(MODELS[first.model].implementation)
    optimizer = first.optimizer and resolve_name(OPTIMIZERS[first.optimizer].implementation)
    job = FitContext(optimizer, seed, device, report, worker_count())
    chosen = [(plan, part) for plan in plans for part in sets]
    if first.tuning and first.tuning.space:
        tuned = tune_settings(kind, first, sets, replace(job, report=sub_reporter(report, 0, _TUNING)))
        chosen = list(zip(tuned, sets, strict=True))
        job = replace(job, report=sub_reporter(report, _TUNING, 1))
    tasks = [FitTask(plan.settings, plan.optimizer_settings, part) for plan, part in chosen]
    models = kind.fit_tasks(tasks, job)
    if any(np.isnan(values).any() for model in models for values in model.arrays.values()):
        raise InputError("Training diverged. Lower the learning rate, or rescale the factors.")
    return models


def _check(part: TrainingSet) -> None:
    for label, name in enumerate(("non-landslides", "landslides")):
        if not part.weight[part.y == label].any():
            raise InputError(f"A training set holds no {name}. Add samples, or use fewer folds.")
    if not np.isfinite(part.x).all():
        raise InputError("A factor has missing or infinite values among the samples. Fill or remove them.")
