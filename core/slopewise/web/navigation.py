"""The dashboard's pages as steps of a study: what each is for, and which comes next."""

from dataclasses import dataclass

import streamlit as st

from slopewise.study.folder import Study
from slopewise.study.runs.reading import read_runs


@dataclass(frozen=True)
class PageInfo:
    """A page's place in the sidebar, and the sentences under its heading.

    `link_label` is the text with which other pages link to it, and `manual_page` the file under docs/ that explains
    it.
    """

    title: str
    icon: str
    section: str
    description: str
    link_label: str
    manual_page: str


PAGES = {
    "start": PageInfo(
        "Start",
        "home",
        "",
        "Bring an elevation model and mapped landslides. You get a susceptibility map, tested in places that the "
        "model did not learn from.",
        "Open or start a study",
        "tutorial.md",
    ),
    "data": PageInfo(
        "Data",
        "upload_file",
        "Prepare",
        "Add your files, say what each one holds, and see what was done to them.",
        "Add files",
        "data.md",
    ),
    "factors": PageInfo(
        "Factors",
        "layers",
        "Prepare",
        "Optional. A factor is something about the ground, such as slope or rock type. See how common landslides "
        "are at each of its values.",
        "Look at the factors",
        "screening.md",
    ),
    "units": PageInfo(
        "Units",
        "landscape",
        "Prepare",
        "Optional. A unit is the piece of ground that gets one score: a grid cell, unless you choose hillsides.",
        "Choose the units",
        "slope-units.md",
    ),
    "train": PageInfo(
        "Train",
        "model_training",
        "Model",
        "A model learns from the mapped landslides which ground is prone to them. The defaults need no changes.",
        "Train a model",
        "models.md",
    ),
    "compare": PageInfo(
        "Compare",
        "leaderboard",
        "Model",
        "Each trained model is called a run. Its scores say how well it finds landslides that were kept out of its "
        "training.",
        "Compare the scores",
        "scores.md",
    ),
    "experiments": PageInfo(
        "Experiments",
        "experiment",
        "Model",
        "Optional. Repeat a paper's experiment on this study, or vary any one setting.",
        "Run an experiment",
        "experiments.md",
    ),
    "map": PageInfo(
        "Map",
        "map",
        "Use",
        "Where landslides are likeliest to start. Click any place to see its zone, and why it is in that zone.",
        "Explore the map",
        "maps.md",
    ),
    "exposure": PageInfo(
        "Exposure",
        "home_work",
        "Use",
        "Optional. Count the buildings, roads and people in each zone.",
        "Count what is exposed",
        "what-if.md",
    ),
    "what_if": PageInfo(
        "What-if",
        "science",
        "Use",
        "Optional. Choose some ground, make a change such as clearing the forest, and see how the map moves.",
        "Try a what-if",
        "what-if.md",
    ),
    "report": PageInfo(
        "Report",
        "description",
        "Use",
        "Download the results: a report, a map to print, GIS layers and tables.",
        "Write the report",
        "report.md",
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


def current_page() -> str:
    """Return the name of the page that this browser tab shows, or in a callback the one that it last showed."""
    return st.session_state.get("page", "")


def next_pages(name: str, study: Study) -> tuple[str, ...]:
    """Return the pages that follow this one, the main one first. A page that would be empty is left out."""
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
