"""Cross-validation: fitting recipes once for each fold and once on all samples, and scoring them."""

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
    """The pipelines that one recipe gave, with their predictions and scores."""

    final: Pipeline
    training_rows: TrainingRows  # what the final pipeline learnt from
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

    def threshold(recipe: Recipe, pipeline: Pipeline, draw: TrainingRows) -> float:
        report(ProgressEvent("Setting thresholds", 1.0))
        scores = scores_for_threshold(recipe, pipeline, samples, draw.rows, seed, device)
        kept = samples.off_plains_mask(draw.rows)
        rows = draw.rows[kept]
        return best_threshold(scores[kept], samples.label[rows], samples.weight[rows])

    return [
        _score_pipelines(
            pipelines,
            list(map(partial(threshold, recipe), pipelines, draws)),
            draws[-1],
            samples,
            folds,
            device,
        )
        for recipe, pipelines in zip(recipes, fitted, strict=True)
    ]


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
    held_out = np.full(len(samples), np.nan, np.float32)
    for fold, pipeline in enumerate(fold_pipelines):
        rows = (folds.fold == fold) & samples.scorable  # zones must capture landslides on plains too
        held_out[rows] = pipeline.predict(samples.values[rows], device)
    test = Predictions.held_out(held_out, np.array(thresholds[:-1]), samples, folds)
    fitted = Predictions.fitted(final.predict(samples.values, device), thresholds[-1], samples, folds)
    train = fitted.take(draw.rows[samples.off_plains_mask(draw.rows)])
    own = np.flatnonzero(samples.scorable if samples.scorable[draw.rows].any() else samples.trainable)
    scores = compute_scores(test, train, fitted.take(own[samples.off_plains_mask(own)]))
    return CrossValidationResult(
        final, draw, tuple(fold_pipelines), held_out, {"train": train, "test": test}, scores
    )
