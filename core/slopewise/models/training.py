"""Training any plans on several sets at once."""

from collections.abc import Sequence
from pkgutil import resolve_name

import numpy as np
import torch

from slopewise.errors import InputError
from slopewise.models import MODELS
from slopewise.models.base import Model, TrainingSet
from slopewise.models.fitted import Job
from slopewise.models.plan import Plan
from slopewise.optimizers import OPTIMIZERS
from slopewise.progress import Reporter, silent


def fit_models(
    plans: Sequence[Plan],
    sets: Sequence[TrainingSet],
    *old,
    seed: int,
    device: torch.device,
    report: Reporter = silent,
) -> list[list[Model]]:
    """For each plan, one trained model for each set, which owes nothing to the other plans and sets.

    The last set's curves are reported, so the final model's set goes there.
    """
    if old:  # TEMPORARY: until callers pass plans
        return fit_models([Plan(plans, sets, *old[:2])], old[2], seed=seed, device=device, report=report)[0]
    for part in sets:
        _check(part)
    models = []
    for plan in plans:
        optimizer = plan.optimizer and resolve_name(OPTIMIZERS[plan.optimizer].implementation)
        job = Job(optimizer, plan.optimizer_settings, seed, device, report)
        models.append(resolve_name(MODELS[plan.model].implementation).fit(plan.settings, sets, job))
    return models


def _check(part: TrainingSet) -> None:
    for label, name in enumerate(("non-landslides", "landslides")):
        if not part.weight[part.y == label].any():
            raise InputError(f"A training set holds no {name}. Add samples, or use fewer folds.")
    if not np.isfinite(part.x).all():
        raise InputError("A factor has missing or infinite values among the samples. Fill or remove them.")
