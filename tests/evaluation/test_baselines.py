from dataclasses import replace

import numpy as np
import pytest

from slopewise.evaluation import baselines
from slopewise.geodata.factor import Factor, find_slope
from slopewise.sampling.folds import make_folds
from slopewise.sampling.settings import ValidationSettings
from tests.simulated import simulated_samples

SAMPLES = simulated_samples(300, with_coordinates=False)


def baselines_of(**columns):
    samples = replace(
        SAMPLES, factors=tuple(map(Factor, columns)), values=SAMPLES.values[:, list(columns.values())]
    )
    return baselines.predict_baselines(
        samples, make_folds(SAMPLES, ValidationSettings(), 0), 0, has_unequal_units=False
    )


def test_slope_alone_is_the_same_whichever_factor_comes_first():
    alone, second = baselines_of(slope=0), baselines_of(slope_length=1, slope=0)
    np.testing.assert_array_equal(second["Slope alone"].score, alone["Slope alone"].score)


def test_with_no_slope_angle_there_is_no_slope_alone():
    assert not baselines_of(slope_length=0, slope_spread=1)


@pytest.mark.parametrize("name", ["Slope", "slope_deg", "Slope (°)", "Slope_mean", "MeanSlope", "slope30m"])
def test_the_slope_angle_is_found_under_its_usual_names(name):
    others = ["slope_aspect", "SlopeHeight", "slope_std", "upslope_area", "slope_unit"]
    assert find_slope([*map(Factor, others), Factor(name)]) == len(others)


def test_forests_are_grown_once_for_the_same_samples_and_afresh_for_other_values():
    def scores(samples):
        return baselines._forest_scores(samples.values[:, :1], 0.1, samples, folds, 0)

    samples, cache = simulated_samples(), baselines._fit_and_predict.cache
    folds = make_folds(samples, ValidationSettings("random", 2), 0)
    cache.clear()
    first = scores(samples)
    np.testing.assert_array_equal(scores(replace(samples, values=samples.values.copy())), first)
    assert len(cache) == 2
    assert not np.array_equal(scores(replace(samples, values=samples.values[::-1])), first)
    assert len(cache) == 4
