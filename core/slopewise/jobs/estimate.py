"""How long the worker will take over an entry."""

from slopewise.models import MODELS
from slopewise.models.estimate import scoring_seconds, training_seconds
from slopewise.sampling.draw import MIN_POOL_DRAW
from slopewise.sampling.samples import Samples
from slopewise.sampling.settings import SamplingSettings
from slopewise.study.entries import ModelEntry
from slopewise.study.folder import Study
from slopewise.terrain.context import CONTEXT
from slopewise.workflow.preparation import Prepared

_SCORING_AND_SAVING_S = 1.5
_CLASSES = 7  # about how many inputs a class factor makes


def run_seconds(entry: ModelEntry, prepared: Prepared, cores: int, study: Study) -> float:
    """Training, validating and mapping, on a CPU."""
    recipe, samples, folds = entry.recipe(study.settings.sampling, {}), prepared.samples, prepared.folds.count
    widths = {} if recipe.encoding == "frequency" else {"categorical": _CLASSES, "circular": 2}
    inputs = sum(widths.get(factor.scale, 1) for factor in samples.factors)
    if MODELS[entry.model].context and samples.is_pool:
        inputs += len(CONTEXT)
    rows = _training_rows(samples, recipe.sampling, recipe.pool_ratio)
    grid = prepared.grid
    scored = 2 * len(samples) + (grid.width * grid.height if grid and not prepared.is_sized else 0)
    training = training_seconds(recipe.plan, round(rows * folds / (folds + 1)), inputs, folds + 1, cores)
    return training + scoring_seconds(recipe.plan, scored, inputs) + _SCORING_AND_SAVING_S


def _training_rows(samples: Samples, sampling: SamplingSettings, ratio: float | None) -> float:
    """About how many rows the final model learns from, without the cost of drawing them."""
    slides, usable = int(samples.label.sum()), int(samples.trainable.sum())
    by_default = sampling.method == "random" and sampling.ratio is None
    if sampling.method == "all" or (by_default and not samples.is_pool):
        return usable * sampling.share
    return min(usable, slides + max((ratio or 1) * slides, MIN_POOL_DRAW * by_default)) * sampling.share
