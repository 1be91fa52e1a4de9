"""Training and scoring one batch of trials. It touches no file, so it runs on a cluster's worker as it does here."""

import time
from collections.abc import Sequence

import torch

from slopewise.errors import InputError
from slopewise.evaluation.validation import cross_validate
from slopewise.pipelines.recipe import Recipe
from slopewise.progress import ProgressEvent, Reporter, sub_reporter
from slopewise.sampling.folds import Folds
from slopewise.sampling.samples import Samples
from slopewise.study.runs.history import TrainingHistory
from slopewise.workflow.experiments.trials import TrialResult


def evaluate_recipes(
    recipes: Sequence[Recipe],
    samples: Samples,
    folds: Folds,
    seed: int,
    device: torch.device,
    report: Reporter,
) -> list[TrialResult]:
    """Cross-validate recipes as one batch, and return a result for each.

    If the batch is refused, each recipe is trained alone, and a refusal becomes that recipe's result.
    """
    history, started = TrainingHistory(), time.perf_counter()

    def record(event: ProgressEvent) -> None:
        history.record(event)
        report(event)

    try:
        validated = cross_validate(recipes, samples, folds, seed=seed, device=device, report=record)
    except InputError as error:
        if len(recipes) == 1:
            return [TrialResult(refusal=str(error))]
        # One recipe that diverges must not cost the rest of its batch their scores.
        parts = (
            sub_reporter(report, done / len(recipes), (done + 1) / len(recipes))
            for done in range(len(recipes))
        )
        return [
            evaluate_recipes([recipe], samples, folds, seed, device, part)[0]
            for recipe, part in zip(recipes, parts, strict=True)
        ]
    fitness = {
        name: {int(point["step"]): point[name] for point in history.points if name in point}
        for name in ("best", "mean")
        if any(name in point for point in history.points)
    }
    seconds = (time.perf_counter() - started) / len(recipes)
    return [
        TrialResult(
            scores=one.scores, seconds=seconds, fitness=fitness, note=one.reduced_ridge_note(recipe.plan)
        )
        for recipe, one in zip(recipes, validated, strict=True)
    ]
