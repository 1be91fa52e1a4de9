"""Estimates of how long the worker will take to train a model."""

from slopewise.models.registry import MODELS
from slopewise.models.training.estimate import estimate_scoring_seconds, estimate_training_seconds
from slopewise.sampling.draw import MIN_NEGATIVE_SAMPLES
from slopewise.sampling.samples import Samples
from slopewise.sampling.settings import SamplingSettings
from slopewise.study.folder import Study
from slopewise.study.settings.models import ModelEntry
from slopewise.terrain.context.factors import CONTEXT_FACTORS
from slopewise.workflow.prepare.periods import latest_period_test_start
from slopewise.workflow.prepare.prepared import Prepared

_METRICS_S, _SAVING_S = 0.1, 1.4
_CLASSES = 7  # about how many inputs a class factor makes


def estimate_run_seconds(entry: ModelEntry, prepared: Prepared, cores: int, study: Study) -> float:
    """Estimate the seconds that a CPU takes to train, validate and map one model."""
    cells = prepared.grid.size if prepared.grid and not prepared.has_unequal_units else 0
    # The test on the latest period trains one model more than the folds' and the final one.
    latest = (
        estimate_trial_seconds(entry, prepared, cores, study) / (prepared.folds.count + 1)
        if latest_period_test_start(prepared)
        else 0
    )
    return estimate_trial_seconds(entry, prepared, cores, study, cells) + latest + _SAVING_S


def estimate_trial_seconds(
    entry: ModelEntry, prepared: Prepared, cores: int, study: Study, cells: int = 0
) -> float:
    """Estimate the seconds that a CPU takes to train and validate one model, and to score `cells` more cells."""
    recipe, samples, folds = entry.recipe(study.settings.sampling, {}), prepared.samples, prepared.folds.count
    widths = {} if recipe.encoding == "frequency" else {"categorical": _CLASSES, "circular": 2}
    inputs = sum(widths.get(factor.scale, 1) for factor in samples.factors)
    if MODELS[entry.model].uses_context and samples.is_subsampled:
        inputs += len(CONTEXT_FACTORS)
    rows = _training_rows(samples, recipe.sampling, recipe.negative_ratio)
    training = estimate_training_seconds(
        recipe.plan, round(rows * folds / (folds + 1)), inputs, folds + 1, cores
    )
    return training + estimate_scoring_seconds(recipe.plan, 2 * len(samples) + cells, inputs) + _METRICS_S


def _training_rows(samples: Samples, sampling: SamplingSettings, ratio: float | None) -> float:
    """Estimate how many rows the final model learns from, without the cost of drawing them."""
    landslides, usable = int(samples.label.sum()), int(samples.trainable.sum())
    by_default = sampling.method == "random" and sampling.ratio is None
    if sampling.method == "all" or (by_default and not samples.is_subsampled):
        return usable * sampling.share
    return (
        min(usable, landslides + max((ratio or 1) * landslides, MIN_NEGATIVE_SAMPLES * by_default))
        * sampling.share
    )
