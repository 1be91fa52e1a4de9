"""The ensemble does not learn where one event struck. All of the ground here is simulated."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from slopewise.models.base import TrainingSet
from slopewise.models.ensemble.clusters import discount_clusters, excess_ratio
from slopewise.models.ensemble.model import Ensemble
from slopewise.models.ensemble.settings import EnsembleSettings
from slopewise.models.fitted import FitContext, FitTask
from slopewise.progress import silent

CPU = torch.device("cpu")
SIDE_M = 10_000


def steep(x, xy):
    return np.exp(x[:, 0])


def in_a_band_of_height(x, xy):
    return np.exp(x[:, 0] - 2 * x[:, 1] ** 2)


def under_storms(*centres):
    def law(x, xy):
        distance = np.linalg.norm(xy[:, None] / SIDE_M - np.array(centres), axis=2).min(1)
        return steep(x, xy) * (0.01 + np.exp(-((distance / 0.12) ** 2)))

    return law


FIRST_STORMS = under_storms((0.2, 0.2), (0.8, 0.8), (0.5, 0.5))
NEXT_STORMS = under_storms((0.2, 0.8), (0.8, 0.2))


def inventory(law, seed=0, slides=500, stable=2500):
    """The inputs are a slope, which changes from cell to cell, and two smooth factors that give the place away."""
    rng = np.random.default_rng(seed)
    xy = rng.uniform(0, SIDE_M, (50_000, 2))
    x = np.column_stack([rng.standard_normal(len(xy)), (xy - xy.mean(0)) / xy.std(0)]).astype(np.float32)
    density = law(x, xy)
    rows = np.r_[rng.choice(len(x), slides, p=density / density.sum()), rng.choice(len(x), stable)]
    y = np.arange(len(rows)) < slides
    weight = np.where(y, 0.5 / y.mean(), 0.5 / (1 - y.mean()))
    return TrainingSet(x[rows], y.astype(np.float32), weight.astype(np.float32), xy=xy[rows])


def test_the_ensemble_predicts_the_next_storm_only_if_it_discounts_the_clusters_of_the_last():
    settings, later = EnsembleSettings(networks=2, trees=10), inventory(NEXT_STORMS, seed=1)
    tasks = [
        FitTask(one, None, inventory(FIRST_STORMS))
        for one in (settings, replace(settings, discount_clusters=False))
    ]
    discounting, plain = (
        roc_auc_score(later.y, model.predict(later.x, CPU))
        for model in Ensemble.fit_tasks(tasks, FitContext(None, 0, CPU, silent))
    )
    assert discounting > 0.6 > 0.5 > plain


@pytest.mark.parametrize("law", [steep, in_a_band_of_height])
@pytest.mark.parametrize("seed", range(4))
def test_landslides_that_follow_their_factors_keep_their_weights(law, seed):
    part = inventory(law, seed)
    assert discount_clusters(part, seed) is part


def test_weight_moves_to_the_stable_ground_under_the_storms_and_the_classes_stay_even():
    part = inventory(FIRST_STORMS)
    weight, stable = discount_clusters(part, 0).weight, part.y == 0
    storm = FIRST_STORMS(np.zeros_like(part.x), part.xy)
    assert spearmanr(weight[stable], storm[stable]).statistic > 0.6
    np.testing.assert_array_equal(weight[~stable], part.weight[~stable])
    assert weight[stable].sum() == pytest.approx(weight[~stable].sum(), rel=1e-4)


def test_the_ratio_is_that_of_the_densities_far_from_their_border():
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, SIDE_M, (200_000, 2))
    density = np.where(xy[:, 0] < SIDE_M / 2, 1.5, 0.5)
    observed = rng.poisson(0.2 * density).astype(float)
    ratio = excess_ratio(xy, observed, np.full(len(xy), observed.mean()))
    far = np.abs(xy[:, 0] - SIDE_M / 2) > SIDE_M / 10
    assert np.abs(ratio / density - 1)[far].mean() < 0.08


def test_the_origin_and_the_unit_of_the_coordinates_do_not_matter():
    part = inventory(FIRST_STORMS)
    moved = replace(part, xy=part.xy / 1024 + 4096)
    np.testing.assert_allclose(
        discount_clusters(moved, 0).weight, discount_clusters(part, 0).weight, rtol=0.02
    )


@pytest.mark.parametrize("place", [lambda xy: None, np.zeros_like], ids=["nowhere", "on one spot"])
def test_samples_with_no_extent_keep_their_weights(place):
    part = inventory(FIRST_STORMS)
    part = replace(part, xy=place(part.xy))
    assert discount_clusters(part, 0) is part


def test_samples_along_one_line_get_finite_weights():
    part = inventory(FIRST_STORMS)
    weight = discount_clusters(replace(part, xy=part.xy * [1, 0]), 0).weight
    assert np.isfinite(weight).all() and (weight > 0).all()
