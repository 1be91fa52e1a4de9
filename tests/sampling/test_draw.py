import re

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from slopewise.errors import InputError
from slopewise.geodata.factor import Factor
from slopewise.sampling.draw import require_buffer_fits, sample_training_rows
from slopewise.sampling.settings import SamplingSettings
from tests.simulated import make_samples, simulated_samples

SAMPLES = simulated_samples(2000)
EVERYTHING = np.ones(len(SAMPLES), bool)


def stable_rows(samples=SAMPLES, **settings):
    draw = sample_training_rows(samples, np.ones(len(samples), bool), SamplingSettings(**settings), 0)
    assert np.isin(np.flatnonzero(samples.label), draw.rows).all()
    return draw.rows[~samples.label[draw.rows]], draw.buffer_m


def test_the_ratio_is_kept_and_a_table_is_used_whole_by_default():
    assert len(stable_rows(ratio=0.5)[0]) == round(SAMPLES.label.sum() / 2)
    assert len(stable_rows()[0]) == len(stable_rows(method="all", ratio=0.5)[0]) == (~SAMPLES.label).sum()


def test_a_buffer_is_kept_and_by_default_leaves_a_tenth_of_the_ground():
    distance_m = cdist(SAMPLES.xy, SAMPLES.xy[SAMPLES.label]).min(axis=1)
    assert distance_m[stable_rows(method="buffer", buffer_m=250)[0]].min() >= 250
    rows, chosen_m = stable_rows(method="buffer")
    assert distance_m[rows].min() >= chosen_m
    assert np.mean(distance_m[~SAMPLES.label] >= chosen_m) == pytest.approx(0.1, abs=0.005)


def test_too_wide_a_buffer_is_told_the_largest_that_works():
    with pytest.raises(InputError, match="largest that works") as refusal:
        require_buffer_fits(SAMPLES, [EVERYTHING], SamplingSettings("buffer", buffer_m=10_000))
    largest_m = float(re.search(r"works is (\d+) m", str(refusal.value))[1])
    require_buffer_fits(SAMPLES, [EVERYTHING], SamplingSettings("buffer", buffer_m=largest_m))
    with pytest.raises(InputError):
        require_buffer_fits(SAMPLES, [EVERYTHING], SamplingSettings("buffer", buffer_m=largest_m + 1))


def test_a_buffer_needs_coordinates():
    with pytest.raises(InputError, match="needs coordinates"):
        stable_rows(simulated_samples(with_coordinates=False), method="buffer")


def test_kmeans_takes_the_middle_of_each_cluster():
    values = np.array([50, 60, 0, 1, 2, 100, 101, 102], float)[:, None]
    samples = make_samples(values, np.arange(8) < 2, factors=(Factor("x"),))
    assert samples.values[stable_rows(samples, method="kmeans")[0], 0].tolist() == [1, 101]


def test_very_many_clusters_cover_the_ground_as_well_when_found_in_parts(monkeypatch):
    values = np.random.default_rng(0).normal(size=(4400, 3))
    samples = make_samples(values, np.arange(4400) < 400, factors=tuple(map(Factor, "xyz")))
    at_once, at_random = (stable_rows(samples, method=method, ratio=1)[0] for method in ("kmeans", "random"))
    monkeypatch.setattr("slopewise.sampling.draw._MAX_CLUSTERS", 100)
    in_parts = stable_rows(samples, method="kmeans")[0]
    gaps = [cdist(values[400:], values[rows]).min(axis=1).mean() for rows in (at_once, in_parts, at_random)]
    assert len(set(in_parts)) == 400 and set(in_parts) != set(at_once)
    assert gaps[1] == pytest.approx(gaps[0], rel=0.03) and gaps[1] < 0.95 * gaps[2]


def test_a_smaller_share_is_a_subset_of_a_larger_one():
    small, large = (
        sample_training_rows(SAMPLES, EVERYTHING, SamplingSettings(share=s), 0).rows for s in (0.25, 0.5)
    )
    assert len(small) == pytest.approx(500, abs=1) and np.isin(small, large).all()
