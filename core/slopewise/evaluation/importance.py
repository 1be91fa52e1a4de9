"""Which factors a model relies on, and how its score follows each.

Related factors, such as a slope and its other scales, always move together, and so do a class's one-hot columns.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from slopewise.arrays import Ids, Values
from slopewise.evaluation.curves import weighted_auc
from slopewise.geodata.factor import Factor
from slopewise.progress import ProgressEvent, Reporter
from slopewise.sampling.folds import Folds
from slopewise.sampling.samples import Samples
from slopewise.screening.classes import classify_factor
from slopewise.screening.settings import ScreeningSettings

Predict = Callable[[Values], Values]

_SHUFFLES = 3
_ROWS_PER_CLASS = 800  # in each fold
_CURVE_ROWS = 400
_CURVE_CLASSES = 12
_MIN_DONORS = 10


@dataclass(frozen=True)
class FactorImportance:
    """The fall in held-out capture when a factor is shuffled: the mean over the folds, and their range."""

    factor: str
    loss: float
    low: float
    high: float


@dataclass(frozen=True)
class ResponseCurve:
    """The mean score of the ground when a factor is set to each of its levels: numbers, or names of classes."""

    factor: str
    unit: str
    levels: tuple[float, ...] | tuple[str, ...]
    scores: tuple[float, ...]


def family_columns(factors: Sequence[Factor]) -> dict[str, list[int]]:
    """Group the columns by factor, each with those of the factors that derive from it."""
    grouped: dict[str, list[int]] = {}
    for column, factor in enumerate(factors):
        grouped.setdefault(factor.family or factor.name, []).append(column)
    return grouped


def permutation_importance(
    fold_predictors: Sequence[Predict], samples: Samples, folds: Folds, seed: int, report: Reporter
) -> list[FactorImportance]:
    """Measure how far held-out capture falls when each factor is shuffled, and return the largest fall first.

    Each fold's model is scored on its held-out fold alone, so a factor that was only overfitted counts for nothing.
    """
    rng, groups = np.random.default_rng(seed), family_columns(samples.factors)
    losses = np.empty((folds.count, len(groups)))
    for fold, (predict, held_out) in enumerate(
        zip(fold_predictors, folds.held_out_masks(samples), strict=True)
    ):
        report(ProgressEvent("Shuffling factors", fold / folds.count))
        classes = [np.flatnonzero(held_out & rows) for rows in (samples.label, ~samples.label)]
        drawn = [rng.permutation(rows)[:_ROWS_PER_CLASS] for rows in classes]
        rows = np.concatenate(drawn)
        stands_for = np.repeat(
            [len(a) / len(b) for a, b in zip(classes, drawn, strict=True)], list(map(len, drawn))
        )
        terms = samples.landslides[rows] * stands_for, samples.area_m2[rows] * stands_for
        intact = weighted_auc(predict(samples.values[rows]), *terms)
        for place, columns in enumerate(groups.values()):
            donors = rng.choice(rows, len(rows) * _SHUFFLES)
            scores = predict(_replace_columns(samples.values, np.tile(rows, _SHUFFLES), donors, columns))
            losses[fold, place] = intact - np.mean(
                [weighted_auc(s, *terms) for s in np.split(scores, _SHUFFLES)]
            )
    importances = [
        FactorImportance(name, float(loss.mean()), float(loss.min()), float(loss.max()))
        for name, loss in zip(groups, losses.T, strict=True)
    ]
    return sorted(importances, key=lambda importance: -importance.loss)


def response_curves(predict: Predict, samples: Samples, seed: int) -> list[ResponseCurve]:
    """Compute the partial dependence of the score on each factor.

    Each level's values are taken from real samples, so that related factors stay consistent with each other.
    """
    rng, responses = np.random.default_rng(seed), []
    ground = np.flatnonzero(samples.trainable & ~samples.label)
    rows, everything = rng.choice(ground, _CURVE_ROWS), np.flatnonzero(samples.trainable)
    for name, columns in family_columns(samples.factors).items():
        factor, values = samples.factors[columns[0]], samples.values[everything, columns[0]]
        is_number = factor.scale == "continuous"
        classes = classify_factor(
            factor,
            values,
            ScreeningSettings(method="quantile" if is_number else None, classes=_CURVE_CLASSES),
        )
        member = classes.assign(values)
        filled = [index for index in range(len(classes.names)) if np.sum(member == index) >= _MIN_DONORS]
        donors = [rng.choice(everything[member == index], _CURVE_ROWS) for index in filled]
        scores = tuple(
            float(predict(_replace_columns(samples.values, rows, some, columns)).mean()) for some in donors
        )
        medians = tuple(float(np.median(values[member == index])) for index in filled if is_number)
        responses.append(
            ResponseCurve(name, factor.unit, medians or tuple(classes.names[i] for i in filled), scores)
        )
    return responses


def _replace_columns(values: Values, rows: Ids, donors: Ids, columns: list[int]) -> Values:
    """Return the values of `rows`, with these columns taken from the rows `donors`."""
    mixed = values[rows]
    mixed[:, columns] = values[donors[:, None], columns]
    return mixed
