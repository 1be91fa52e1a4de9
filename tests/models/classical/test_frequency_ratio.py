import numpy as np
import pytest
import torch
from scipy.stats import rankdata

from slopewise.models.base import TrainingSet

CPU = torch.device("cpu")


def test_the_frequency_ratio_ranks_by_the_sum_of_frequencies_worked_out_by_hand(fit):
    # Ground lies evenly in 2 x 4 classes. Landslides fall 1:3 and 1:1:2:12, so the frequencies are these.
    first, second = np.array([0.5, 1.5]), np.array([0.25, 0.25, 0.5, 3.0])
    a, b = np.indices((2, 4)).reshape(2, -1)
    x = np.column_stack([first[a] / first.sum(), second[b] / second.sum()]).astype(np.float32)
    weight = np.r_[np.ones(8), first[a] * second[b]].astype(np.float32)
    [model] = fit(
        "frequency_ratio", [TrainingSet(np.tile(x, (2, 1)), np.repeat(np.float32([0, 1]), 8), weight)]
    )
    scores, sums = model.predict(x, CPU), first[a] + second[b]
    np.testing.assert_array_equal(rankdata(scores), rankdata(sums))
    assert np.corrcoef(np.log(scores / (1 - scores)), sums)[0, 1] == pytest.approx(1, abs=1e-6)
