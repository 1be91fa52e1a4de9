from dataclasses import replace

import numpy as np
import pytest

from slopewise.evaluation.baselines import predict_baselines
from slopewise.geodata.factor import Factor, find_slope
from slopewise.sampling.folds import make_folds
from slopewise.sampling.settings import ValidationSettings
from tests.simulated import simulated_samples

SAMPLES = simulated_samples(300, with_coordinates=False)


def baselines(**columns):
    samples = replace(
        SAMPLES, factors=tuple(map(Factor, columns)), values=SAMPLES.values[:, list(columns.values())]
    )
    return predict_baselines(
        samples, make_folds(SAMPLES, ValidationSettings(), 0), 0, has_unequal_units=False
    )


def test_slope_alone_is_the_same_whichever_factor_comes_first():
    alone, second = baselines(slope=0), baselines(slope_length=1, slope=0)
    np.testing.assert_array_equal(second["Slope alone"].score, alone["Slope alone"].score)


def test_with_no_slope_angle_there_is_no_slope_alone():
    assert not baselines(slope_length=0, slope_spread=1)


@pytest.mark.parametrize("name", ["Slope", "slope_deg", "Slope (°)", "Slope_mean", "MeanSlope", "slope30m"])
def test_the_slope_angle_is_found_under_its_usual_names(name):
    others = ["slope_aspect", "SlopeHeight", "slope_std", "upslope_area", "slope_unit"]
    assert find_slope([*map(Factor, others), Factor(name)]) == len(others)
