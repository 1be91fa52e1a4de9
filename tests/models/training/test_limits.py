import tracemalloc
from dataclasses import fields, replace

import numpy as np
import pytest
import torch

from slopewise.errors import InputError
from slopewise.models.registry import MODELS
from slopewise.models.training import grouping, limits, tuning
from slopewise.models.training.limits import require_plans_fit_memory
from slopewise.models.training.plan import TuningSettings
from slopewise.optimizers import OPTIMIZERS
from slopewise.pipelines.fitting import fit_pipelines
from slopewise.sampling.settings import SamplingSettings
from slopewise.screening.settings import ScreeningSettings
from slopewise.study.settings.models import ModelEntry
from slopewise.study.settings.presets import PRESETS
from tests.simulated import simulated_samples

CPU = torch.device("cpu")


def test_every_number_has_an_upper_limit():
    kinds = [spec.settings for spec in (*MODELS.values(), *OPTIMIZERS.values())]
    numbers = [
        f
        for kind in (*kinds, TuningSettings, ScreeningSettings)
        for f in fields(kind)
        if f.type in (int, float)
    ]
    assert numbers
    assert [field.name for field in numbers if not {"le", "lt"} & field.metadata.keys()] == []


def test_every_default_and_preset_fits_on_a_very_wide_study():
    for written in [*({"model": name} for name in MODELS), *({"preset": name} for name in PRESETS)]:
        require_plans_fit_memory([ModelEntry(**written, budget="thorough").plan()], inputs=300, sets=21)


@pytest.mark.parametrize(
    ("pair", "settings", "message"),
    [
        (
            "mlp:pso",
            {"population": 2000, "hidden": 64},
            "population of 2,000.*96,129 weights.*6.2 GB.*smaller pop",
        ),
        ("mlp:lm", {}, "12,017 weights.*at most 2,000.*'adam'"),
        ("cnn:adam", {"filters": 256, "batch_size": 4096}, "batches of 4,096.*smaller batches"),
        ("forest", {"trees": 2000, "leaves": 1024}, "2,048,000 leaves on 1,500 inputs.*fewer trees"),
    ],
)
def test_settings_too_large_together_are_refused_before_anything_is_made(
    fit, simulate, pair, settings, message
):
    wide = replace(simulate(20), x=np.ones((20, 1500), np.float32))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            fit(pair, [wide], **settings)
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()


def test_samples_too_large_once_encoded_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TRAINING_VALUES", 10_000)
    recipe, everything = ModelEntry(model="logistic").recipe(SamplingSettings(), {}), np.ones(900, bool)
    with pytest.raises(InputError, match=r"2 training sets of 900 samples and 8 inputs.*`share`.*`ratio`"):
        fit_pipelines([recipe], simulated_samples(900), [everything] * 2, seed=0, device=CPU)


@pytest.mark.parametrize("pair", ["mlp:bbo", "mlp:lm", "logistic:pso"])
def test_working_in_smaller_batches_changes_no_result(fit, simulate, pair, monkeypatch):
    sets = [simulate(200, seed) for seed in range(3)]
    whole = fit(pair, sets, iterations=3, population=5)
    monkeypatch.setattr(grouping, "MAX_FULL_BATCH_VALUES", 1)
    monkeypatch.setattr(tuning, "MAX_TASKS", 4)
    for first, second in zip(whole, fit(pair, sets, iterations=3, population=5), strict=True):
        np.testing.assert_allclose(first.predict(sets[0].x, CPU), second.predict(sets[0].x, CPU), atol=1e-5)
