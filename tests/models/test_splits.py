from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slopewise.errors import InputError
from slopewise.models.base import TrainingSet
from slopewise.models.splits import inner_folds, shuffled_rows, subsample, train_validation_split


def numbered(negatives, positives):
    y = np.repeat(np.float32([0, 1]), [negatives, positives])
    weight = np.where(y, 0.5 / positives, 0.5 / negatives).astype(np.float32)
    return TrainingSet(np.arange(len(y), dtype=np.float32)[:, None], y, weight)


@given(st.integers(1, 3000), st.integers(1, 3000))
def test_a_split_divides_the_samples_and_keeps_the_classes_balanced(negatives, positives):
    whole = numbered(negatives, positives)
    parts = [
        part for part in vars(train_validation_split(whole, 0.2, np.random.default_rng(0))).values() if part
    ]
    assert len(parts) == (2 if min(negatives, positives) >= 148 else 1)
    np.testing.assert_array_equal(np.sort(np.concatenate([part.x for part in parts]), axis=0), whole.x)
    for part in parts:
        assert np.bincount(part.y.astype(int), part.weight) == pytest.approx([0.5, 0.5], rel=1e-4)


@given(st.integers(1, 3000), st.integers(1, 3000))
def test_subsampling_spares_the_rare_class(negatives, positives):
    part = subsample(numbered(negatives, positives), 200, np.random.default_rng(0))
    assert len(part.y) == min(200, negatives + positives)
    assert np.bincount(part.y.astype(int)).min() == min(negatives, positives, 100)
    assert np.bincount(part.y.astype(int), part.weight) == pytest.approx([0.5, 0.5], rel=1e-4)


@pytest.mark.parametrize("count", [5, 12, 36])
def test_a_pass_holds_each_row_in_proportion_to_its_weight(count):
    batches = shuffled_rows(numbered(6, 2), count, np.random.default_rng(0))
    rows = np.concatenate([next(batches) for _ in range(800)])
    assert (rows.reshape(-1, 8) >= 6).sum(1).tolist() == [4] * (100 * count)
    assert np.bincount(rows) / len(rows) == pytest.approx(numbered(6, 2).weight, abs=0.01)


@given(st.integers(2, 60), st.integers(1, 4), st.integers(0, 99))
def test_inner_folds_hold_out_each_sample_once_and_keep_blocks_whole(blocks, count, seed):
    whole = replace(numbered(600, 300), block=np.arange(900) % (4 * blocks) * 7)
    folds = inner_folds(whole, count, np.random.default_rng(seed))
    held_out = np.concatenate([fold.validation.x[:, 0] for fold in folds])
    assert (
        len(set(held_out)) == len(held_out) == pytest.approx(900 if count > 1 else 300, abs=60 * (count == 1))
    )
    for fold in folds:
        training, validation = (
            set(whole.block[part.x[:, 0].astype(int)]) for part in (fold.training, fold.validation)
        )
        assert not training & validation


def test_early_stopping_holds_out_whole_blocks():
    whole = replace(numbered(900, 600), block=np.arange(1500) % 40)
    parts = train_validation_split(whole, 0.2, np.random.default_rng(0))
    assert len(set(parts.validation.x[:, 0] % 40)) == 8
    assert len(set(parts.training.x[:, 0] % 40)) == 32


def test_one_block_of_landslides_is_split_but_one_landslide_cannot_be_tuned_on():
    clump = replace(numbered(90, 30), block=np.r_[np.arange(1, 91), np.zeros(30, int)])
    assert [fold.validation.y.sum() for fold in inner_folds(clump, 3, np.random.default_rng(0))] == [10] * 3
    with pytest.raises(InputError, match="too few landslides"):
        inner_folds(numbered(90, 1), 3, np.random.default_rng(0))
