from dataclasses import replace

import numpy as np

from slopewise.evaluation import baselines
from slopewise.sampling.folds import make_folds
from slopewise.sampling.settings import ValidationSettings
from tests.simulated import simulated_samples


def test_forests_are_grown_once_for_the_same_samples_and_afresh_for_other_values():
    def scores(samples):
        return baselines._forest_scores(samples.values[:, :1], 0.1, samples, folds, 0)

    samples, remembered = simulated_samples(), baselines._fit_and_predict.cache
    folds = make_folds(samples, ValidationSettings("random", 2), 0)
    remembered.clear()
    first = scores(samples)
    np.testing.assert_array_equal(scores(replace(samples, values=samples.values.copy())), first)
    assert len(remembered) == 2
    assert not np.array_equal(scores(replace(samples, values=samples.values[::-1])), first)
    assert len(remembered) == 4
