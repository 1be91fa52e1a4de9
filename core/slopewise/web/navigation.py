"""The dashboard's pages as steps of a study: what each is for, and which comes next."""

from dataclasses import dataclass

from slopewise.study.folder import Study
from slopewise.study.runs.reading import read_runs


@dataclass(frozen=True)
class PageInfo:
    """`invitation` is how other pages lead to it."""

    title: str
    icon: str
    section: str
    description: str
    link_label: str


PAGES = {
    "start": PageInfo(
        "Start",
        "home",
        "",
        "Bring terrain and mapped landslides. Get a susceptibility map, tested on ground that it never saw.",
        "Open or start a study",
    ),
    "data": PageInfo(
        "Data",
        "upload_file",
        "Prepare",
        "Add your files, say what each one holds, and see what was done to them.",
        "Add files",
    ),
    "factors": PageInfo(
        "Factors",
        "layers",
        "Prepare",
        "Optional. A factor is something about the ground, such as slope or rock type. See how landslides go with "
        "each.",
        "Look at the factors",
    ),
    "units": PageInfo(
        "Units",
        "landscape",
        "Prepare",
        "Optional. A unit is the piece of ground that gets one score: a grid cell, unless you choose hillsides.",
        "Choose the units",
    ),
    "train": PageInfo(
        "Train",
        "model_training",
        "Model",
        "A model learns from the mapped landslides which ground is prone to them. The defaults need no changes.",
        "Train a model",
    ),
    "compare": PageInfo(
        "Compare",
        "leaderboard",
        "Model",
        "Each trained model is a run. Held-out scores say how well it finds landslides that it was not shown.",
        "Compare the scores",
    ),
    "experiments": PageInfo(
        "Experiments",
        "experiment",
        "Model",
        "Optional. Repeat a paper's experiment on this study, or vary any one setting.",
        "Run an experiment",
    ),
    "map": PageInfo(
        "Map",
        "map",
        "Use",
        "Where landslides are likeliest to start. Click any place to see its zone and the reasons.",
        "Explore the map",
    ),
    "exposure": PageInfo(
        "Exposure",
        "home_work",
        "Use",
        "Optional. Count the buildings, roads and people in each zone.",
        "Count what is exposed",
    ),
    "what_if": PageInfo(
        "What-if",
        "science",
        "Use",
        "Optional. Change a factor, such as forest cleared or a road built, and see how the map moves.",
        "Try a what-if",
    ),
    "report": PageInfo(
        "Report",
        "description",
        "Use",
        "Hand the work over: a report, a map to print, GIS layers and tables.",
        "Write the report",
    ),
}

_AFTER_RUNS = {
    "train": ("compare",),
    "compare": ("map", "experiments"),
    "experiments": ("map",),
    "map": ("what_if", "exposure", "report"),
    "exposure": ("what_if", "report"),
    "what_if": ("report",),
}
_AFTER_UNMAPPED_RUNS = {
    "train": ("compare",),
    "compare": ("experiments", "report"),
    "experiments": ("report",),
}


def next_pages(name: str, study: Study) -> tuple[str, ...]:
    """The pages that lead on from one, the main one first. None is offered that would be empty."""
    if not study.settings.has_data:
        return ()
    if name == "data":
        return "train", "factors"
    if name == "factors":
        return ("train", "units") if study.settings.dem else ("train",)
    if name == "units":
        return ("train",)
    runs = [run for run in read_runs(study.results) if not run.changes(study)]
    if not runs:
        return ()
    return (_AFTER_RUNS if any(run.grid for run in runs) else _AFTER_UNMAPPED_RUNS).get(name, ())
