"""Every metric, with its bootstrap interval. The two classes weigh the same, however many samples each has.

Neighbouring samples are not independent, so the bootstrap resamples whole blocks of ground. Each metric is a
sum over blocks or pairs of blocks, which gives all the replicates at once.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Floats
from slopewise.evaluation.predictions import Predictions

METRICS = ("auc", "accuracy", "kappa", "f1", "mcc", "mse", "mae", "rmse")
ERROR_METRICS = ("mse", "mae", "rmse")  # the metrics in which lower is better
_REPLICATES = 1000


@dataclass(frozen=True)
class BootstrapEstimate:
    """A metric's value, with its bootstrap replicates.

    Predictions on the same samples are resampled alike, so subtracting two estimates gives a paired difference.
    """

    value: float
    replicates: Floats

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% percentile interval."""
        low, high = np.quantile(self.replicates, [0.025, 0.975]).tolist()
        return low, high

    def __sub__(self, other: "BootstrapEstimate") -> "BootstrapEstimate":
        return BootstrapEstimate(self.value - other.value, self.replicates - other.replicates)


def bootstrap_metrics(predictions: Predictions) -> dict[str, BootstrapEstimate]:
    """Estimate each of `METRICS`, and `capture`, as a mean over the folds with block bootstrap replicates."""
    rng = np.random.default_rng(0)
    folds = [_bootstrap_fold(fold, rng) for fold in predictions.folds()]
    means = {name: np.mean([fold[name] for fold in folds], axis=0) for name in folds[0]}
    return {name: BootstrapEstimate(float(mean[0]), mean[1:]) for name, mean in means.items()}


def _bootstrap_fold(fold: Predictions, rng: np.random.Generator) -> dict[str, Floats]:
    """Compute each metric on one fold: first on the samples as they are, and then on every replicate."""
    block = np.unique(fold.block, return_inverse=True)[1]
    count = int(block.max()) + 1
    # Drawing one block fewer than there are gives the right variance for few blocks (Rao and Wu 1988).
    block_counts = np.vstack(
        [np.ones(count), rng.multinomial(max(count - 1, 1), np.full(count, 1 / count), _REPLICATES)]
    )
    _, positive_weight, negative_weight = fold.roc_inputs()
    lacks_a_class = (block_counts @ np.bincount(block, positive_weight)) * (
        block_counts @ np.bincount(block, negative_weight)
    ) == 0
    block_counts[lacks_a_class] = 1

    def mean(values: NDArray[Any], weight: Floats) -> Floats:
        return (block_counts @ np.bincount(block, weight * values)) / (
            block_counts @ np.bincount(block, weight)
        )

    predicted, error = fold.score >= fold.threshold, np.abs(fold.score.astype(np.float64) - fold.label)
    recall, false_positive_rate = mean(predicted, positive_weight), mean(predicted, negative_weight)
    # With half of the weight in each class, chance agreement is one half.
    kappa, positive_rate = recall - false_positive_rate, (recall + false_positive_rate) / 2
    spread = 2 * np.sqrt(np.maximum(positive_rate * (1 - positive_rate), 0))
    mse = (mean(error**2, positive_weight) + mean(error**2, negative_weight)) / 2
    return {
        "auc": _bootstrap_auc(*fold.roc_inputs(), block, block_counts),
        "accuracy": (1 + kappa) / 2,
        "kappa": kappa,
        "f1": recall / (positive_rate + 0.5),
        "mcc": np.divide(kappa, spread, out=np.zeros(len(block_counts)), where=spread > 0),
        "mse": mse,
        "mae": (mean(error, positive_weight) + mean(error, negative_weight)) / 2,
        "rmse": np.sqrt(mse),
        "capture": _bootstrap_auc(*fold.capture_inputs(), block, block_counts),
    }


def _bootstrap_auc(
    score: Floats,
    positive_weight: Floats,
    negative_weight: Floats,
    block: NDArray[np.intp],
    block_counts: Floats,
) -> Floats:
    """Return the weighted AUC for each row of `block_counts`, which says how often each block is drawn."""
    levels, rank = np.unique(score, return_inverse=True)
    count, hit = block_counts.shape[1], positive_weight > 0
    wins = np.empty((count, count))  # of one block's landslides over another's ground
    for other in range(count):
        at_level = np.bincount(rank[block == other], negative_weight[block == other], len(levels))
        beaten = (at_level.cumsum() - at_level / 2)[rank[hit]]
        wins[:, other] = np.bincount(block[hit], positive_weight[hit] * beaten, count)
    pairs = (block_counts @ np.bincount(block, positive_weight)) * (
        block_counts @ np.bincount(block, negative_weight)
    )
    return ((block_counts @ wins) * block_counts).sum(axis=1) / pairs
