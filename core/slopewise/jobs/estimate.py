"""How long the worker will take over an entry."""

from slopewise.models import MODELS
from slopewise.models.estimate import scoring_seconds, training_seconds
from slopewise.sampling.draw import MIN_POOL_DRAW
from slopewise.sampling.samples import Samples
from slopewise.sampling.settings import SamplingSettings
from slopewise.study.entries import ModelEntry
from slopewise.study.folder import Study
from slopewise.terrain.context import CONTEXT
from slopewise.workflow.periods import latest_period
from slopewise.workflow.preparation import Prepared

_METRICS_S, _SAVING_S = 0.1, 1.4
_CLASSES = 7  # about how many inputs a class factor makes


def run_seconds(entry: ModelEntry, prepared: Prepared, cores: int, study: Study) -> float:
    """Training, validating and mapping, on a CPU."""
    cells = prepared.grid.size if prepared.grid and not prepared.is_sized else 0
    # The test on the latest period trains one model more than the folds' and the final one.
    latest = (
        trial_seconds(entry, prepared, cores, study) / (prepared.folds.count + 1)
        if latest_period(prepared)
        else 0
    )
    return trial_seconds(entry, prepared, cores, study, cells) + latest + _SAVING_S


def trial_seconds(entry: ModelEntry, prepared: Prepared, cores: int, study: Study, cells: int = 0) -> float:
    """Training and validating, and scoring so many `cells` more."""
    recipe, samples, folds = entry.recipe(study.settings.sampling, {}), prepared.samples, prepared.folds.count
    widths = {} if recipe.encoding == "frequency" else {"categorical": _CLASSES, "circular": 2}
    inputs = sum(widths.get(factor.scale, 1) for factor in samples.factors)
    if MODELS[entry.model].context and samples.is_pool:
        inputs += len(CONTEXT)
    rows = _training_rows(samples, recipe.sampling, recipe.pool_ratio)
    training = training_seconds(recipe.plan, round(rows * folds / (folds + 1)), inputs, folds + 1, cores)
    return training + scoring_seconds(recipe.plan, 2 * len(samples) + cells, inputs) + _METRICS_S


def _training_rows(samples: Samples, sampling: SamplingSettings, ratio: float | None) -> float:
    """About how many rows the final model learns from, without the cost of drawing them."""
    slides, usable = int(samples.label.sum()), int(samples.trainable.sum())
    by_default = sampling.method == "random" and sampling.ratio is None
    if sampling.method == "all" or (by_default and not samples.is_pool):
        return usable * sampling.share
    return min(usable, slides + max((ratio or 1) * slides, MIN_POOL_DRAW * by_default)) * sampling.share
