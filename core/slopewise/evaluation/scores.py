"""What is reported of a run: fit and prediction apart, with curves and an interval."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slopewise.evaluation.metrics import Floats, area_under, capture_curve
from slopewise.sampling.folds import Folds
from slopewise.sampling.samples import Samples

CURVE_STEPS = np.linspace(0, 1, 201)
_RESAMPLES = 2000


@dataclass(frozen=True)
class Ranking:
    """How well held-out scores order the ground: means over the folds, with curves at `CURVE_STEPS`.

    `capture` is the area under the curve of landslides captured against share of area. Unlike the per-unit
    `auc` it gains nothing from a unit's size, so it is the footing on which units of any size are compared.
    """

    auc: float
    auc_interval: tuple[float, float]
    fold_aucs: tuple[float, ...]
    roc: tuple[float, ...]
    capture: float
    capture_interval: tuple[float, float]
    capture_curve: tuple[float, ...]


@dataclass(frozen=True)
class Scores:
    train: dict[str, float]  # the final model on its own samples
    test: dict[str, float]  # the mean over held-out folds
    held_out: Ranking
    threshold: float
    fold_thresholds: tuple[float, ...]


def held_out_rows(samples: Samples, folds: Folds) -> Iterator[NDArray[np.bool_]]:
    return ((folds.fold == turn) & samples.scorable for turn in range(folds.count))


def rank_held_out(score: Floats, samples: Samples, folds: Folds, seed: int) -> Ranking:
    """`score` holds, for each row, the prediction of the model that did not see its fold."""
    parts = list(held_out_rows(samples, folds))

    def summarise(found: Floats, spent: Floats) -> tuple[list[float], tuple[float, float], tuple[float, ...]]:
        rng = np.random.default_rng(seed)
        sets = [(score[rows], found[rows], spent[rows]) for rows in parts]
        resampled = [
            _resampled_areas(*one, folds.block[rows], rng) for one, rows in zip(sets, parts, strict=True)
        ]
        low, high = np.quantile(np.mean(resampled, axis=0), [0.025, 0.975]).tolist()
        curve = np.mean([np.interp(CURVE_STEPS, *capture_curve(*one)[:2]) for one in sets], axis=0)
        return [area_under(*one) for one in sets], (low, high), tuple(curve.round(4).tolist())

    aucs, auc_interval, roc = summarise(samples.weight * samples.label, samples.weight * ~samples.label)
    captures, capture_interval, curve = summarise(samples.landslides, samples.area_m2)
    return Ranking(
        float(np.mean(aucs)),
        auc_interval,
        tuple(aucs),
        roc,
        float(np.mean(captures)),
        capture_interval,
        curve,
    )


def _resampled_areas(
    score: Floats, found: Floats, spent: Floats, block: NDArray[np.int64], rng: np.random.Generator
) -> Floats:
    """The area under the curve for many redraws of whole blocks, since neighbouring samples are not independent.

    The area is a sum over pairs of samples, so the sums over pairs of blocks give every redraw at once.
    """
    blocks, block = np.unique(block, return_inverse=True)
    levels, rank = np.unique(score, return_inverse=True)
    shape = len(blocks), len(levels)
    found_at, spent_at = (
        np.bincount(block * shape[1] + rank, weight, minlength=shape[0] * shape[1]).reshape(shape)
        for weight in (found, spent)
    )
    wins = found_at @ (spent_at.cumsum(axis=1) - spent_at / 2).T
    draws = rng.multinomial(shape[0], np.full(shape[0], 1 / shape[0]), _RESAMPLES)
    pairs = (draws @ found_at.sum(axis=1)) * (draws @ spent_at.sum(axis=1))
    whole = wins.sum() / (found.sum() * spent.sum())
    return np.divide(
        ((draws @ wins) * draws).sum(axis=1), pairs, out=np.full(_RESAMPLES, whole), where=pairs > 0
    )
