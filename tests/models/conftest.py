from dataclasses import fields

import numpy as np
import pytest
import torch

from slopewise.models import MODELS
from slopewise.models.base import TrainingSet
from slopewise.models.training import fit_models
from slopewise.optimizers import OPTIMIZERS
from slopewise.progress import silent

PAIRS = ["logistic", "mlp:adam", "mlp:lm", "mlp:pso", "mlp:bbo", "mlp:bsa", "bp:sgd"]
BRIEF = {"population": 12, "iterations": 25, "epochs": 15}


@pytest.fixture(params=PAIRS)
def pair(request):
    """Every model and every optimizer, each at least once."""
    return request.param


@pytest.fixture
def simulate():
    """Samples of a law with a slope in input 0, a valley in input 1 and nothing in the other two."""

    def samples(n, seed=0, offset=0.0):
        rng = np.random.default_rng(seed)
        x = rng.standard_normal((n, 4), np.float32)
        y = 2 * x[:, 0] + 3 * np.abs(x[:, 1]) - 2.4 + offset > rng.logistic(size=n)
        weight = np.where(y, 0.5 / y.mean(), 0.5 / (1 - y.mean()))
        return TrainingSet(x, y.astype(np.float32), weight.astype(np.float32))

    return samples


@pytest.fixture
def fit():
    """Train "model:optimizer" with flat settings, as in a study file; `brief` cuts the budget."""

    def train(pair, sets, *, brief=False, seed=0, device="cpu", report=silent, **flat):
        model, _, optimizer = pair.partition(":")
        spec = MODELS[model]
        flat = {**spec.optimizer_defaults.get(optimizer, {}), **(BRIEF if brief else {}), **flat}

        def build(kind):
            return kind(**{f.name: flat[f.name] for f in fields(kind) if f.name in flat})

        search = build(OPTIMIZERS[optimizer].settings) if optimizer else None
        where = {"seed": seed, "device": torch.device(device), "report": report}
        return fit_models(model, build(spec.settings), optimizer or None, search, sets, **where)

    return train
