"""Fitting a recipe once per fold and once on everything, and scoring it."""

from dataclasses import dataclass

import numpy as np
import torch

from slopewise.evaluation.metrics import METRICS, best_threshold, score_predictions
from slopewise.evaluation.scores import Scores, held_out_rows, rank_held_out
from slopewise.pipelines.fitting import fit_pipelines
from slopewise.pipelines.pipeline import Pipeline
from slopewise.pipelines.recipe import Recipe
from slopewise.progress import Reporter, silent
from slopewise.sampling.folds import Folds
from slopewise.sampling.samples import Samples
from slopewise.units.base import Ids, Values


@dataclass(frozen=True)
class Validated:
    final: Pipeline
    rows: Ids  # that the final pipeline learnt from
    of_folds: tuple[Pipeline, ...]
    held_out: Values  # each row's score from the model that did not see it; NaN if it was never held out
    scores: Scores


def cross_validate(
    recipe: Recipe,
    samples: Samples,
    folds: Folds,
    *,
    seed: int,
    device: torch.device,
    report: Reporter = silent,
) -> Validated:
    label, weight = samples.label, samples.weight
    parts = [folds.fold != turn for turn in range(folds.count)] + [np.ones(len(samples), bool)]
    fitted = fit_pipelines(recipe, samples, parts, seed=seed, device=device, report=report)
    fits = [
        (pipeline.predict(samples.values[rows], device), label[rows], weight[rows])
        for pipeline, rows in fitted
    ]
    thresholds = [best_threshold(*fit) for fit in fits]

    held_out, tests = np.full(len(samples), np.nan, np.float32), []
    for (pipeline, _), threshold, rows in zip(
        fitted, thresholds, held_out_rows(samples, folds), strict=False
    ):
        held_out[rows] = pipeline.predict(samples.values[rows], device)
        tests.append(score_predictions(held_out[rows], label[rows], weight[rows], threshold))
    scores = Scores(
        train=score_predictions(*fits[-1], thresholds[-1]),
        test={name: float(np.mean([test[name] for test in tests])) for name in METRICS},
        held_out=rank_held_out(held_out, samples, folds, seed),
        threshold=thresholds[-1],
        fold_thresholds=tuple(thresholds[:-1]),
    )
    return Validated(*fitted[-1], tuple(pipeline for pipeline, _ in fitted[:-1]), held_out, scores)
