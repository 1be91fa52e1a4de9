"""Every command and Python call, on the valley, Balakot and 10M simulated cells: python -m benchmarks.commands

A command is timed whole, with its start-up. `factors` and `run` are timed with an empty cache and again with a full
one; all that follows has the full one. The calls are made in this process, after its imports.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

import slopewise
from benchmarks.common import best_of
from benchmarks.studies import STUDIES, study_folder


def command(*arguments: object) -> Callable[[], object]:
    """Return a function that runs `slopewise` with these arguments in a new process."""
    line = [sys.executable, "-m", "slopewise", *map(str, arguments)]
    return partial(subprocess.run, line, check=True, stdout=subprocess.DEVNULL)


def steps(folder: Path, out: Path) -> dict[str, Callable[[], object]]:
    """Return the commands and calls to time, by title, in an order in which each finds what it needs."""
    study = slopewise.Study.open(folder)
    assert study.settings.dem is not None
    dem, results = folder / study.settings.dem.path, study.results
    scales = [slopewise.SlopeUnitSettings()]
    return {
        "`slopewise --help`": command("--help"),
        "`slopewise factors`, empty cache": command("factors", folder, "--out", out / "a"),
        "`slopewise factors`": command("factors", folder, "--out", out / "b"),
        "`slopewise units`": command("units", dem, "--out", out / "c"),
        "`slopewise run`, first": command("run", folder, "--out", results),
        "`slopewise run --model logistic`": command("run", folder, "--out", results, "--model", "logistic"),
        "`slopewise predict`, ensemble": command("predict", results / "ensemble", folder, "--out", out / "d"),
        "`slopewise experiment hidden-neurons`": command(
            "experiment", "hidden-neurons", folder, "--out", out / "e"
        ),
        "`slopewise report`": command("report", results, "--out", out / "f"),
        "`Study.open`, `read_runs`": lambda: slopewise.read_runs(slopewise.Study.open(folder).results),
        "`screen_factors`": partial(slopewise.screen_factors, study),
        "`cut_units`, cached": partial(slopewise.cut_units, dem, out / "g", scales),
        "`run_study`, logistic": partial(slopewise.run_study, study, models=["logistic"]),
        "`explain_run`, logistic": partial(slopewise.explain_run, study, "logistic"),
        "`score_by_protocol`, logistic": partial(slopewise.score_by_protocol, study, "logistic", "bbo-mlp"),
        "`predict`, logistic": partial(slopewise.predict, results / "logistic", study, out / "h"),
        "`run_experiment`, hidden-neurons": partial(
            slopewise.run_experiment, "hidden-neurons", study, out / "i"
        ),
        "`write_report`, logistic": partial(slopewise.write_report, results, out / "j", run="logistic"),
        "`pack_study`": partial(slopewise.pack_study, study, out / "study.zip"),
        "`unpack_study`": partial(slopewise.unpack_study, out / "study.zip", out / "k"),
    }


def main() -> None:
    """Time every step on each study, and print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", default=list(STUDIES), choices=STUDIES)
    seconds = {}
    for name in parser.parse_args().studies:
        with tempfile.TemporaryDirectory() as scratch:
            home = Path(scratch)
            os.environ["SLOPEWISE_CACHE"] = str(home / "for making the study")
            folder = study_folder(home, name)
            os.environ["SLOPEWISE_CACHE"] = str(home / "cache")
            seconds[name] = {title: best_of(1, step) for title, step in steps(folder, home / "out").items()}
    print(pd.DataFrame(seconds).to_string(float_format="%.2f"))


if __name__ == "__main__":
    main()
