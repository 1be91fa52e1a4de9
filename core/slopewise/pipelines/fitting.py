"""Fitting pipelines on training parts, and on nothing else."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from slopewise.models.base import TrainingSet
from slopewise.models.training import fit_models
from slopewise.pipelines.pipeline import Pipeline
from slopewise.pipelines.recipe import Recipe
from slopewise.progress import Reporter, silent
from slopewise.sampling.draw import Draw, balanced, draw_training_rows, require_buffer_fits
from slopewise.sampling.folds import blocks_within
from slopewise.sampling.samples import Samples
from slopewise.screening.encoding import Encoder, fit_encoder
from slopewise.units.base import Ids

_INNER_BLOCKS = 60  # patches of a training part, which early stopping and tuning set aside whole


def fit_pipelines(
    recipes: Sequence[Recipe],
    samples: Samples,
    parts: Sequence[NDArray[np.bool_]],
    *,
    seed: int,
    device: torch.device,
    report: Reporter = silent,
) -> tuple[list[Draw], list[list[Pipeline]]]:
    """The rows drawn from each part, and for each recipe one pipeline a part.

    The recipes differ only in their plans, and the models all train together.
    """
    first = recipes[0]
    require_buffer_fits(samples, parts, first.sampling)
    draws = [draw_training_rows(samples, part, first.sampling, seed, first.pool_ratio) for part in parts]
    encoders, sets = zip(*(training_set(first, samples, draw.rows, seed) for draw in draws), strict=True)
    fitted = fit_models([recipe.plan for recipe in recipes], sets, seed=seed, device=device, report=report)
    return draws, [list(map(Pipeline, encoders, models)) for models in fitted]


def training_set(recipe: Recipe, samples: Samples, rows: Ids, seed: int) -> tuple[Encoder, TrainingSet]:
    values, label = samples.values[rows], samples.label[rows]
    landslides, ground = samples.landslides[rows], samples.area_m2[rows]
    encoder = fit_encoder(samples.factors, values, landslides, ground, recipe.encoding, recipe.screening)
    block = blocks_within(samples, rows, _INNER_BLOCKS, np.random.default_rng(seed))
    # Landslides are weighed against ground, so that a unit does not score high merely by being large. A unit
    # with a landslide is mostly ground too, and at coarse scales such units are half of it, so it enters twice.
    twice = np.flatnonzero(label) if samples.is_all_ground and recipe.sampling.takes_all_ground else rows[:0]
    entries = np.concatenate([np.arange(len(rows)), twice])
    y = np.concatenate([label, np.zeros(len(twice), bool)])
    weight = balanced(y, np.where(y, landslides[entries], ground[entries])).astype(np.float32)
    return encoder, TrainingSet(encoder.encode(values[entries]), y.astype(np.float32), weight, block[entries])
