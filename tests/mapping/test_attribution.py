from itertools import permutations

import numpy as np
import pytest

from slopewise.mapping.attribution import shapley_values

RNG = np.random.default_rng


def test_a_linear_score_is_shared_by_weight_and_related_factors_are_added_up():
    usual, place, weights = RNG(0).normal(size=(50, 4)), np.array([1, 2, -1, 3.0]), np.array([2, -1, 0, 0.5])
    pushes = shapley_values(lambda rows: rows @ weights, place, usual, np.array([0, 1, 2, 0]), RNG(0))
    each = weights * (place - usual.mean(axis=0))
    assert pushes == pytest.approx([each[0] + each[3], each[1], 0])


def test_factors_that_act_together_get_their_exact_shapley_values():
    def predict(rows):
        return rows[:, 0] * rows[:, 1] * rows[:, 2] + np.maximum(rows[:, 0], rows[:, 2])

    usual, place, exact = RNG(0).random((400, 3)), np.array([0.9, 0.2, 0.8]), np.zeros(3)
    for order in permutations(range(3)):
        rows = usual.copy()
        for factor in order:
            before = predict(rows).mean()
            rows[:, factor] = place[factor]
            exact[factor] += (predict(rows).mean() - before) / 6
    pushes = shapley_values(predict, place, usual, np.arange(3), RNG(1))
    assert pushes == pytest.approx(exact, abs=0.005)
    assert pushes.sum() == pytest.approx(predict(place[None])[0] - predict(usual).mean())
