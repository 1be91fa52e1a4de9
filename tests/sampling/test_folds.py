import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from slopewise.errors import InputError
from slopewise.geodata.factor import Factor
from slopewise.sampling.folds import make_folds
from slopewise.sampling.samples import LandslideSites, build_samples
from slopewise.sampling.settings import ValidationSettings
from slopewise.units.regions import TableUnits
from tests.simulated import make_samples, simulated_samples


@given(st.integers(0, 1000), st.integers(2, 8))
def test_regions_do_not_interlock_and_hold_like_numbers_of_landslides(seed, count):
    samples = simulated_samples(seed=seed)
    fold = make_folds(samples, ValidationSettings(folds=count), seed).fold
    hulls = [shapely.MultiPoint(samples.xy[fold == turn]).convex_hull for turn in range(count)]
    assert shapely.union_all(hulls).area == pytest.approx(sum(hull.area for hull in hulls))
    assert np.ptp(np.bincount(fold, samples.landslides)) <= 2


def test_clustered_landslides_still_give_usable_folds():
    rng = np.random.default_rng(0)
    xy = np.vstack([rng.normal(1500, 400, (110, 2)), rng.uniform(0, 10_000, (20_000, 2))])
    samples = make_samples(rng.random((len(xy), 4)), np.arange(len(xy)) < 110, xy)
    folds = make_folds(samples, ValidationSettings(), 0)
    assert np.bincount(folds.fold[samples.label]).tolist() == [22] * 5
    assert np.bincount(folds.fold[~samples.label]).min() > 20
    assert folds.notes == ()


@pytest.mark.parametrize("scheme", ["spatial", "random", "holdout"])
def test_a_landslide_with_many_samples_stays_whole(scheme):
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 1000, (900, 2))
    rows = TableUnits((Factor("x"),), np.float32(rng.random((900, 1))), xy, np.ones(900), np.ones(900, bool))
    sites = LandslideSites(np.arange(300), np.arange(300) // 5, np.full(300, 0.2), xy[:300])
    folds = make_folds(build_samples(rows, sites, 0), ValidationSettings(scheme), 0)
    assert not np.ptp(folds.fold[:300].reshape(60, 5), axis=1).any()
    assert not np.ptp(folds.block[:300].reshape(60, 5), axis=1).any()


def test_a_table_with_no_place_is_stratified_keeps_copies_together_and_says_so():
    values = np.tile(np.random.default_rng(0).random((250, 4)), (2, 1))
    samples = make_samples(values, np.tile(np.arange(250) < 50, 2))
    folds = make_folds(samples, ValidationSettings(), 0)
    assert len(np.unique(np.column_stack([samples.values, folds.fold]), axis=0)) == 250
    assert np.bincount(folds.fold[samples.label]).tolist() == [20] * 5
    assert folds.scheme == "random" and "no coordinates" in folds.notes[0]


def test_the_holdout_is_seventy_thirty_in_each_class():
    samples = simulated_samples()
    held_out = make_folds(samples, ValidationSettings("holdout"), 0).fold == 0
    assert [held_out[rows].mean() for rows in (samples.label, ~samples.label)] == pytest.approx(
        [0.3, 0.3], abs=0.005
    )


def test_random_folds_follow_the_papers_rule_unless_told():
    samples = simulated_samples(1336)
    assert make_folds(samples, ValidationSettings("random"), 0).count == 3
    assert make_folds(samples, ValidationSettings("random", folds=7), 0).count == 7


def test_the_seed_moves_the_regions():
    samples = simulated_samples()
    first, again, other = (make_folds(samples, ValidationSettings(), seed).fold for seed in (0, 0, 1))
    assert (first == again).all() and (first != other).mean() > 0.02


@pytest.mark.parametrize(
    ("landslides", "message"), [(4, "4 usable landslides"), (98, "2 non-landslide samples")]
)
def test_too_few_of_a_class_is_refused(landslides, message):
    samples = make_samples(np.random.default_rng(0).random((100, 4)), np.arange(100) < landslides)
    with pytest.raises(InputError, match=message):
        make_folds(samples, ValidationSettings(), 0)


def test_regions_with_one_class_name_the_setting_to_change():
    xy = np.column_stack([np.arange(100.0), np.zeros(100)])
    samples = make_samples(np.random.default_rng(0).random((100, 4)), np.arange(100) < 50, xy)
    with pytest.raises(InputError, match=r"`folds` under \[validation\]"):
        make_folds(samples, ValidationSettings(), 0)


def test_a_crowded_corner_gets_fewer_regions_unless_their_number_is_given():
    xy = np.column_stack([np.r_[np.arange(100.0), np.linspace(26, 99, 60)], np.zeros(160)])
    samples = make_samples(np.random.default_rng(0).random((160, 4)), np.arange(160) < 100, xy)
    folds = make_folds(samples, ValidationSettings(), 0)
    assert folds.count == 3 and "3 regions" in folds.notes[0]
    with pytest.raises(InputError):
        make_folds(samples, ValidationSettings(folds=5), 0)


def test_small_folds_are_warned_of():
    assert "noisy" in make_folds(simulated_samples(250), ValidationSettings(), 0).notes[0]
