import os
import threading
import time
from functools import partial
from operator import methodcaller

import numpy as np
import psutil
import pytest
import torch

from slopewise.errors import CancelledError, SlopewiseError
from slopewise.models import parallel
from slopewise.models.helper import WorkerProcess
from slopewise.models.parallel import parallel_map
from slopewise.models.training import fit as training
from slopewise.models.training import grouping
from slopewise.progress import ProgressEvent, silent


@pytest.fixture
def helper(monkeypatch):
    started = WorkerProcess()
    assert started.is_ready.wait(120)
    monkeypatch.setattr(parallel, "_helpers", [started])
    yield started
    started.terminate()


def test_lanes_give_results_in_order_and_report_from_the_calling_thread():
    def work(number, report):
        report(ProgressEvent("Training", 1.0))
        return number**2

    seen = []
    results = parallel_map(
        [partial(work, n) for n in range(4)], lambda e: seen.append((e.fraction, threading.get_ident())), 3
    )
    assert results == [0, 1, 4, 9]
    assert seen == [(fraction, threading.get_ident()) for fraction in (0.25, 0.5, 0.75, 1.0)]


def test_a_cancel_or_one_lanes_fault_stops_them_all():
    def endless(report):
        while True:
            report(ProgressEvent("Training", 0.0))
            time.sleep(0.001)

    def cancel(event):
        raise CancelledError

    threads = threading.active_count()
    with pytest.raises(CancelledError):
        parallel_map([endless] * 3, cancel, 2)
    with pytest.raises(ZeroDivisionError):
        parallel_map([endless, lambda report: 1 / 0], silent, 2)
    assert threading.active_count() <= threads


def test_a_helper_process_changes_no_result_and_its_death_is_explained(helper, fit, simulate, monkeypatch):
    sets, pairs = [simulate(200, seed) for seed in range(4)], ("dbn:adam", "mlp:bbo")
    alone = [fit(pair, sets, brief=True) for pair in pairs]
    used, run = [], helper.run
    monkeypatch.setattr(helper, "run", lambda work, report: used.append(work) or run(work, report))
    monkeypatch.setattr(training, "worker_count", lambda: 2)
    monkeypatch.setattr(grouping, "MIN_PARALLEL_S", 0)
    helper.release()
    for pair, expected in zip(pairs, alone, strict=True):
        for first, second in zip(expected, fit(pair, sets, brief=True), strict=True):
            cpu = torch.device("cpu")
            np.testing.assert_allclose(
                first.predict(sets[0].x, cpu), second.predict(sets[0].x, cpu), atol=1e-6
            )
    assert used

    events = []
    assert run(methodcaller("__call__", ProgressEvent("Far away", 0.5)), events.append) is None
    assert events == [ProgressEvent("Far away", 0.5)]
    [process] = [
        child for child in psutil.Process(os.getpid()).children() if child.pid == helper._process.pid
    ]
    process.kill()
    with pytest.raises(SlopewiseError, match="stopped unexpectedly"):
        run(id, silent)
    assert not helper.acquire()
