"""Every metric, with its spread. The two classes weigh the same, however many samples each has.

Neighbouring samples are not independent, so the spread comes from redrawing whole blocks of ground. Each
metric is a sum over blocks or pairs of blocks, which gives all the redraws at once.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Floats
from slopewise.evaluation.predictions import Predictions

METRICS = ("auc", "accuracy", "kappa", "f1", "mcc", "mse", "mae", "rmse")
ERROR_METRICS = ("mse", "mae", "rmse")  # the metrics in which lower is better
_REDRAWS = 1000


@dataclass(frozen=True)
class BootstrapEstimate:
    """Predictions on the same samples get the same redraws, so subtracting two estimates pairs them."""

    value: float
    replicates: Floats

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.quantile(self.replicates, [0.025, 0.975]).tolist()
        return low, high

    def __sub__(self, other: "BootstrapEstimate") -> "BootstrapEstimate":
        return BootstrapEstimate(self.value - other.value, self.replicates - other.replicates)


def bootstrap_metrics(predictions: Predictions) -> dict[str, BootstrapEstimate]:
    """The mean over the folds of each of `METRICS`, and of `capture`."""
    rng = np.random.default_rng(0)
    folds = [_of_fold(fold, rng) for fold in predictions.folds()]
    means = {name: np.mean([fold[name] for fold in folds], axis=0) for name in folds[0]}
    return {name: BootstrapEstimate(float(mean[0]), mean[1:]) for name, mean in means.items()}


def _of_fold(fold: Predictions, rng: np.random.Generator) -> dict[str, Floats]:
    """Each metric on the samples as they are, and then on every redraw."""
    block = np.unique(fold.block, return_inverse=True)[1]
    count = int(block.max()) + 1
    # Drawing one block fewer than there are gives the right variance for few blocks (Rao and Wu 1988).
    draws = np.vstack(
        [np.ones(count), rng.multinomial(max(count - 1, 1), np.full(count, 1 / count), _REDRAWS)]
    )
    _, slides, stable = fold.roc_inputs()
    lacks_a_class = (draws @ np.bincount(block, slides)) * (draws @ np.bincount(block, stable)) == 0
    draws[lacks_a_class] = 1

    def mean(values: NDArray[Any], weight: Floats) -> Floats:
        return (draws @ np.bincount(block, weight * values)) / (draws @ np.bincount(block, weight))

    called, error = fold.score >= fold.threshold, np.abs(fold.score.astype(np.float64) - fold.label)
    found, false_alarms = mean(called, slides), mean(called, stable)
    # With half of the weight in each class, chance agreement is one half.
    kappa, call_rate = found - false_alarms, (found + false_alarms) / 2
    spread = 2 * np.sqrt(np.maximum(call_rate * (1 - call_rate), 0))
    mse = (mean(error**2, slides) + mean(error**2, stable)) / 2
    return {
        "auc": _areas_under(*fold.roc_inputs(), block, draws),
        "accuracy": (1 + kappa) / 2,
        "kappa": kappa,
        "f1": found / (call_rate + 0.5),
        "mcc": np.divide(kappa, spread, out=np.zeros(len(draws)), where=spread > 0),
        "mse": mse,
        "mae": (mean(error, slides) + mean(error, stable)) / 2,
        "rmse": np.sqrt(mse),
        "capture": _areas_under(*fold.capture_inputs(), block, draws),
    }


def _areas_under(
    score: Floats, found: Floats, spent: Floats, block: NDArray[np.intp], draws: Floats
) -> Floats:
    levels, rank = np.unique(score, return_inverse=True)
    count, hit = draws.shape[1], found > 0
    wins = np.empty((count, count))  # of one block's landslides over another's ground
    for other in range(count):
        at_level = np.bincount(rank[block == other], spent[block == other], len(levels))
        beaten = (at_level.cumsum() - at_level / 2)[rank[hit]]
        wins[:, other] = np.bincount(block[hit], found[hit] * beaten, count)
    pairs = (draws @ np.bincount(block, found)) * (draws @ np.bincount(block, spent))
    return ((draws @ wins) * draws).sum(axis=1) / pairs
