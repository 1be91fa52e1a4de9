"""The work that the dashboard hands to the worker. It is named, so that the server never loads torch."""

from pathlib import Path

from slopewise.examples import write_example
from slopewise.progress import Reporter, share

TRAIN = "slopewise.workflow.training:run_study"
FIRST_MAP = "slopewise.jobs.tasks:first_map"


def first_map(example: str, folder: Path, report: Reporter) -> None:
    from slopewise.workflow.training import run_study

    write_example(example, folder, report=share(report, 0, 0.3))
    run_study(folder, report=share(report, 0.3, 1))
