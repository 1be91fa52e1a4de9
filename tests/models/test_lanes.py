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
from slopewise.models import grouping, lanes, training
from slopewise.models.helper import Helper
from slopewise.models.lanes import side_by_side
from slopewise.progress import Event, silent


@pytest.fixture
def helper(monkeypatch):
    started = Helper()
    assert started.is_ready.wait(120)
    monkeypatch.setattr(lanes, "_helpers", [started])
    yield started
    started.end()


def test_lanes_give_results_in_order_and_report_from_the_calling_thread():
    def work(number, report):
        report(Event("Training", 1.0))
        return number**2

    seen = []
    results = side_by_side(
        [partial(work, n) for n in range(4)], lambda e: seen.append((e.fraction, threading.get_ident())), 3
    )
    assert results == [0, 1, 4, 9]
    assert seen == [(fraction, threading.get_ident()) for fraction in (0.25, 0.5, 0.75, 1.0)]


def test_a_cancel_or_one_lanes_fault_stops_them_all():
    def endless(report):
        while True:
            report(Event("Training", 0.0))
            time.sleep(0.001)

    def cancel(event):
        raise CancelledError

    threads = threading.active_count()
    with pytest.raises(CancelledError):
        side_by_side([endless] * 3, cancel, 2)
    with pytest.raises(ZeroDivisionError):
        side_by_side([endless, lambda report: 1 / 0], silent, 2)
    assert threading.active_count() <= threads


def test_a_helper_process_changes_no_result_and_its_death_is_explained(helper, fit, simulate, monkeypatch):
    sets, pairs = [simulate(200, seed) for seed in range(4)], ("dbn:adam", "mlp:bbo")
    alone = [fit(pair, sets, brief=True) for pair in pairs]
    used, run = [], helper.run
    monkeypatch.setattr(helper, "run", lambda work, report: used.append(work) or run(work, report))
    monkeypatch.setattr(training, "cores", lambda: 2)
    monkeypatch.setattr(grouping, "LEAST_SHARED_S", 0)
    helper.give_back()
    for pair, expected in zip(pairs, alone, strict=True):
        for first, second in zip(expected, fit(pair, sets, brief=True), strict=True):
            cpu = torch.device("cpu")
            np.testing.assert_allclose(
                first.predict(sets[0].x, cpu), second.predict(sets[0].x, cpu), atol=1e-6
            )
    assert used

    events = []
    assert run(methodcaller("__call__", Event("Far away", 0.5)), events.append) is None
    assert events == [Event("Far away", 0.5)]
    [process] = [
        child for child in psutil.Process(os.getpid()).children() if child.pid == helper._process.pid
    ]
    process.kill()
    with pytest.raises(SlopewiseError, match="stopped unexpectedly"):
        run(id, silent)
    assert not helper.take()
