"""The tasks that the dashboard gives to the worker. They are named by strings, so that the server never loads torch."""

from pathlib import Path
from typing import NamedTuple

from slopewise.examples import write_example
from slopewise.progress import Reporter, sub_reporter

TRAIN_TASK = "slopewise.workflow.training.run:run_study"
EXAMPLE_TASK = "slopewise.jobs.tasks:write_and_train_example"
IMPORTANCE_TASK = "slopewise.workflow.runs.importance:explain_run"
PROTOCOL_TASK = "slopewise.workflow.training.protocols:score_by_protocol"
SPLIT_COMPARISON_TASK = "slopewise.workflow.training.split_comparison:compare_splits"
EXPERIMENT_TASK = "slopewise.workflow.experiments.sweep:run_experiment"
UNCERTAINTY_TASK = "slopewise.workflow.maps.uncertainty:compute_uncertainty_layer"
HELD_OUT_CELLS_TASK = "slopewise.workflow.maps.held_out_cells:compute_held_out_cells"
EXPORT_TASK = "slopewise.report.export:build_export"
ARCHIVE_TASK = "slopewise.report.export:build_study_archive"


class TaskInfo(NamedTuple):
    """What a task is called in the list of jobs, and the page that starts it."""

    title: str
    page: str


_TASK_INFO = {
    TRAIN_TASK: TaskInfo("Training", "train"),
    EXAMPLE_TASK: TaskInfo("Example", "start"),
    IMPORTANCE_TASK: TaskInfo("Factor importance", "compare"),
    PROTOCOL_TASK: TaskInfo("Scoring by a paper's protocol", "compare"),
    SPLIT_COMPARISON_TASK: TaskInfo("Comparing spatial and random validation", "compare"),
    EXPERIMENT_TASK: TaskInfo("Experiment", "experiments"),
    UNCERTAINTY_TASK: TaskInfo("Map layer", "map"),
    HELD_OUT_CELLS_TASK: TaskInfo("Testing the map on other units", "map"),
    EXPORT_TASK: TaskInfo("Report", "report"),
    ARCHIVE_TASK: TaskInfo("Packing the study", "report"),
}


def describe_task(task: str) -> TaskInfo:
    """Return a task's title and page. A task in an earlier version's journal may be unknown, and gets a default."""
    return _TASK_INFO.get(task, TaskInfo("Job", "start"))


def write_and_train_example(example: str, folder: Path, report: Reporter) -> None:
    """Write an example study to `folder`, and train its default models."""
    from slopewise.workflow.training.run import run_study

    write_example(example, folder, report=sub_reporter(report, 0, 0.3))
    run_study(folder, report=sub_reporter(report, 0.3, 1))
