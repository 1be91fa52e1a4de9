import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slopewise.models.base import TrainingSet
from slopewise.models.samples import shuffled_rows, split, thin


def numbered(negatives, positives):
    y = np.repeat(np.float32([0, 1]), [negatives, positives])
    weight = np.where(y, 0.5 / positives, 0.5 / negatives).astype(np.float32)
    return TrainingSet(np.arange(len(y), dtype=np.float32)[:, None], y, weight)


@given(st.integers(1, 3000), st.integers(1, 3000))
def test_a_split_parts_the_samples_and_keeps_the_classes_balanced(negatives, positives):
    whole = numbered(negatives, positives)
    parts = [part for part in split(whole, 0.2, np.random.default_rng(0)) if part]
    assert len(parts) == (2 if min(negatives, positives) >= 148 else 1)
    np.testing.assert_array_equal(np.sort(np.concatenate([part.x for part in parts]), axis=0), whole.x)
    for part in parts:
        assert np.bincount(part.y.astype(int), part.weight) == pytest.approx([0.5, 0.5], rel=1e-4)


@given(st.integers(1, 3000), st.integers(1, 3000))
def test_thinning_spares_the_rare_class(negatives, positives):
    part = thin(numbered(negatives, positives), 200, np.random.default_rng(0))
    assert len(part.y) == min(200, negatives + positives)
    assert np.bincount(part.y.astype(int)).min() == min(negatives, positives, 100)
    assert np.bincount(part.y.astype(int), part.weight) == pytest.approx([0.5, 0.5], rel=1e-4)


@pytest.mark.parametrize("count", [5, 12, 36])
def test_a_pass_holds_each_row_in_proportion_to_its_weight(count):
    batches = shuffled_rows(numbered(6, 2), count, np.random.default_rng(0))
    rows = np.concatenate([next(batches) for _ in range(800)])
    assert (rows.reshape(-1, 8) >= 6).sum(1).tolist() == [4] * (100 * count)
    assert np.bincount(rows) / len(rows) == pytest.approx(numbered(6, 2).weight, abs=0.01)
