import numpy as np
import pytest
import torch

from slopewise.models.base import TrainingSet
from slopewise.models.tensors import single_threaded
from slopewise.models.training.fit import fit_models
from slopewise.models.training.plan import make_plan
from slopewise.progress import silent

PAIRS = [
    *("logistic", "forest", "boosting", "mlp:adam", "mlp:lm", "mlp:pso", "mlp:bbo", "mlp:bsa", "mlp:random"),
    *("bp:sgd", "dbn:adam", "dnn:adam", "cnn:adam", "drnn:adam", "adaann:adam"),
]
SMALL = {"trees": 12, "rounds": 3, "depth": 3, "filters": 8, "rbm_epochs": 2}
BRIEF = {"population": 12, "iterations": 25, "epochs": 10}


@pytest.fixture(autouse=True)
def one_core():
    """No test starts worker processes unless it asks for them."""
    with single_threaded():
        yield


@pytest.fixture(params=PAIRS)
def pair(request):
    """Every model that takes any inputs and every optimizer, each at least once, untuned."""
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

    def train(pair, sets, *, brief=False, seed=0, device="cpu", report=silent, search=None, **flat):
        model, _, optimizer = pair.partition(":")
        plan = make_plan(model, optimizer or None, search, flat, defaults=SMALL | (BRIEF if brief else {}))
        return fit_models([plan], sets, seed=seed, device=torch.device(device), report=report)[0]

    return train
