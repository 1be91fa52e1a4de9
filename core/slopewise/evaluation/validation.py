"""Cross-validation: fitting recipes once for each fold and once on all samples, and scoring them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from slopewise.arrays import Ids, Values
from slopewise.evaluation.curves import best_threshold
from slopewise.evaluation.predictions import Predictions
from slopewise.evaluation.scores import Scores, compute_scores
from slopewise.models.training.plan import TrainingPlan
from slopewise.pipelines.fitting import fit_pipelines, predict_rows, scores_for_threshold
from slopewise.pipelines.pipeline import Pipeline
from slopewise.pipelines.recipe import Recipe
from slopewise.progress import ProgressEvent, Reporter, silent
from slopewise.sampling.draw import TrainingRows
from slopewise.sampling.folds import Folds
from slopewise.sampling.samples import Samples

_THRESHOLD_UNITS = 600  # of each class, where a threshold takes scoring the units' cells


@dataclass(frozen=True)
class CrossValidationResult:
    """The pipelines that one recipe gave, with their predictions and scores."""

    final: Pipeline
    training_rows: TrainingRows  # what the final pipeline learnt from: cells, if the samples have `cells`
    fold_pipelines: tuple[Pipeline, ...]
    held_out: Values  # each row's score from the model that did not see it; NaN if it was never held out
    predictions: dict[str, Predictions]  # "train" and "test"
    scores: Scores

    def reduced_ridge_note(self, plan: TrainingPlan) -> str | None:
        """Return a note for the user if some network was trained again with less `ridge` than the plan fixed."""
        if not hasattr(plan.settings, "ridge") or (plan.tuning and "ridge" in dict(plan.tuning.space)):
            return None
        used = [one.model.settings.ridge for one in (*self.fold_pipelines, self.final)]
        if not (lighter := [ridge for ridge in used if ridge < plan.settings.ridge]):
            return None
        return (
            f"A ridge penalty of {plan.settings.ridge:g} made {len(lighter)} of the {len(used)} networks give every "
            f"place the same score. They were trained again with a smaller penalty, down to {min(lighter):g}. "
            "The loss curves show the first attempt."
        )


def cross_validate(
    recipes: Sequence[Recipe],
    samples: Samples,
    folds: Folds,
    *,
    seed: int,
    device: torch.device,
    report: Reporter = silent,
) -> list[CrossValidationResult]:
    """Fit each recipe on every fold and on all samples, and score the held-out folds.

    The recipes train as one batch, so they must share sampling and encoding.
    """
    splits = [folds.fold != fold for fold in range(folds.count)] + [np.ones(len(samples), bool)]
    draws, fitted = fit_pipelines(recipes, samples, splits, seed=seed, device=device, report=report)

    def threshold(recipe: Recipe, pipeline: Pipeline, draw: TrainingRows, split: NDArray[np.bool_]) -> float:
        report(ProgressEvent("Setting thresholds", 1.0))
        rows = _some_training_units(samples, split, seed) if samples.cells else draw.rows
        scores = scores_for_threshold(recipe, pipeline, samples, draw.rows, rows, seed, device)
        kept = samples.off_plains_mask(rows)
        return best_threshold(scores[kept], samples.label[rows[kept]], samples.weight[rows[kept]])

    return [
        _score_pipelines(
            pipelines,
            list(map(partial(threshold, recipe), pipelines, draws, splits)),
            draws[-1],
            samples,
            folds,
            device,
        )
        for recipe, pipelines in zip(recipes, fitted, strict=True)
    ]


def predict_held_out(
    fold_pipelines: Sequence[Pipeline], samples: Samples, folds: Folds, device: torch.device
) -> Values:
    """Return each row's score from the fold's pipeline that did not see it, or NaN if it is never held out."""
    held_out = np.full(len(samples), np.nan, np.float32)
    for fold, pipeline in enumerate(fold_pipelines):
        rows = np.flatnonzero((folds.fold == fold) & samples.scorable)  # zones count landslides on plains too
        held_out[rows] = predict_rows(pipeline, samples, rows, device)
    return held_out


def _some_training_units(samples: Samples, split: NDArray[np.bool_], seed: int) -> Ids:
    """Draw the rows of a split on which its threshold is set, alike from both classes."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(split & samples.trainable))
    rows = rows[samples.off_plains_mask(rows)]
    return np.concatenate([rows[samples.label[rows] == label][:_THRESHOLD_UNITS] for label in (True, False)])


def _score_pipelines(
    pipelines: Sequence[Pipeline],
    thresholds: Sequence[float],
    draw: TrainingRows,
    samples: Samples,
    folds: Folds,
    device: torch.device,
) -> CrossValidationResult:
    """Score one recipe's pipelines. The last pipeline, the last threshold and `draw` are the final model's."""
    *fold_pipelines, final = pipelines
    held_out = predict_held_out(fold_pipelines, samples, folds, device)
    test = Predictions.held_out(held_out, np.array(thresholds[:-1]), samples, folds)
    final_scores = predict_rows(final, samples, np.arange(len(samples)), device)
    fitted = Predictions.fitted(final_scores, thresholds[-1], samples, folds)
    rows = np.flatnonzero(samples.trainable) if samples.cells else draw.rows
    train = fitted.take(rows[samples.off_plains_mask(rows)])
    own = np.flatnonzero(samples.scorable if samples.scorable[rows].any() else samples.trainable)
    scores = compute_scores(test, train, fitted.take(own[samples.off_plains_mask(own)]))
    return CrossValidationResult(
        final, draw, tuple(fold_pipelines), held_out, {"train": train, "test": test}, scores
    )
