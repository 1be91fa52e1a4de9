import subprocess
import sys
import threading
from functools import partial
from operator import methodcaller

import numpy as np
import psutil
import pytest
import torch

from slopewise.errors import CancelledError, SlopewiseError
from slopewise.models import processes
from slopewise.models.parallel import parallel_map
from slopewise.models.processes import borrow_worker
from slopewise.models.training import fit as training
from slopewise.models.training import grouping
from slopewise.progress import ProgressEvent, silent
from tests.waiting import wait_until

# It has no `__main__` guard, and is a daemon, as the dashboard's job process is.
SCRIPT = """
import multiprocessing, sys
from slopewise.models.processes import borrow_worker

multiprocessing.current_process().daemon = True
with borrow_worker() as worker:
    while worker.is_alive and not worker.is_ready.wait(0.1):
        pass
    print(worker.run(callable, print), flush=True)
sys.stdin.read()
"""


@pytest.fixture
def worker(monkeypatch):
    """The only idle worker process, which has started."""
    monkeypatch.setattr(processes, "_idle_workers", {})
    with borrow_worker() as started:
        wait_until(started.is_ready.is_set)
    yield started
    started.terminate()


def cancel(event):
    raise CancelledError


def test_results_come_in_order_and_progress_is_reported_from_the_calling_thread():
    def task(number, report):
        report(ProgressEvent("Training", 1.0))
        return number**2

    seen = []
    results = parallel_map(
        [partial(task, n) for n in range(4)], lambda e: seen.append((e.fraction, threading.get_ident())), 3
    )
    assert results == [0, 1, 4, 9]
    assert seen == [(fraction, threading.get_ident()) for fraction in (0.25, 0.5, 0.75, 1.0)]


def test_a_cancel_or_one_tasks_error_stops_all_tasks():
    def endless(report):
        while True:
            report(ProgressEvent("Training", 0.0))

    threads = threading.active_count()
    with pytest.raises(CancelledError):
        parallel_map([endless] * 3, cancel, 2)
    with pytest.raises(ZeroDivisionError):
        parallel_map([endless, lambda report: 1 / 0], silent, 2)
    assert threading.active_count() <= threads


def test_a_worker_process_changes_no_result(worker, fit, simulate, monkeypatch):
    sets, pairs = [simulate(200, seed) for seed in range(4)], ("dbn:adam", "mlp:bbo")
    alone = [fit(pair, sets, brief=True) for pair in pairs]
    used, run, cpu = [], worker.run, torch.device("cpu")
    monkeypatch.setattr(worker, "run", lambda task, report: used.append(task) or run(task, report))
    monkeypatch.setattr(training, "worker_count", lambda: 2)
    monkeypatch.setattr(grouping, "MIN_PARALLEL_S", 0)
    for pair, expected in zip(pairs, alone, strict=True):
        for first, second in zip(expected, fit(pair, sets, brief=True), strict=True):
            np.testing.assert_allclose(
                first.predict(sets[0].x, cpu), second.predict(sets[0].x, cpu), atol=1e-6
            )
    assert used


def test_a_worker_process_passes_on_progress_and_a_cancel_ends_it(worker):
    events, task = [], methodcaller("__call__", ProgressEvent("Far away", 0.5))
    assert worker.run(task, events.append) is None
    assert events == [ProgressEvent("Far away", 0.5)]
    with pytest.raises(CancelledError), borrow_worker() as borrowed:
        borrowed.run(task, cancel)
    assert not worker.is_alive


def test_a_dead_worker_process_is_explained_and_not_lent_again(worker):
    worker.terminate()
    with pytest.raises(SlopewiseError, match="stopped unexpectedly"):
        worker.run(id, silent)
    with borrow_worker() as replacement:
        replacement.terminate()
    assert replacement is not worker


def test_an_idle_worker_process_is_ended(monkeypatch):
    monkeypatch.setattr(processes, "_idle_workers", {})
    monkeypatch.setattr(processes, "_IDLE_S", 0)
    with borrow_worker() as worker:
        assert worker.is_alive
    wait_until(lambda: not worker.is_alive)
    assert not processes._idle_workers


def test_a_scripts_worker_runs_no_other_file_and_ends_silently_when_the_script_is_killed(tmp_path):
    """The libraries' process pools each fail some part of this."""
    (script := tmp_path / "script.py").write_text(SCRIPT, "utf-8")
    (study := tmp_path / "study").mkdir()
    (study / "numpy.py").write_text("raise SystemExit('A file of the study was imported.')", "utf-8")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, script], cwd=study, text=True, **pipes) as parent:
        assert parent.stdout.readline() == "True\n"
        assert psutil.Process(parent.pid).children()
        parent.kill()
        # The worker shares this stream, which therefore ends only once the worker has.
        assert parent.stderr.read() == ""
