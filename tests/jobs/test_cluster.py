"""Against a real scheduler and two worker processes, all on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from itertools import count
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import rasterio
import torch
from distributed import Client

import slopewise
from slopewise.cli import main
from slopewise.errors import CancelledError, InputError
from slopewise.jobs.cluster import Cluster
from slopewise.mapping import susceptibility
from slopewise.models import parallel
from slopewise.workflow.experiments.requests import ExperimentRequest
from slopewise.workflow.experiments.trials import Sweep, plan_trials
from tests.test_docs import code_blocks
from tests.waiting import TIMEOUT_MS, wait_until

SWEEP = ExperimentRequest(name="training-share", models=("mlp",), values=(0.8, 0.6, 0.4, 0.2))
PATIENCE_S = TIMEOUT_MS / 1000

# Run on every worker. The first to compute a second call dies before it can hand over the result.
DYING = """
import itertools, os, signal
from slopewise.jobs import remote

load, calls = remote._unpickle_function, itertools.count(1)

def load_fatal(work):
    def fatal(*given, **named):
        result = load(work)(*given, **named)
        if next(calls) == 2:
            try:
                open(marker, "x").close()
            except FileExistsError:
                return result
            os.kill(os.getpid(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        return result

    return fatal

load_fatal.__wrapped__ = load
remote._unpickle_function = load_fatal
"""


class Machines:
    """The workers start in an empty folder with a cache of their own, which has to stay empty."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        file = folder.parent / "scheduler.json"
        self._start("scheduler", "--port", "0", "--scheduler-file", str(file))
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = Client(self.address, timeout=PATIENCE_S, set_as_default=False)

    def _start(self, command, *options):
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self.processes.append(
            subprocess.Popen(
                [sys.executable, "-m", "dask", command, *loopback, *options],
                cwd=self.folder,
                env=os.environ | {"SLOPEWISE_CACHE": str(self.folder)},
            )
        )

    def keep_workers(self, workers):
        for _ in range(workers - len(self.client.nthreads())):
            self._start("worker", self.address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0")
        wait_until(lambda: len(self.client.nthreads()) == workers)

    def tasks(self):
        """The calls that each worker is computing, by its process id."""

        def computing(dask_worker):
            return os.getpid(), [t.key for t in dask_worker.state.executing if t.key.startswith("slopewise")]

        return {pid: keys for pid, keys in self.client.run(by_value(computing)).values() if keys}

    def kill(self, pid):
        workers = len(self.client.nthreads())
        next(process for process in self.processes if process.pid == pid).kill()
        wait_until(lambda: len(self.client.nthreads()) < workers)

    @contextmanager
    def losing_a_worker(self):
        """One worker dies inside the block, with a task that the scheduler still waits for."""
        workers = len(self.client.nthreads())
        self.client.run(exec, DYING, {"marker": str(self.folder.with_name(f"died-{len(self.processes)}"))})
        yield
        assert len(self.client.nthreads()) == workers - 1
        self.client.run(
            exec,
            "import slopewise.jobs.remote as r; r._unpickle_function = r._unpickle_function.__wrapped__",
            {},
        )


def by_value(function):
    """Workers cannot import the tests, so Dask must not send a function by its name."""
    function.__module__ = "__main__"
    return function


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster") / "workers"
    folder.mkdir()
    started = Machines(folder)
    yield started
    started.client.close()
    for process in started.processes:
        process.kill()
        process.wait()
    assert not list(folder.iterdir())


@pytest.fixture
def cluster(machines):
    machines.keep_workers(2)
    with slopewise.Cluster(machines.address, patience_s=PATIENCE_S) as connected:
        yield connected


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(susceptibility, "_BLOCK_ROWS", 4096)


@pytest.fixture
def command(monkeypatch, capsys):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["slopewise", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().err

    return call


@pytest.fixture(scope="module")
def local_table(valley, tmp_path_factory):
    return sweep(valley, tmp_path_factory.mktemp("sweep"))


def sweep(study, out, **options):
    return slopewise.run_experiment(study=study, out=out, **SWEEP.model_dump(), **options).table()


def assert_same_table(one, other):
    pd.testing.assert_frame_equal(one.drop(columns="seconds"), other.drop(columns="seconds"))


def assert_same_maps(one, other):
    with (
        rasterio.open(one / "susceptibility.tif") as first,
        rasterio.open(other / "susceptibility.tif") as second,
    ):
        assert np.nanstd(first.read(1)) > 0.05
        np.testing.assert_allclose(first.read(1), second.read(1), atol=1e-6)


def test_the_commands_give_what_they_give_without_a_cluster(
    cluster, machines, command, trained_valley, local_table, tmp_path
):
    def calls():
        counted = machines.client.run(by_value(lambda dask_worker: dask_worker.state.executed_count))
        return np.array([counted[worker] for worker in sorted(counted)])

    run, values = trained_valley / "results" / "mlp", [f"--value={value}" for value in SWEEP.values]
    for name, *arguments in (
        ("run", trained_valley, "--model", "mlp"),
        ("predict", run, trained_valley),
        ("experiment", SWEEP.name, trained_valley, "--model", "mlp", *values),
    ):
        before = calls()
        assert command(name, *arguments, "--out", tmp_path / name, "--scheduler", cluster.address) == (0, "")
        assert (calls() > before).all()
    assert_same_maps(run, tmp_path / "run" / "mlp")
    assert_same_maps(run, tmp_path / "predict")
    assert_same_table(pd.read_csv(tmp_path / "experiment" / "training-share.csv"), local_table)


def test_a_sweep_keeps_what_finished_and_never_takes_a_fault_of_the_cluster_for_a_trials(
    cluster, valley, tmp_path
):
    def finished():
        return Sweep.from_trials(SWEEP, plan_trials(slopewise.Study.open(valley), SWEEP, tmp_path)).finished

    with (
        Cluster(cluster.address, device="tpu") as unable,
        pytest.raises(InputError, match=r"The worker tcp://127.* no device 'tpu'"),
    ):
        sweep(valley, tmp_path, executor=unable)
    assert not finished()

    def stop_after_the_first(event):
        if event.run and not event.run.startswith("Trial 1 "):
            raise CancelledError

    with pytest.raises(CancelledError):
        sweep(valley, tmp_path, executor=cluster, report=stop_after_the_first)
    assert 1 <= len(finished()) < 4


def test_a_worker_reports_progress_and_stops_when_cancelled(cluster, machines, valley, tmp_path):
    endless = {"model": "mlp", "optimizer": "pso", "iterations": 5000, "patience": 0}
    study = slopewise.Study.open(valley).changed(models=[endless])

    def stop_once_it_trains(event):
        if event.fraction > 0:
            raise CancelledError

    with pytest.raises(CancelledError):
        slopewise.run_experiment(
            "population",
            study,
            tmp_path,
            models=["mlp:pso"],
            values=[500],
            executor=cluster,
            report=stop_once_it_trains,
        )
    wait_until(lambda: not machines.tasks())


def test_the_manuals_example_runs(cluster, valley, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(valley, tmp_path / "valley").parent)
    names = {}
    exec(code_blocks("cluster.md", "python")[0].replace("tcp://HOST:8786", cluster.address), names)
    assert len(names["sweep"].table()) == 10


def test_a_refusal_on_a_worker_is_kept_as_it_is_here(cluster, valley, tmp_path):
    study = slopewise.Study.open(valley).changed(sampling={"method": "buffer", "buffer_m": 1e6})
    with pytest.raises(InputError, match="buffer") as here:
        sweep(study, tmp_path / "here")
    with pytest.raises(InputError) as there:
        sweep(study, tmp_path / "there", executor=cluster)
    planned = plan_trials(study, SWEEP, tmp_path / "there")
    assert str(there.value) == str(here.value)
    assert [bool(trial.read_result().refusal) for trial in planned] == [True] * 4


def test_a_worker_takes_its_own_device_and_one_thread(cluster):
    with cluster.remote_function(partial(str, torch.device("meta"))) as device:
        assert device() in ("cpu", "cuda", "mps")
    with cluster.remote_function(parallel.worker_count) as cores:
        assert cores() == 1


def test_a_worker_with_other_code_is_refused_at_the_start_and_if_it_joins_later(cluster, machines):
    def set_code(code):
        change = f"import slopewise.jobs.remote as remote; remote.CODE_DIGEST = {code}"
        machines.client.run(exec, change, {}, workers=[min(machines.client.nthreads())])

    set_code("'other'")
    try:
        with pytest.raises(InputError, match=r"worker tcp://127.* another version"), Cluster(cluster.address):
            pass
        with pytest.raises(InputError, match="another version"), cluster.remote_function(int) as call:
            call()  # which goes to the first of the idle workers
    finally:
        set_code("remote._source_digest()")


def test_a_map_is_the_same_when_a_worker_is_killed(cluster, machines, trained_valley, tmp_path):
    run = trained_valley / "results" / "mlp"
    with machines.losing_a_worker():
        slopewise.predict(run, trained_valley, tmp_path, executor=cluster)
    assert_same_maps(run, tmp_path)


def test_a_sweep_is_the_same_when_a_worker_is_killed(cluster, machines, valley, local_table, tmp_path):
    with machines.losing_a_worker():
        assert_same_table(sweep(valley, tmp_path, executor=cluster), local_table)


def test_losing_every_worker_gives_a_message_and_no_map(machines, trained_valley, tmp_path, monkeypatch):
    machines.keep_workers(max(1, len(machines.client.nthreads())))
    with Cluster(machines.address, patience_s=PATIENCE_S) as cluster:
        for pid in machines.client.run(os.getpid).values():
            machines.kill(pid)
        hurried = SimpleNamespace(monotonic=count(1, PATIENCE_S / 2).__next__, sleep=time.sleep)
        monkeypatch.setattr("slopewise.jobs.cluster.time", hurried)
        with pytest.raises(InputError, match="has no workers"):
            slopewise.predict(trained_valley / "results" / "mlp", trained_valley, tmp_path, executor=cluster)
    assert not list(tmp_path.glob("*.tif"))


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "http://127.0.0.1:{}", "127.0.0.1:{}x"])
def test_an_address_with_no_scheduler_gives_a_message(form):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        reserved.listen()  # and never answers, like a web server's port
        address = form.format(reserved.getsockname()[1])
        with pytest.raises(InputError, match="No Dask scheduler answers"), Cluster(address, patience_s=0.3):
            pass


def test_without_dask_the_command_says_what_to_install(command, monkeypatch, valley, tmp_path):
    monkeypatch.delitem(sys.modules, "slopewise.jobs.cluster")
    monkeypatch.setitem(sys.modules, "distributed", None)
    status, said = command("run", valley, "--out", tmp_path, "--scheduler", "unused")
    assert status == 2 and said.count("\n") == 1 and 'pip install ".[cluster]"' in said
