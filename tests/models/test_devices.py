import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch.utils._python_dispatch import TorchDispatchMode

from slopewise.models import tensors
from slopewise.models.fitted import FitContext, FitTask
from slopewise.models.registry import MODELS
from slopewise.models.training import descent_fitter
from slopewise.models.training.plan import make_plan
from slopewise.models.training.trainer import make_fitter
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


@pytest.mark.parametrize(
    ("model", "optimizer"),
    [("mlp", name) for name in OPTIMIZERS if name != "sgd"]
    + [("dbn", "sgd"), ("dnn", "adam"), ("drnn", "adam")],
)
def test_a_step_reads_nothing_back_from_the_device(simulate, model, optimizer, monkeypatch):
    # A meta tensor has no values, so any look at one fails. BBO looks once, when it is set up.
    class HostGenerator(torch.Generator):
        def __new__(cls, device):
            return super().__new__(cls)

    plan = make_plan(model, optimizer, given={"drop_inputs": True})
    tasks = [FitTask(plan.settings, plan.optimizer_settings, simulate(size)) for size in (50, 60)]
    members = resolve_name(MODELS[model].implementation).members(tasks, 0)
    context = FitContext(resolve_name(OPTIMIZERS[optimizer].implementation), 0, META, silent)
    with monkeypatch.context() as patch:
        patch.setattr(torch, "Generator", HostGenerator)
        patch.setattr(torch.Tensor, "__int__", lambda tensor: 3)
        fitter = make_fitter(members, context)
    weights = fitter.advance(2, [True, True])
    assert (weights.device, weights.shape) == (META, (2, members[0].network.size))


def test_scoring_runs_wholly_on_another_device(fit, simulate, pair):
    [model] = fit(pair, [simulate(100)], brief=True, iterations=2, epochs=1)
    scores = model.scorer(META)(torch.empty(4, 70, device=META))
    assert (scores.device, scores.shape) == (META, (70,))


class Tape(TorchDispatchMode):
    """A stand-in for a CUDA graph: it records operations, changes nothing, and repeats them on the same memory."""

    def __init__(self):
        super().__init__()
        self.operations, self.undo = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        assert operation is not torch.ops.aten._local_scalar_dense.default, "a capture cannot read a value"
        if operation._schema.is_mutable:
            changed = kwargs.get("out", args[0])
            self.undo.append((changed, changed.clone()))
        result = operation(*args, **kwargs)
        self.operations.append((operation, args, kwargs, result))
        return result

    def __exit__(self, *details):
        super().__exit__(*details)
        for changed, before in reversed(self.undo):
            changed.copy_(before)

    def replay(self):
        for operation, args, kwargs, results in self.operations:
            again = operation(*args, **kwargs)
            for old, new in zip(*([r] if torch.is_tensor(r) else r for r in (results, again)), strict=True):
                if old.data_ptr() != new.data_ptr():
                    old.copy_(new)


@pytest.mark.parametrize("pair", ["mlp:adam", "bp:sgd", "dbn:sgd", "dnn:adam", "drnn:adam"])
def test_a_captured_step_trains_as_the_plain_one_does(fit, simulate, pair, monkeypatch):
    sets, settings = (
        [simulate(100), simulate(300)],
        {"epochs": 4, "batch_size": 32, "momentum": 0.5, "rate_decay": 0.5},
    )
    plain = fit(pair, sets, **settings)
    tapes, stream = [], SimpleNamespace(wait_stream=lambda other: None)
    monkeypatch.setattr(
        descent_fitter,
        "with_cuda_graph",
        lambda step, device: tensors.with_cuda_graph(step, torch.device("cuda")),
    )
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: tapes.append(Tape()) or tapes[-1])
    monkeypatch.setattr(torch.cuda, "graph", lambda graph, stream, capture_error_mode: graph)
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    for name in ("Stream", "current_stream"):
        monkeypatch.setattr(torch.cuda, name, lambda: stream)
    for expected, captured in zip(plain, fit(pair, sets, **settings), strict=True):
        np.testing.assert_allclose(captured.arrays["weights"], expected.arrays["weights"], atol=1e-6)
    assert tapes[-1].operations


@pytest.mark.parametrize(("free_gib", "values"), [(78, 2**28), (3, 2**25), (0, 1)])
def test_work_on_a_gpu_is_sized_to_its_free_memory(free_gib, values, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free_gib * 2**30, 80 * 2**30))
    assert tensors.chunk_values(torch.device("cuda")) == values


def test_the_gpu_benchmark_runs_without_the_dashboards_libraries():
    code = (
        "import runpy, sys; sys.modules.update(dict.fromkeys(['pydantic', 'numba', 'rasterio']));"
        "runpy.run_module('benchmarks.gpu', run_name='__main__')"
    )
    command = [sys.executable, "-c", code, "--device", "cpu", "--cells", "2000", "--brief"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert "differ by at most 0.0e+00" in result.stdout, result.stderr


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


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
@pytest.mark.parametrize("pair", ["dbn:pso", "drnn:bbo", "forest:random"])
def test_a_search_for_settings_on_a_gpu_does_as_well_as_on_the_cpu(fit, simulate, pair):
    part, unseen = simulate(1000), simulate(2000, seed=1)
    scores = [
        fit(pair, [part], device=where, iterations=2)[0].predict(unseen.x, CPU) for where in ("cuda", "cpu")
    ]
    assert roc_auc_score(unseen.y, scores[0]) > roc_auc_score(unseen.y, scores[1]) - 0.03
