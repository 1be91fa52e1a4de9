"""What is reported of a run: fit and prediction apart, each with curves and intervals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from slopewise.evaluation.curves import Floats, capture_curve
from slopewise.evaluation.metrics import METRICS, Estimate, estimate
from slopewise.evaluation.predictions import Predictions

CURVE_STEPS = np.linspace(0, 1, 201)
SLOPE_ALONE, COORDINATES_ALONE, AREA_ALONE = BASELINE_NAMES = (
    "Slope alone",
    "Coordinates alone",
    "Unit area alone",
)

Interval = tuple[float, float]


@dataclass(frozen=True)
class Ranking:
    """How well scores order the ground: means over the folds, with curves at `CURVE_STEPS`.

    `capture` is the area under the curve of landslides captured against share of area. Unlike the per-unit
    `auc` it gains nothing from a unit's size, so it is the footing on which units of any size are compared.
    """

    auc: float
    auc_interval: Interval
    roc: tuple[float, ...]
    capture: float
    capture_interval: Interval
    capture_curve: tuple[float, ...]

    def captured(self, ground_share: float) -> float:
        """The share of the landslides in the highest-scoring share of the ground."""
        return float(np.interp(ground_share, CURVE_STEPS, self.capture_curve))


@dataclass(frozen=True)
class Scores:
    train: dict[str, float]  # the final model on its own samples
    test: dict[str, float]  # the mean over held-out folds
    train_intervals: dict[str, Interval]
    test_intervals: dict[str, Interval]
    fitted: Ranking  # its capture curve is the success rate
    held_out: Ranking  # and this one's the prediction rate
    threshold: float


def score_run(held_out: Predictions, fitted: Predictions, fitted_ground: Predictions) -> Scores:
    """`fitted` are the final model's own samples, and `fitted_ground` all those it could have drawn."""
    test, train = estimate(held_out), estimate(fitted)
    on_ground = train | {"capture": estimate(fitted_ground)["capture"]}
    return Scores(
        train={name: train[name].value for name in METRICS},
        test={name: test[name].value for name in METRICS},
        train_intervals={name: train[name].interval for name in METRICS},
        test_intervals={name: test[name].interval for name in METRICS},
        fitted=ranking(fitted, on_ground, fitted_ground),
        held_out=ranking(held_out, test),
        threshold=float(fitted.cut[0]),
    )


def ranking(
    units: Predictions, estimates: Mapping[str, Estimate], ground: Predictions | None = None
) -> Ranking:
    auc, capture = estimates["auc"], estimates["capture"]
    return Ranking(
        auc=auc.value,
        auc_interval=auc.interval,
        roc=_mean_curve(units, Predictions.per_unit),
        capture=capture.value,
        capture_interval=capture.interval,
        capture_curve=_mean_curve(ground or units, Predictions.per_area),
    )


def _mean_curve(
    predictions: Predictions, terms: Callable[[Predictions], tuple[Floats, Floats, Floats]]
) -> tuple[float, ...]:
    curves = [np.interp(CURVE_STEPS, *capture_curve(*terms(fold))[:2]) for fold in predictions.folds()]
    return tuple(np.mean(curves, axis=0).round(4).tolist())
