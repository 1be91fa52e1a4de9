"""`fit_models`, the entry point that tunes and trains any plans on several training sets at once."""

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

_TUNING_SHARE = 0.85  # the search's share of the progress


def fit_models(
    plans: Sequence[TrainingPlan],
    sets: Sequence[TrainingSet],
    *,
    seed: int,
    device: torch.device,
    report: Reporter = silent,
) -> list[list[FittedModel]]:
    """Train every plan on every set, and return the models by plan and then by set.

    No model depends on the other plans and sets. Only the last set's learning curves are reported, so put the final
    model's set last.
    """
    for samples in sets:
        _require_trainable(samples)
    require_plans_fit_memory(plans, sets[0].x.shape[1], len(sets))
    fitted: dict[int, list[FittedModel]] = {}
    for batch in group_plans(plans):
        batch_report = sub_reporter(report, len(fitted) / len(plans), (len(fitted) + len(batch)) / len(plans))
        models = _fit_batch([plans[index] for index in batch], sets, seed, device, batch_report)
        fitted |= {index: models[n * len(sets) : (n + 1) * len(sets)] for n, index in enumerate(batch)}
    return [fitted[index] for index in range(len(plans))]


def _fit_batch(
    plans: Sequence[TrainingPlan],
    sets: Sequence[TrainingSet],
    seed: int,
    device: torch.device,
    report: Reporter,
) -> list[FittedModel]:
    """Tune and train one group from `group_plans`. The models come in order of plan and then of set."""
    first = plans[0]
    model_class: type[FittedModel] = resolve_name(MODELS[first.model].implementation)
    optimizer = first.optimizer and resolve_name(OPTIMIZERS[first.optimizer].implementation)
    context = FitContext(optimizer, seed, device, report, worker_count())
    chosen = [(plan, samples) for plan in plans for samples in sets]
    if first.tuning and first.tuning.space:
        tuned = tune_settings(
            model_class, first, sets, replace(context, report=sub_reporter(report, 0, _TUNING_SHARE))
        )
        chosen = list(zip(tuned, sets, strict=True))
        context = replace(context, report=sub_reporter(report, _TUNING_SHARE, 1))
    tasks = [FitTask(plan.settings, plan.optimizer_settings, samples) for plan, samples in chosen]
    models = model_class.fit_tasks(tasks, context)
    if any(np.isnan(values).any() for model in models for values in model.arrays.values()):
        raise InputError(
            "Training diverged: the model's weights grew without limit. "
            "Lower the learning rate, or rescale the factors."
        )
    return models


def _require_trainable(samples: TrainingSet) -> None:
    """Refuse a set that lacks a class or holds values that are not finite."""
    for label, name in enumerate(("non-landslides", "landslides")):
        if not samples.weight[samples.y == label].any():
            raise InputError(f"A training set holds no {name}. Add samples, or use fewer folds.")
    if not np.isfinite(samples.x).all():
        raise InputError("A factor has missing or infinite values among the samples. Fill or remove them.")
