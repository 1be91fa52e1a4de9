"""Estimates of how long the worker will take to train a model."""

from slopewise.models.registry import MODELS
from slopewise.models.training.estimate import estimate_scoring_seconds, estimate_training_seconds
from slopewise.sampling.draw import MIN_NEGATIVE_SAMPLES
from slopewise.sampling.samples import Samples
from slopewise.sampling.settings import SamplingSettings
from slopewise.study.folder import Study
from slopewise.study.settings.models import ModelEntry
from slopewise.terrain.context.factors import CONTEXT_FACTORS
from slopewise.units.members import MAX_MEMBER_CELLS
from slopewise.workflow.prepare.model_inputs import averages_cells
from slopewise.workflow.prepare.periods import latest_period_test_start
from slopewise.workflow.prepare.prepared import Prepared

_METRICS_S, _SAVING_S = 0.1, 1.4
_CLASSES = 7  # about how many inputs a class factor makes


def estimate_run_seconds(entry: ModelEntry, prepared: Prepared, cores: int, study: Study) -> float:
    """Estimate the seconds that a CPU takes to train, validate and map one model."""
    maps_cells = averages_cells(prepared, entry) or not prepared.has_unequal_units
    cells = prepared.grid.size if prepared.grid and maps_cells else 0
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
    scored, rows = len(samples), _training_rows(samples, recipe.sampling, recipe.negative_ratio)
    if on_cells := averages_cells(prepared, entry):
        assert prepared.grid is not None
        scored = min(round(samples.area_m2.sum() / prepared.grid.cell_m**2), MAX_MEMBER_CELLS)
        landslides = prepared.landslide_count
        non_landslides = max((recipe.negative_ratio or 1) * landslides, MIN_NEGATIVE_SAMPLES)
        rows = (landslides + non_landslides) * recipe.sampling.share
    if MODELS[entry.model].uses_context and (samples.is_subsampled or on_cells):
        inputs += len(CONTEXT_FACTORS)
    training = estimate_training_seconds(
        recipe.plan, round(rows * folds / (folds + 1)), inputs, folds + 1, cores
    )
    return training + estimate_scoring_seconds(recipe.plan, 2 * scored + cells, inputs) + _METRICS_S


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
