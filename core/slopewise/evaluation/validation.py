"""Fitting recipes once per fold and once on everything, and scoring them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from slopewise.evaluation.curves import best_threshold
from slopewise.evaluation.predictions import Predictions
from slopewise.evaluation.scores import Scores, score_run
from slopewise.pipelines.fitting import fit_pipelines
from slopewise.pipelines.pipeline import Pipeline
from slopewise.pipelines.recipe import Recipe
from slopewise.progress import Reporter, silent
from slopewise.sampling.draw import Draw
from slopewise.sampling.folds import Folds
from slopewise.sampling.samples import Samples
from slopewise.units.base import Values


@dataclass(frozen=True)
class Validated:
    final: Pipeline
    draw: Draw  # what the final pipeline learnt from
    of_folds: tuple[Pipeline, ...]
    held_out: Values  # each row's score from the model that did not see it; NaN if it was never held out
    parts: dict[str, Predictions]  # "train" and "test"
    scores: Scores


def cross_validate(
    recipes: Sequence[Recipe],
    samples: Samples,
    folds: Folds,
    *,
    seed: int,
    device: torch.device,
    report: Reporter = silent,
) -> list[Validated]:
    """The recipes train together, so they must draw and encode their samples alike."""
    parts = [folds.fold != turn for turn in range(folds.count)] + [np.ones(len(samples), bool)]
    draws, fitted = fit_pipelines(recipes, samples, parts, seed=seed, device=device, report=report)
    return [_score(pipelines, draws, samples, folds, device) for pipelines in fitted]


def _score(
    pipelines: Sequence[Pipeline], draws: Sequence[Draw], samples: Samples, folds: Folds, device: torch.device
) -> Validated:
    label, weight = samples.label, samples.weight

    def threshold(own_scores: Values, draw: Draw) -> float:
        return best_threshold(own_scores, label[draw.rows], weight[draw.rows])

    held_out, cuts = np.full(len(samples), np.nan, np.float32), []
    for pipeline, draw, rows in zip(pipelines, draws, folds.held_out_rows(samples), strict=False):
        held_out[rows] = pipeline.predict(samples.values[rows], device)
        cuts.append(threshold(pipeline.predict(samples.values[draw.rows], device), draw))
    test = Predictions.held_out(held_out, np.array(cuts), samples, folds)

    final, draw = pipelines[-1], draws[-1]
    everywhere = final.predict(samples.values, device)
    fitted = Predictions.fitted(everywhere, threshold(everywhere[draw.rows], draw), samples, folds)
    train = fitted.take(draw.rows)
    scores = score_run(
        test, train, fitted.take(samples.scorable if samples.scorable[draw.rows].any() else samples.trainable)
    )
    return Validated(final, draw, tuple(pipelines[:-1]), held_out, {"train": train, "test": test}, scores)
