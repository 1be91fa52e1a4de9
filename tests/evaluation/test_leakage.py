"""Nothing that is learnt may come from held-out labels."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from slopewise.evaluation.validation import cross_validate
from slopewise.models.registry import MODELS
from slopewise.optimizers import SWARMS
from slopewise.sampling.folds import make_folds
from slopewise.sampling.settings import SamplingSettings, ValidationSettings
from slopewise.screening.settings import ScreeningSettings
from slopewise.study.settings.models import ModelEntry
from tests.simulated import simulated_samples

SHORT = {"population": 4, "iterations": 2}
RECIPES = {
    **{
        f"encoding {e}": {"model": "logistic", "encoding": e}
        for e in ("one_hot", "minmax", "zscore", "frequency")
    },
    **{
        f"sampler {m}": {"model": "logistic", "sampling": {"method": m, "ratio": 1}}
        for m in ("random", "buffer", "kmeans", "all")
    },
    **{f"tuner {swarm}": {"model": "logistic", "optimizer": swarm, **SHORT} for swarm in SWARMS},
    **{
        f"weights by {swarm}": {"model": "mlp", "optimizer": swarm, "population": 8, "iterations": 20}
        for swarm in SWARMS
    },
    **{
        f"model {m}": {"model": m, "optimizer": next(iter(spec.gradient_optimizers), None), "budget": "quick"}
        for m, spec in MODELS.items()
    },
    "tuned network": {"model": "dbn", "optimizer": "pso", "budget": "quick", **SHORT},
}


def validated(samples, folds, written, screening=None):
    recipe = ModelEntry(**written).recipe(SamplingSettings(), screening or {})
    return cross_validate([recipe], samples, folds, seed=0, device=torch.device("cpu"))[0]


@pytest.mark.parametrize("name", RECIPES)
def test_changing_held_out_labels_changes_none_of_their_predictions(name):
    samples = simulated_samples(500)
    folds = make_folds(samples, ValidationSettings(folds=2), 0)
    held_out = folds.fold == 0
    flipped = replace(samples, landslides=np.where(held_out, 1 - samples.landslides, samples.landslides))
    before, after = (validated(one, folds, RECIPES[name]) for one in (samples, flipped))
    # Members of one batch may differ by rounding.
    np.testing.assert_allclose(before.held_out[held_out], after.held_out[held_out], atol=1e-4)
    thresholds = [next(one.predictions["test"].folds()).threshold[0] for one in (before, after)]
    assert thresholds[0] == pytest.approx(thresholds[1], abs=1e-4)
    assert np.abs(before.held_out - after.held_out)[~held_out].max() > 0.05


def test_unrelated_labels_score_a_half_even_with_frequency_encoding_and_tuning():
    fine = {name: ScreeningSettings(method="quantile", classes=20) for name in ("slope", "noise", "aspect")}
    written = {
        "model": "logistic",
        "optimizer": "pso",
        "encoding": "frequency",
        "population": 6,
        "iterations": 3,
    }
    scores = []
    for seed in range(5):
        samples = simulated_samples(800, seed, signal=0)
        scores.append(
            validated(samples, make_folds(samples, ValidationSettings(), seed), written, fine).scores
        )
    assert np.mean([one.train["auc"] for one in scores]) > 0.62
    assert np.mean([one.test["auc"] for one in scores]) == pytest.approx(0.5, abs=0.03)
    assert np.mean([one.test["kappa"] for one in scores]) == pytest.approx(0, abs=0.05)
