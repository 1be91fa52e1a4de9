"""The scores that are reported of a run, for the training and the held-out samples, with curves and intervals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from slopewise.arrays import Floats
from slopewise.evaluation.curves import capture_curve
from slopewise.evaluation.metrics import METRICS, BootstrapEstimate, bootstrap_metrics
from slopewise.evaluation.predictions import Predictions

CURVE_STEPS = np.linspace(0, 1, 201)
SLOPE_ALONE, COORDINATES_ALONE, AREA_ALONE = BASELINE_NAMES = (
    "Slope alone",
    "Coordinates alone",
    "Unit area alone",
)

Interval = tuple[float, float]


@dataclass(frozen=True)
class RankingScores:
    """How well scores order the ground: means over the folds, with curves at `CURVE_STEPS`.

    `capture` is the area under the curve of landslides captured against share of area. Unlike the per-unit
    `auc` it gains nothing from a unit's size, so units of any size are compared by it.
    """

    auc: float
    auc_interval: Interval
    roc: tuple[float, ...]
    capture: float
    capture_interval: Interval
    capture_curve: tuple[float, ...]

    def captured(self, ground_share: float) -> float:
        """Return the share of the landslides that lie in the highest-scoring `ground_share` of the ground."""
        return float(np.interp(ground_share, CURVE_STEPS, self.capture_curve))


@dataclass(frozen=True)
class Scores:
    """A run's metrics by name, with their 95% intervals, its curves, and the final model's threshold."""

    train: dict[str, float]  # the final model on its own samples
    test: dict[str, float]  # the mean over held-out folds
    train_intervals: dict[str, Interval]
    test_intervals: dict[str, Interval]
    fitted: RankingScores  # its capture curve is the success rate
    held_out: RankingScores  # its capture curve is the prediction rate
    threshold: float


def compute_scores(held_out: Predictions, fitted: Predictions, fitted_ground: Predictions) -> Scores:
    """Compute a run's metrics, intervals and curves.

    `fitted` holds the final model's training samples, and `fitted_ground` all those that it could have drawn.
    """
    test, train = bootstrap_metrics(held_out), bootstrap_metrics(fitted)
    on_ground = train | {"capture": bootstrap_metrics(fitted_ground)["capture"]}
    return Scores(
        train={name: train[name].value for name in METRICS},
        test={name: test[name].value for name in METRICS},
        train_intervals={name: train[name].interval for name in METRICS},
        test_intervals={name: test[name].interval for name in METRICS},
        fitted=compute_ranking_scores(fitted, on_ground, fitted_ground),
        held_out=compute_ranking_scores(held_out, test),
        threshold=float(fitted.threshold[0]),
    )


def compute_ranking_scores(
    units: Predictions, estimates: Mapping[str, BootstrapEstimate], ground: Predictions | None = None
) -> RankingScores:
    """Add the mean curves to the `estimates` of AUC and capture. Capture is drawn from `ground`, if given."""
    auc, capture = estimates["auc"], estimates["capture"]
    return RankingScores(
        auc=auc.value,
        auc_interval=auc.interval,
        roc=_mean_curve(units, Predictions.roc_inputs),
        capture=capture.value,
        capture_interval=capture.interval,
        capture_curve=_mean_curve(ground or units, Predictions.capture_inputs),
    )


def _mean_curve(
    predictions: Predictions, terms: Callable[[Predictions], tuple[Floats, Floats, Floats]]
) -> tuple[float, ...]:
    """Average the folds' curves at `CURVE_STEPS`."""
    curves = [np.interp(CURVE_STEPS, *capture_curve(*terms(fold))[:2]) for fold in predictions.folds()]
    return tuple(np.mean(curves, axis=0).round(4).tolist())
