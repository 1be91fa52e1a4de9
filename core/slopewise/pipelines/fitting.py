"""Fitting pipelines on training parts, and on nothing else."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from slopewise.models import MODELS
from slopewise.models.base import TrainingSet
from slopewise.models.training import fit_models
from slopewise.pipelines.pipeline import Pipeline
from slopewise.pipelines.recipe import Recipe
from slopewise.progress import Reporter, silent
from slopewise.sampling.draw import balanced, draw_training_rows
from slopewise.sampling.samples import Samples
from slopewise.screening.encoding import Encoder, fit_encoder
from slopewise.units.base import Ids


def fit_pipelines(
    recipe: Recipe,
    samples: Samples,
    parts: Sequence[NDArray[np.bool_]],
    *,
    seed: int,
    device: torch.device,
    report: Reporter = silent,
) -> list[tuple[Pipeline, Ids]]:
    """One pipeline per part, with the rows that it learnt from. The models train together, as one batch."""
    drawn = [draw_training_rows(samples, part, recipe.sampling, seed).rows for part in parts]
    encoders, sets = zip(*(_training_set(recipe, samples, rows) for rows in drawn), strict=True)
    models = fit_models(
        recipe.model,
        recipe.settings,
        recipe.optimizer,
        recipe.optimizer_settings,
        sets,
        seed=seed,
        device=device,
        report=report,
    )
    return [
        (Pipeline(encoder, model), rows) for encoder, model, rows in zip(encoders, models, drawn, strict=True)
    ]


def _training_set(recipe: Recipe, samples: Samples, rows: Ids) -> tuple[Encoder, TrainingSet]:
    values, label = samples.values[rows], samples.label[rows]
    landslides, ground = samples.landslides[rows], samples.area_m2[rows]
    encoder = fit_encoder(
        samples.factors, values, landslides, ground, MODELS[recipe.model].encoding, recipe.screening
    )
    # Landslides are weighed against ground, so that a unit does not score high merely by being large.
    weight = balanced(label, np.where(label, landslides, ground))
    return encoder, TrainingSet(encoder.encode(values), label.astype(np.float32), weight.astype(np.float32))
