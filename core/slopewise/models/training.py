"""Training any registered model on several sets at once."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch

from slopewise.errors import InputError
from slopewise.models import MODELS
from slopewise.models.base import Model, TrainingSet
from slopewise.models.fitted import Job
from slopewise.optimizers import OPTIMIZERS
from slopewise.progress import Reporter, silent


def fit_models(
    model: str,
    settings: Any,
    optimizer: str | None,
    optimizer_settings: Any,
    sets: Sequence[TrainingSet],
    *,
    seed: int,
    device: torch.device,
    report: Reporter = silent,
) -> list[Model]:
    """One trained model for each set, which owes nothing to the other sets.

    The last set's curves are reported, so the final model's set goes there. None for the optimizer, or for
    its settings, takes the model's default.
    """
    spec = MODELS[model]
    if optimizer is not None and optimizer not in spec.optimizers:
        remedy = f"Use one of: {', '.join(spec.optimizers)}." if spec.optimizers else "It needs none."
        raise InputError(f"The model '{model}' cannot be trained by the optimizer '{optimizer}'. {remedy}")
    for part in sets:
        _check(part)
    optimizer_type = None
    if spec.optimizers:
        optimizer = optimizer or spec.optimizers[0]
        optimizer_type = resolve_name(OPTIMIZERS[optimizer].implementation)
        if optimizer_settings is None:
            optimizer_settings = OPTIMIZERS[optimizer].settings(**spec.optimizer_defaults.get(optimizer, {}))
    job = Job(optimizer_type, optimizer_settings, seed, device, report)
    return resolve_name(spec.implementation).fit(settings, sets, job)


def _check(part: TrainingSet) -> None:
    for label, name in enumerate(("non-landslides", "landslides")):
        if not part.weight[part.y == label].any():
            raise InputError(f"A training set holds no {name}. Add samples, or use fewer folds.")
    if not np.isfinite(part.x).all():
        raise InputError("A factor has missing or infinite values among the samples. Fill or remove them.")
