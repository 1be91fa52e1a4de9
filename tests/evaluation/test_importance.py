from dataclasses import replace

import numpy as np
import pytest

from slopewise.evaluation.importance import permutation_importance, response_curves
from slopewise.evaluation.periods import period_scores
from slopewise.geodata.factor import Factor
from slopewise.progress import silent
from slopewise.sampling.folds import make_folds
from slopewise.sampling.settings import ValidationSettings
from tests.simulated import simulated_samples

SAMPLES = simulated_samples(3000)
FOLDS = make_folds(SAMPLES, ValidationSettings(), 0)


def by_slope_and_rock(values):
    return values[:, 0] + 0.5 * (values[:, 3] == 1)


def test_only_what_the_model_uses_is_important():
    importances = permutation_importance([by_slope_and_rock] * 5, SAMPLES, FOLDS, 0, silent)
    assert [one.factor for one in importances[:2]] == ["slope", "rock"]
    assert importances[0].low > 0.15 and [one.loss for one in importances[2:]] == pytest.approx(
        [0, 0], abs=1e-12
    )


def test_related_scales_move_together():
    values = SAMPLES.values.copy()
    values[:, 1] = values[:, 0]
    factors = (SAMPLES.factors[0], Factor("slope_wide", family="slope"), *SAMPLES.factors[2:])

    def predict(rows):
        assert (rows[:, 0] == rows[:, 1]).all()
        return rows[:, 1]

    twinned = replace(SAMPLES, values=values, factors=factors)
    assert [one.factor for one in permutation_importance([predict] * 5, twinned, FOLDS, 0, silent)] == [
        "slope",
        "aspect",
        "rock",
    ]
    assert len(response_curves(predict, twinned, 0)) == 3


def test_response_curves_recover_an_additive_law():
    curves = {curve.factor: curve for curve in response_curves(by_slope_and_rock, SAMPLES, 0)}
    assert np.polyfit(curves["slope"].levels, curves["slope"].scores, 1)[0] == pytest.approx(1, abs=0.08)
    assert curves["rock"].levels == tuple("abcd")
    assert np.subtract(curves["rock"].scores, curves["rock"].scores[0]) == pytest.approx(
        [0, 0.5, 0, 0], abs=1e-5
    )
    assert np.ptp(curves["noise"].scores) == 0


def test_a_period_that_the_scores_miss_stands_out():
    slides = np.flatnonzero(SAMPLES.label)
    is_old = slides % 4 == 0
    dates = np.where(is_old, np.datetime64("1990-01-01"), np.datetime64("2005-10-08"))
    score = np.zeros(len(SAMPLES))
    score[slides] = np.where(is_old, -1, 1)
    old, new = period_scores(score, replace(SAMPLES, sites=replace(SAMPLES.sites, dates=dates)), FOLDS)
    assert (old.period, old.landslides, new.period) == ("1990", is_old.sum(), "2005")
    assert old.capture == pytest.approx(is_old.sum() / len(SAMPLES) / 2, abs=0.01)
    assert new.capture == pytest.approx(1 - (~is_old).sum() / len(SAMPLES) / 2, abs=0.01)
