import numpy as np
import pytest
import torch

from slopewise.evaluation.curves import best_threshold
from slopewise.evaluation.validation import cross_validate
from slopewise.geodata.factor import Factor
from slopewise.sampling.folds import make_folds
from slopewise.sampling.settings import SamplingSettings, ValidationSettings
from slopewise.study.settings.models import ModelEntry
from tests.simulated import make_samples


@pytest.mark.parametrize("model", ["forest", "boosting"])
def test_trees_that_overfit_few_landslides_still_get_a_threshold_for_new_ground(model):
    rng, label = np.random.default_rng(0), np.arange(2000) < 60
    values = rng.normal(size=(2000, 6)) + 1.5 * np.outer(label, np.eye(6)[0])
    samples = make_samples(values, label, rng.uniform(0, 1e4, (2000, 2)), tuple(map(Factor, "abcdef")))
    recipe = ModelEntry(model=model).recipe(SamplingSettings(), {})
    folds = make_folds(samples, ValidationSettings(folds=2), 0)
    [result] = cross_validate([recipe], samples, folds, seed=0, device=torch.device("cpu"))

    own = result.predictions["train"]
    predicted = result.held_out >= best_threshold(own.score, own.label, own.weight)
    by_own_scores = predicted[samples.label].mean() - predicted[~samples.label].mean()
    assert result.scores.test["kappa"] > max(0.35, by_own_scores + 0.1)
