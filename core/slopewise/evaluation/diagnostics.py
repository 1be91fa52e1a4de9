"""Diagnostic tables of predictions. As in every metric, the folds weigh the same, and so do the two classes."""

import numpy as np
import pandas as pd

from slopewise.arrays import Floats
from slopewise.evaluation.curves import capture_curve
from slopewise.evaluation.predictions import Predictions
from slopewise.sampling.draw import balance_class_weights

_RECALL_STEPS = np.linspace(0.01, 1, 100)


def confusion_matrix(predictions: Predictions, threshold: float | None = None) -> Floats:
    """Return the confusion matrix as shares of all samples.

    The rows are the true classes and the columns the predicted ones, each with landslides first.

    With no `threshold`, each model uses the one that it learnt in training.
    """
    predicted = predictions.score >= (predictions.threshold if threshold is None else threshold)
    return (
        np.bincount(2 * ~predictions.label + ~predicted, _sample_shares(predictions), 4)
        .reshape(2, 2)
        .astype(np.float64)
    )


def precision_recall_curve(predictions: Predictions) -> pd.DataFrame:
    """Return the precision at each percent of recall, averaged over the folds."""
    precisions = []
    for fold in predictions.folds():
        false, true, _ = capture_curve(*fold.roc_inputs())
        first = np.searchsorted(true, _RECALL_STEPS - 1e-9)
        precisions.append(true[first] / (true[first] + false[first]))
    return pd.DataFrame({"recall": _RECALL_STEPS, "precision": np.mean(precisions, axis=0)})


def calibration_curve(predictions: Predictions, bins: int = 10) -> pd.DataFrame:
    """Return the mean score and the share of landslides in each bin of scores that holds 1% of the samples."""
    shares = _sample_shares(predictions)
    place = np.minimum((predictions.score * bins).astype(np.intp), bins - 1)
    total, score, observed = (
        np.bincount(place, shares * v, bins) for v in (1, predictions.score, predictions.label)
    )
    filled = total >= 0.01
    return pd.DataFrame(
        {"score": score[filled] / total[filled], "observed": observed[filled] / total[filled]}
    )


def residual_histogram(predictions: Predictions, bins: int = 20) -> pd.DataFrame:
    """Return the share of the samples at each error, target minus output. A missed landslide is near 1."""
    shares, edges = np.histogram(
        predictions.label - predictions.score, bins, (-1, 1), weights=_sample_shares(predictions)
    )
    return pd.DataFrame({"error": (edges[:-1] + edges[1:]) / 2, "share": shares})


def score_quantiles_by_class(predictions: Predictions) -> pd.DataFrame:
    """Return 100 quantiles of each class's scores, placed in a row from 0 to 1 with the non-landslides first."""
    steps, shares, halves = (np.arange(100) + 0.5) / 100, _sample_shares(predictions), []
    for target in (0, 1):
        rows = predictions.label == target
        outputs = np.quantile(predictions.score[rows], steps, weights=shares[rows], method="inverted_cdf")
        halves.append(pd.DataFrame({"place": (target + steps) / 2, "target": target, "output": outputs}))
    return pd.concat(halves, ignore_index=True)


def rank_scores(table: pd.DataFrame) -> pd.DataFrame:
    """Rank a table's rows as the BBO paper does.

    In each column the best of n rows gets n points and the worst gets 1. The sums of the points are ranked.

    >>> rank_scores(pd.DataFrame({"train": [0.9, 0.8, 0.7], "test": [0.7, 0.8, 0.6]}))
       train_points  test_points  rank_score  rank
    0           3.0          2.0         5.0     1
    1           2.0          3.0         5.0     1
    2           1.0          1.0         2.0     3
    """
    points = table.rank().add_suffix("_points")
    total = points.sum(axis=1)
    return points.assign(rank_score=total, rank=total.rank(ascending=False, method="min").astype(int))


def _sample_shares(predictions: Predictions) -> Floats:
    """Return weights that sum to 1, and are shared equally between the folds and between the classes."""
    shares, numbers = np.empty(len(predictions.score)), np.unique(predictions.fold)
    for number, fold in zip(numbers, predictions.folds(), strict=True):
        shares[predictions.fold == number] = (
            balance_class_weights(fold.label, fold.weight) / len(fold.score) / len(numbers)
        )
    return shares
