from pkgutil import resolve_name

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from slopewise.models.fitted import Job
from slopewise.models.fitters import start_fitter
from slopewise.models.perceptron import Mlp
from slopewise.models.settings import MlpSettings
from slopewise.optimizers import OPTIMIZERS
from slopewise.progress import silent

CPU, META = torch.device("cpu"), torch.device("meta")


class Results(torch.overrides.TorchFunctionMode):
    """Collects the device and type of every tensor that is made."""

    def __init__(self):
        super().__init__()
        self.kinds = set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor):
            self.kinds.add((result.device, result.dtype))
        return result


def test_every_tensor_is_made_on_the_device_asked_for(fit, simulate, pair):
    part = simulate(500)
    with META, Results() as results:
        fit(pair, [part, part], brief=True, iterations=3, epochs=1)[0].predict(part.x, CPU)
    assert {device for device, _ in results.kinds} == {CPU}
    assert torch.float64 not in {dtype for _, dtype in results.kinds}, "MPS has no float64"


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_step_reads_nothing_back_from_the_device(simulate, name, monkeypatch):
    # A meta tensor has no values, so any look at one fails. BBO looks once, when it is set up.
    class HostGenerator(torch.Generator):
        def __new__(cls, device):
            return super().__new__(cls)

    spec = OPTIMIZERS[name]
    job = Job(resolve_name(spec.implementation), spec.settings(), 0, META, silent)
    with monkeypatch.context() as patch:
        patch.setattr(torch, "Generator", HostGenerator)
        patch.setattr(torch.Tensor, "__int__", lambda tensor: 3)
        fitter = start_fitter(Mlp.network(MlpSettings(), 4), [simulate(50), simulate(60)], 1.0, job)
    weights = fitter.advance(2, [True, True])
    assert (weights.device, weights.shape) == (META, (2, 49))


@pytest.mark.parametrize(
    "device",
    [
        pytest.param(
            "cuda",
            marks=[pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")],
        ),
        pytest.param("mps", marks=pytest.mark.skipif(not torch.mps.is_available(), reason="no Apple GPU")),
    ],
)
def test_a_gpu_trains_as_well_as_the_cpu_repeats_itself_and_scores_alike(fit, simulate, pair, device):
    part = simulate(1000)
    [model], [again], [on_cpu] = (fit(pair, [part], device=where) for where in (device, device, "cpu"))
    scores = model.predict(part.x, torch.device(device))
    np.testing.assert_array_equal(scores, again.predict(part.x, torch.device(device)))
    np.testing.assert_allclose(scores, model.predict(part.x, CPU), atol=1e-4)
    assert roc_auc_score(part.y, scores) > roc_auc_score(part.y, on_cpu.predict(part.x, CPU)) - 0.03
