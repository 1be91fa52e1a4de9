"""Fitting recipes once per fold and once on everything, and scoring them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from slopewise.arrays import Values
from slopewise.evaluation.curves import best_threshold
from slopewise.evaluation.predictions import Predictions
from slopewise.evaluation.scores import Scores, compute_scores
from slopewise.models.training.plan import TrainingPlan
from slopewise.pipelines.fitting import fit_pipelines, scores_for_threshold
from slopewise.pipelines.pipeline import Pipeline
from slopewise.pipelines.recipe import Recipe
from slopewise.progress import ProgressEvent, Reporter, silent
from slopewise.sampling.draw import TrainingRows
from slopewise.sampling.folds import Folds
from slopewise.sampling.samples import Samples


@dataclass(frozen=True)
class CrossValidationResult:
    final: Pipeline
    training_rows: TrainingRows  # what the final pipeline learnt from
    fold_pipelines: tuple[Pipeline, ...]
    held_out: Values  # each row's score from the model that did not see it; NaN if it was never held out
    predictions: dict[str, Predictions]  # "train" and "test"
    scores: Scores

    def reduced_ridge_note(self, plan: TrainingPlan) -> str | None:
        """A note for the reader, if some model did not keep the `ridge` that the plan fixed."""
        if not hasattr(plan.settings, "ridge") or (plan.tuning and "ridge" in dict(plan.tuning.space)):
            return None
        used = [one.model.settings.ridge for one in (*self.fold_pipelines, self.final)]
        if not (lighter := [ridge for ridge in used if ridge < plan.settings.ridge]):
            return None
        return (
            f"A ridge of {plan.settings.ridge:g} flattened {len(lighter)} of the {len(used)} networks, which were "
            f"trained again with less, down to {min(lighter):g}. Loss curves are of the first try."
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
    """The recipes train together, so they must draw and encode their samples alike."""
    parts = [folds.fold != turn for turn in range(folds.count)] + [np.ones(len(samples), bool)]
    draws, fitted = fit_pipelines(recipes, samples, parts, seed=seed, device=device, report=report)

    def threshold(recipe: Recipe, pipeline: Pipeline, draw: TrainingRows) -> float:
        report(ProgressEvent("Setting thresholds", 1.0))
        scores = scores_for_threshold(recipe, pipeline, samples, draw.rows, seed, device)
        kept = samples.off_plains_mask(draw.rows)
        rows = draw.rows[kept]
        return best_threshold(scores[kept], samples.label[rows], samples.weight[rows])

    return [
        _score(
            pipelines,
            list(map(partial(threshold, recipe), pipelines, draws)),
            draws[-1],
            samples,
            folds,
            device,
        )
        for recipe, pipelines in zip(recipes, fitted, strict=True)
    ]


def _score(
    pipelines: Sequence[Pipeline],
    cuts: Sequence[float],
    draw: TrainingRows,
    samples: Samples,
    folds: Folds,
    device: torch.device,
) -> CrossValidationResult:
    """The last of `pipelines` and of `cuts` are the final model's, and so is `draw`."""
    *of_folds, final = pipelines
    held_out = np.full(len(samples), np.nan, np.float32)
    for turn, pipeline in enumerate(of_folds):
        rows = (folds.fold == turn) & samples.scorable  # zones answer for the landslides on plains too
        held_out[rows] = pipeline.predict(samples.values[rows], device)
    test = Predictions.held_out(held_out, np.array(cuts[:-1]), samples, folds)
    fitted = Predictions.fitted(final.predict(samples.values, device), cuts[-1], samples, folds)
    train = fitted.take(draw.rows[samples.off_plains_mask(draw.rows)])
    own = np.flatnonzero(samples.scorable if samples.scorable[draw.rows].any() else samples.trainable)
    scores = compute_scores(test, train, fitted.take(own[samples.off_plains_mask(own)]))
    return CrossValidationResult(
        final, draw, tuple(of_folds), held_out, {"train": train, "test": test}, scores
    )
