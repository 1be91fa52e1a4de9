"""The suite's workers each train on one core, so this test asks for two."""

import numpy as np
import pytest
import rasterio

from slopewise.models import processes
from slopewise.models.processes import borrow_worker
from slopewise.models.training import fit, grouping
from slopewise.study.settings.models import ModelEntry
from slopewise.workflow.training.run import run_study
from tests.waiting import wait_until

MODELS = [ModelEntry(model="mlp"), ModelEntry(model="forest", trees=10)]


def test_two_cores_give_the_scores_and_maps_of_one(valley, tmp_path, monkeypatch, request):
    monkeypatch.setattr(processes, "_idle_workers", {})
    with borrow_worker() as worker:
        request.addfinalizer(worker.terminate)
        wait_until(worker.is_ready.is_set)
    monkeypatch.setattr(grouping, "MIN_PARALLEL_S", 0)

    def train(cores):
        monkeypatch.setattr(fit, "worker_count", lambda: cores)
        for run in run_study(valley, out := tmp_path / str(cores), MODELS):
            with rasterio.open(run.folder(out) / "susceptibility.tif") as scores:
                yield run.scores.test["auc"], scores.read(1)

    for (auc, scores), (shared_auc, shared_scores) in zip(list(train(1)), list(train(2)), strict=True):
        assert shared_auc == pytest.approx(auc, abs=1e-4)
        np.testing.assert_allclose(shared_scores, scores, atol=1e-4)
