"""Kill Slopewise at random moments, and look at what is left of the study after each kill.

    python -m benchmarks.kills [--kills 50] [--seed 0]

The victims are the `slopewise run` command, the worker, and a server. That server is the dashboard's job queue
and worker without Streamlit: while the worker trains, it saves settings and renames and deletes runs as the pages
do. A third of the kills come after a random time; the others just before a random one of the victim's changes to
the study folder, where a clock would seldom strike. Victims are forked from a warm process, so this needs POSIX.
"""

import argparse
import logging
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd
import psutil
import rasterio

from slopewise.cli import main as command
from slopewise.examples.valley import write_valley
from slopewise.jobs import tasks
from slopewise.jobs.queue import JobQueue
from slopewise.study.folder import Study
from slopewise.study.runs import reading
from slopewise.study.runs.history import TrainingHistory
from slopewise.study.runs.interruptions import find_interrupted_runs
from slopewise.study.runs.provenance import read_provenance
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.runs.management import delete_run, read_run_entry, rename_run
from slopewise.workflow.runs.trained import load_trained_run
from slopewise.workflow.training import run as training

VICTIMS = "command", "worker", "server"
_MAX_CHANGES = 300  # about as many as a victim makes
_CHANGES = "os.rename", "os.remove", "os.mkdir", "os.rmdir"


def kill_at(change: int, folder: Path) -> None:
    """Have this process killed just before its `change`th change under `folder`, counted from 0."""
    changes, pid = count(), os.getpid()

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        writes = event in _CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if (
            writes
            and os.getpid() == pid
            and str(arguments[0]).startswith(str(folder))
            and next(changes) == change
        ):
            os.kill(pid, signal.SIGKILL)

    sys.addaudithook(watch)


@dataclass(frozen=True)
class Round:
    """One life of a victim. It notes in `journal` what it is about to do, and what it was told is done."""

    number: int
    victim: str
    folder: Path
    change: int | None
    seconds: float

    @property
    def journal(self) -> Path:
        """The file in which the victim notes its actions."""
        return self.folder.with_name("journal")

    @property
    def names(self) -> list[str]:
        """The names of the round's runs. Two replace earlier runs, and one is new."""
        return ["logistic", f"new-{self.number}", "frequency_ratio"]

    def note(self, line: str) -> None:
        with self.journal.open("a") as file:
            file.write(f"{line}\n")

    def arm(self, role: str) -> None:
        """Arrange this process's kill, at a change or after a time, if `role` is the round's victim."""
        if role == self.victim and self.change is not None:
            kill_at(self.change, self.folder)
        elif role == self.victim:
            timer = threading.Timer(self.seconds, os.kill, (os.getpid(), signal.SIGKILL))
            timer.daemon = True
            timer.start()


def live(life: Round) -> None:
    """Do one round's work in this process, as the command or as the server."""

    def preparing(*arguments: Any) -> Any:
        life.note("training")
        return prepare(*arguments)

    with (
        mock.patch.object(training, "prepare", preparing),
        life.folder.with_name("log").open("a") as log,
        redirect_stdout(log),
        redirect_stderr(log),
    ):
        if life.victim == "command":
            life.arm("command")
            sys.argv = ["slopewise", "run", str(life.folder), "--out", str(life.folder / "results")]
            command()
        else:
            serve(life)


def serve(life: Round) -> None:
    """Train through a job queue, and meanwhile save settings and rename and delete runs."""
    study = Study.open(life.folder)
    os.register_at_fork(after_in_child=lambda: life.arm("worker"))
    with mock.patch("multiprocessing.get_context", return_value=multiprocessing.get_context("fork")):
        queue = JobQueue()
    [worker] = multiprocessing.active_children()
    life.note(f"worker {worker.pid}")
    job = queue.submit("host", "valley", tasks.TRAIN_TASK, study=study)
    life.arm("server")
    for step in count():
        if not job.active:
            break
        runs, label = reading.read_runs(study.results), f"{life.number}.{step}"
        life.note(f"saving {label}")
        study.update(partial(Study.changed, exposure={"district_name": label}))
        life.note(f"saved {label}")
        life.note(f"renaming spare-{label}")
        rename_run(study, next(run for run in runs if run.name.startswith("spare")), f"spare-{label}")
        life.note(f"renamed spare-{label}")
        for run in [run for run in runs if run.name.startswith("new") and run.name not in life.names][:1]:
            life.note(f"deleting {run.name}")
            delete_run(study, run)
            life.note(f"deleted {run.name}")
        time.sleep(0.15)
    if job.state == "failed" and "stopped unexpectedly" in job.message:
        life.note("killed")
    else:
        assert job.state == "done", job.message
    queue.close()


def content(study: Study, run: reading.Run) -> tuple[Any, ...]:
    """Open all of a run as the pages do, and return its scores and rasters for comparison."""
    folder, prepared = run.folder(study.results), prepare(study)
    trained, zones = load_trained_run(study, run, prepared), classify_zones(study, run, prepared)
    TrainingHistory.load(folder), read_provenance(folder), read_run_entry(study, run)
    with rasterio.open(zones.scores_path) as scores, rasterio.open(folder / reading.ZONES_FILE) as codes:
        return repr(run.scores), trained.held_out.tobytes(), scores.read().tobytes(), codes.read().tobytes()


def check(life: Round, before: Study, known: list[reading.Run], unbroken: dict[str, tuple[Any, ...]]) -> int:
    """Fail if anything is damaged, lost or not marked. Return how many of the round's runs are interrupted."""
    study, journal = before.reload(), life.journal.read_text().splitlines()

    def noted(verb: str) -> list[str]:
        return [line.split()[1] for line in journal if line.startswith(f"{verb} ")]

    saved = [before.settings.exposure.district_name, *noted("saved")][-1:] + noted("saving")[-1:]
    assert study.settings.exposure.district_name in saved, "a saved setting was lost"
    assert not reading.unreadable_runs(study.results), "a run is damaged"
    runs = {run.name: run for run in reading.read_runs(study.results)}
    for run in runs.values():
        assert content(study, run) == unbroken[run.model], f"{run.name} differs from an unbroken run"
    [spare], [was] = (
        [name for name in names if name.startswith("spare")] for names in (runs, [r.name for r in known])
    )
    assert spare in [was, *noted("renamed")][-1:] + noted("renaming")[-1:], "a rename was lost"
    assert {run.name for run in known} - {was, *noted("deleting")} <= runs.keys(), "a finished run was lost"
    assert not runs.keys() & set(noted("deleted")), "a deleted run came back"
    if (table := study.results / reading.METRICS_FILE).exists():
        assert set(pd.read_csv(table)["run"]) == runs.keys(), "metrics.csv is out of date"
    if "training" not in journal:
        return 0
    marked = {name for note in find_interrupted_runs(study) for name in note.names}
    unfinished = {name for name in life.names if name not in runs or runs[name] in known}
    assert marked & set(life.names) == unfinished, f"{unfinished} were cut off, and {marked} are marked"
    return len(unfinished)


def play(life: Round, context: Any) -> bool:
    """Run one round in a new process, and return whether the kill struck before the work was over."""
    life.journal.write_text("")
    process = context.Process(target=live, args=(life,))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL), life.folder.with_name("log").read_text()
    journal = life.journal.read_text().splitlines()
    for worker in (int(line.split()[1]) for line in journal if line.startswith("worker ")):
        while _is_running(worker):  # it leaves by itself once its server is gone
            time.sleep(0.01)
    return process.exitcode != 0 or "killed" in journal


def _is_running(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def main(kills: int, seed: int, home: Path) -> None:
    """Play rounds until `kills` have struck, restart the interrupted runs, and print the tally."""
    logging.disable(logging.WARNING)
    os.environ["SLOPEWISE_CACHE"] = str(home / "cache")
    context, rng, folder = multiprocessing.get_context("forkserver"), random.Random(seed), home / "valley"
    context.set_forkserver_preload(
        ["slopewise.cli", "slopewise.jobs.queue", "slopewise.workflow.training.run"]
    )
    write_valley(folder, size=260)
    study = Study.open(folder)
    first = training.run_study(study, models=["logistic", "frequency_ratio"])
    unbroken = {run.model: content(study, run) for run in first}
    training.run_study(study.changed(models=[{"model": "logistic", "name": "spare"}]))

    tally, life_s = Counter[str](), 0.0
    for number in count():
        victim, timed = VICTIMS[tally["kills"] % 3], rng.random() < 1 / 3
        # The first round is left to finish, and shows how long a round is.
        change = 10**9 if not number else None if timed else rng.randrange(_MAX_CHANGES)
        life = Round(number, victim, folder, change, rng.uniform(0, life_s))
        models = [
            {"model": "logistic" if name.startswith("new") else name, "name": name} for name in life.names
        ]
        study = study.update(partial(Study.changed, models=models))
        known, started = reading.read_runs(study.results), time.perf_counter()
        struck = play(life, context)
        life_s = life_s if struck else time.perf_counter() - started
        in_write = any(folder.rglob(".deleting-*")) or any(
            file.name != "lock"
            for scratch in folder.rglob(".writing-*")
            for file in scratch.rglob("*")
            if file.is_file()
        )
        cut_off = check(life, study, known, unbroken)
        tally["runs read back whole"] += len(reading.read_runs(study.results))
        if struck:
            tally.update(["kills", f"of the {victim}", "by the clock" if change is None else "at a change"])
            tally.update(
                {"with half-written files left": int(in_write), "runs marked as interrupted": cut_off}
            )
        else:
            tally["rounds that ended before their kill"] += 1
        if tally["kills"] == kills:
            break

    for note in find_interrupted_runs(study):
        for run in training.run_study(note.study_for_restart(study), device=note.device):
            assert content(study, run) == unbroken[run.model], f"the restarted {run.name} differs"
            tally["runs restarted, with the scores and maps of an unbroken run"] += 1
    assert not find_interrupted_runs(study)
    study.save()
    left = [
        file for hidden in folder.rglob(".*-*") for file in (hidden, *hidden.rglob("*")) if file.is_file()
    ]
    tally["bytes left over"] = sum(file.stat().st_size for file in left)
    for what, number in sorted(tally.items()):
        print(f"{number:5}  {what}")
    print("No study was damaged, and no finished run or saved setting was lost.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        main(options.kills, options.seed, Path(name).resolve())
