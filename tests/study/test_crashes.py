"""Kills at every step of a change, full disks, and writers that meet."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count

import numpy as np
import pandas as pd
import pytest

from benchmarks.kills import kill_at
from slopewise.errors import CancelledError, DiskFullError, InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import layer_writer
from slopewise.geodata.writing import write_cog
from slopewise.storage.atomic import atomic_write
from slopewise.storage.scratch import scratch_folder
from slopewise.study.runs import reading
from slopewise.study.runs.interruptions import (
    dismiss_interrupted_runs,
    find_interrupted_runs,
    track_pending_runs,
)
from slopewise.study.runs.reading import read_runs
from slopewise.study.runs.writing import results_transaction, stage_run
from slopewise.study.settings.models import ModelEntry
from slopewise.workflow.runs.management import delete_run, rename_run
from slopewise.workflow.training.run import run_study
from tests.simulated import copy_study_to

resource = pytest.importorskip("resource", reason="needs fork and a limit on file size")
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")

ENTRIES = [ModelEntry(model="logistic", name="first"), ModelEntry(model="mlp", hidden=3, name="second")]


@pytest.fixture
def study(trained_valley, tmp_path):
    return copy_study_to(trained_valley, tmp_path)


def is_killed(work, *at):
    """Do the work in a child process, which is killed before a given change or else when the work is done."""
    if not (pid := os.fork()):
        try:
            if at:
                kill_at(*at)
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status != 1
    return status < 0


def write_again(study, run, text="new", ready=None):
    with stage_run(
        study, study.results, run.model_copy(update={"finished": datetime.now(UTC), "device": text})
    ) as new:
        for name in "predictions.npz", "settings.toml":
            shutil.copyfile(study.results / "logistic" / name, new / name)
        (new / "zones.tif").write_text(text)
        if ready:
            ready.wait()


@pytest.mark.parametrize(
    ("change", "after"),
    [
        (write_again, {"mlp": "new"}),
        (lambda study, run: rename_run(study, run, "other"), {"other": "old"}),
        (delete_run, {}),
    ],
)
def test_a_kill_at_any_step_leaves_the_runs_as_before_or_as_after(study, tmp_path, change, after):
    shutil.rmtree(study.results / "logistic/fold_models")  # fewer files to copy
    write_again(study, read_runs(study.results)[1], "old")
    start, mlp, seen = shutil.copytree(study.results, tmp_path / "start"), read_runs(study.results)[1], []

    def state():
        runs = [run for run in read_runs(study.results) if run.name != "logistic"]
        assert all(run.device == (run.folder(study.results) / "zones.tif").read_text() for run in runs)
        assert not reading.unreadable_runs(study.results)
        if (table := study.results / "metrics.csv").exists():
            assert set(pd.read_csv(table)["run"]) == {"logistic", *(run.name for run in runs)}
        return {run.name: run.device for run in runs}

    for step in count():
        killed = is_killed(lambda: change(study, mlp), step, study.folder)
        seen.append(state())
        with results_transaction(study, study.results):  # the next writer tidies up
            pass
        assert state() == seen[-1] and (study.results / "metrics.csv").exists()
        assert not [
            file for file in study.results.glob("**/.*-*/**/*") if file.is_file() and file.stat().st_size
        ]
        if not killed:
            break
        shutil.rmtree(study.results)
        shutil.copytree(start, study.results)
    switch = seen.index(after)
    assert switch > 0 and seen == [{"mlp": "old"}] * switch + [after] * (len(seen) - switch)


def test_two_writers_of_one_run_leave_one_of_the_two_whole(study):
    mlp, ready = read_runs(study.results)[1], threading.Barrier(2)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda text: write_again(study, mlp, text, ready), "ab"))
    _, run = read_runs(study.results)
    assert (study.results / "mlp/zones.tif").read_text() == run.device in "ab"
    with pytest.raises(InputError, match="meanwhile been renamed, deleted or trained again"):
        delete_run(study, mlp)


def test_no_update_is_lost_among_threads(study):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: study.update(lambda now: now.changed(seed=now.settings.seed + 1)), range(20)))
    assert study.reload().settings.seed == study.settings.seed + 20


def test_a_killed_call_is_interrupted_and_restarts_with_its_own_settings(study, tmp_path):
    def begin():
        with track_pending_runs(study, study.results, ENTRIES, study.fingerprint_digest(), "cpu", "ticket"):
            assert not find_interrupted_runs(study)
            os.kill(os.getpid(), 9)

    assert is_killed(begin)
    [note] = find_interrupted_runs(study)
    assert note.names == ["first", "second"]
    changed = study.update(lambda now: now.changed(sampling={"method": "buffer"}))
    again = note.study_for_restart(changed)
    assert again.settings.sampling == study.settings.sampling
    assert [entry.resolved_settings() for entry in again.settings.models] == [
        entry.resolved_settings() for entry in ENTRIES
    ]

    [restarted] = run_study(again, models=["first"])
    assert restarted.scores == read_runs(study.results)[0].scores
    assert [note.names for note in find_interrupted_runs(study)] == [["second"]]
    dismiss_interrupted_runs(study, "ticket")
    assert [path.name for path in study.results.glob(".*")] == [".slopewise"]


@pytest.mark.parametrize("error", [CancelledError, InputError, KeyboardInterrupt])
def test_a_cancelled_or_refused_call_is_not_interrupted(study, error):
    def stop(event):
        raise error

    with pytest.raises(error):
        run_study(study, models=ENTRIES, report=stop)
    assert not find_interrupted_runs(study)


def test_removing_stale_scratch_spares_folders_in_use(tmp_path):
    def die():
        with scratch_folder(tmp_path) as scratch:
            (scratch / "dead").touch()
            os.kill(os.getpid(), 9)

    (young := tmp_path / ".writing-abcd1234").mkdir()
    (old := tmp_path / ".writing-efgh5678").mkdir()
    os.utime(old, (0, 0))
    with scratch_folder(tmp_path) as living:
        assert is_killed(die) and list(tmp_path.rglob("dead"))
        with scratch_folder(tmp_path):
            assert set(tmp_path.iterdir()) > {living.parent, young}
            assert not old.exists() and not list(tmp_path.rglob("dead"))


@contextmanager
def room_for(file_bytes):
    """Writing past this fails as on a full disk. Python ignores the signal that comes with it."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9, 0.999])
@pytest.mark.parametrize("kind", ["layer", "cog"])
def test_a_geotiff_that_finds_no_room_never_gets_its_name(tmp_path, kind, share):
    grid, values = Grid(None, 0, 0, 30, 600, 600), np.random.default_rng(0).random((600, 600), np.float32)
    strips = [(slice(top, top + 7), values[top : top + 7]) for top in range(0, 600, 7)]

    def write(path):
        if kind == "cog":
            return write_cog(path, grid, strips)
        with atomic_write(path) as scratch, layer_writer(scratch, grid) as writer:
            for strip in strips:
                writer.write(*strip)
        return None

    write(whole := tmp_path / "whole.tif")
    with pytest.raises(DiskFullError, match="The disk is full"), room_for(int(share * whole.stat().st_size)):
        write(tmp_path / "short.tif")
    assert list(tmp_path.iterdir()) == [whole]


def test_a_full_disk_keeps_the_earlier_run_and_the_settings(study):
    before = read_runs(study.results)
    with pytest.raises(DiskFullError), room_for(100_000):
        run_study(study, models=["logistic"])
    with pytest.raises(DiskFullError), room_for(10):
        study.update(lambda now: now.changed(seed=5))
    assert read_runs(study.results) == before and study.reload() == study
    assert [note.names for note in find_interrupted_runs(study)] == [["logistic"]]
