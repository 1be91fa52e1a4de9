"""Fitting pipelines, each on its own training split and on nothing else."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial import KDTree

from slopewise.arrays import Ids, Values
from slopewise.errors import InputError
from slopewise.models.base import TrainingSet
from slopewise.models.registry import MODELS
from slopewise.models.splits import inner_validation_masks, split_by_mask
from slopewise.models.training.fit import fit_models
from slopewise.models.training.limits import require_training_memory
from slopewise.models.training.plan import TrainingPlan
from slopewise.pipelines.pipeline import Pipeline
from slopewise.pipelines.recipe import Recipe
from slopewise.progress import Reporter, silent
from slopewise.sampling.draw import (
    TrainingRows,
    balance_class_weights,
    require_buffer_fits,
    sample_training_rows,
)
from slopewise.sampling.folds import assign_spatial_blocks
from slopewise.sampling.samples import Samples
from slopewise.screening.encoding import Encoder, fit_encoder
from slopewise.screening.imputation import impute_informative_missing

_INNER_BLOCKS = 60  # blocks of a training split, which early stopping and tuning hold out whole
_THRESHOLD_CELLS = 64  # of each unit, which are scored to set a threshold


def fit_pipelines(
    recipes: Sequence[Recipe],
    samples: Samples,
    splits: Sequence[NDArray[np.bool_]],
    *,
    seed: int,
    device: torch.device,
    report: Reporter = silent,
) -> tuple[list[TrainingRows], list[list[Pipeline]]]:
    """Fit each recipe on each split, which is a mask of the samples that may be trained on.

    Return the rows drawn from each split, and for each recipe one pipeline for each split. If the samples have
    `cells`, a split takes the cells of its units, and the rows are theirs.

    The recipes must differ only in their plans, since the models all train as one batch.
    """
    first = recipes[0]
    if cells := samples.cells:
        samples, splits = cells.samples, [cells.within(split) for split in splits]
        _require_cells_of_both_classes(samples, splits)
    require_buffer_fits(samples, splits, first.sampling)
    draws = [
        sample_training_rows(samples, split, first.sampling, seed, first.negative_ratio) for split in splits
    ]
    encoders = [fit_recipe_encoder(first, samples, draw.rows) for draw in draws]
    rows, inputs = sum(len(draw.rows) for draw in draws), encoders[0].width
    require_training_memory(
        2 * rows * inputs,  # training makes a copy
        f"{len(splits)} training sets of {rows // len(splits):,} samples and {inputs:,} inputs",
        "Lower `share` under [sampling] or `ratio` under [sampling], or use fewer folds, factors or classes.",
    )
    sets = [
        make_training_set(first, samples, draw.rows, encoder, seed)
        for draw, encoder in zip(draws, encoders, strict=True)
    ]
    fitted = fit_models([recipe.plan for recipe in recipes], sets, seed=seed, device=device, report=report)
    return draws, [list(map(Pipeline, encoders, models)) for models in fitted]


def _require_cells_of_both_classes(samples: Samples, splits: Sequence[NDArray[np.bool_]]) -> None:
    """Refuse splits whose units have landslides and stable ground, but whose searched cells lack one of the two."""
    if any(np.bincount(samples.label[split & samples.trainable], minlength=2).min() < 2 for split in splits):
        raise InputError(
            "The cells inside the units leave a fold with no landslides or no non-landslides to learn from. Check "
            'that the landslides lie in the mapped area, or set `learn_on` under [[models]] to "units".'
        )


def predict_rows(
    pipeline: Pipeline, samples: Samples, rows: Ids, device: torch.device, max_cells: int | None = None
) -> Values:
    """Score rows by their own values or, if the samples have `cells`, by the mean odds of up to `max_cells` each."""
    predict = partial(pipeline.predict, device=device)
    if samples.cells:
        return samples.cells.members.score(predict, samples.ids[rows], max_cells)
    return predict(samples.values[rows])


def fit_recipe_encoder(recipe: Recipe, samples: Samples, rows: Ids) -> Encoder:
    """Fit the recipe's encoder on these rows, with its constant factors held at the landslides' median."""
    values, landslides, ground = samples.values[rows], samples.landslides[rows], samples.area_m2[rows]
    encoder = fit_encoder(samples.factors, values, landslides, ground, recipe.encoding, recipe.screening)
    return encoder.hold_constant(recipe.constant_factors, values[landslides > 0])


def make_training_set(
    recipe: Recipe, samples: Samples, rows: Ids, encoder: Encoder, seed: int
) -> TrainingSet:
    """Encode these rows as a model's training set, with class-balanced weights and blocks for validation."""
    label, values = samples.label[rows], samples.values[rows]
    if recipe.imputes:
        values = impute_informative_missing(encoder, values, label, seed)
    block = assign_spatial_blocks(samples, rows, _INNER_BLOCKS, np.random.default_rng(seed))
    # Landslides are weighed against ground, so that a unit does not score high merely by being large. A unit
    # with a landslide is mostly ground too, and at coarse scales such units are half of it, so it enters twice.
    twice = np.flatnonzero(label) if samples.has_all_units and recipe.sampling.uses_all_units else rows[:0]
    entries = np.concatenate([np.arange(len(rows)), twice])
    y, rows = np.concatenate([label, np.zeros(len(twice), bool)]), rows[entries]
    amount = np.where(y, samples.landslides[rows], samples.area_m2[rows])
    weight = balance_class_weights(
        y, amount * np.where(samples.on_plain[rows], samples.plain_weight, 1)
    ).astype(np.float32)
    xy = None if samples.xy is None else samples.xy[rows]
    return TrainingSet(encoder.encode(values[entries]), y.astype(np.float32), weight, block[entries], xy)


def scores_for_threshold(
    recipe: Recipe,
    pipeline: Pipeline,
    samples: Samples,
    drawn: Ids,
    rows: Ids,
    seed: int,
    device: torch.device,
) -> Values:
    """Score training `rows` as nearly as possible as `pipeline`, which learnt from `drawn`, would score new ground.

    The two are the same unless it learnt on cells. A model that overfits is fitted again on each half of the drawn
    rows' blocks, to score the other half.
    """
    score = partial(predict_rows, samples=samples, rows=rows, device=device, max_cells=_THRESHOLD_CELLS)
    if MODELS[recipe.plan.model].overfits:
        learnt = samples.cells.samples if samples.cells else samples
        training_set = make_training_set(recipe, learnt, drawn, pipeline.encoder, seed)
        if halves := inner_validation_masks(training_set, 2, np.random.default_rng(seed)):
            plan = TrainingPlan(recipe.plan.model, pipeline.model.settings)
            sets = [split_by_mask(training_set, validation).training for validation in halves]
            [models] = fit_models([plan], sets, seed=seed, device=device)
            first, second = (score(Pipeline(pipeline.encoder, one)) for one in models)
            return np.where(halves[0][_drawn_row_for(samples, drawn, rows)], first, second)
    return score(pipeline)


def _drawn_row_for(samples: Samples, drawn: Ids, rows: Ids) -> Ids:
    """Return the place in `drawn` of each row or, for a unit, of one of its drawn cells or else the nearest."""
    if not (cells := samples.cells):
        return np.arange(len(rows))
    assert cells.samples.xy is not None and samples.xy is not None
    own = np.full(len(samples), -1)
    own[cells.rows[drawn]] = np.arange(len(drawn))
    return np.where(own[rows] >= 0, own[rows], KDTree(cells.samples.xy[drawn]).query(samples.xy[rows])[1])
