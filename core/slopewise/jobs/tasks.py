"""The work that the dashboard hands to the worker. It is named, so that the server never loads torch."""

from pathlib import Path
from typing import NamedTuple

from slopewise.examples import write_example
from slopewise.progress import Reporter, share

TRAIN = "slopewise.workflow.training:run_study"
FIRST_MAP = "slopewise.jobs.tasks:first_map"


class About(NamedTuple):
    """What a task is called in the list of jobs, and the page that starts it."""

    title: str
    page: str


_ABOUT = {
    TRAIN: About("Training", "train"),
    FIRST_MAP: About("Example", "start"),
    "slopewise.workflow.importance:explain_run": About("Factor importance", "compare"),
    "slopewise.workflow.protocols:score_by_protocol": About("Scoring by a paper's protocol", "compare"),
    "slopewise.workflow.splits:compare_splits": About("Scoring both ways", "compare"),
    "slopewise.workflow.experiments.sweep:run_experiment": About("Experiment", "experiments"),
    "slopewise.workflow.maps.doubts:make_doubt": About("Map layer", "map"),
    "slopewise.report.files:make_handover": About("Report", "report"),
    "slopewise.report.files:make_zip": About("Packing", "report"),
}


def about(task: str) -> About:
    """Describe a task. One that an earlier version noted may have been renamed since."""
    return _ABOUT.get(task, About("Job", "start"))


def first_map(example: str, folder: Path, report: Reporter) -> None:
    from slopewise.workflow.training import run_study

    write_example(example, folder, report=share(report, 0, 0.3))
    run_study(folder, report=share(report, 0.3, 1))
