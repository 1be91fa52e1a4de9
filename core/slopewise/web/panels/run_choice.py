"""Choosing the run that a page shows."""

from collections.abc import Iterable

import streamlit as st

from slopewise.display.names import run_name_title
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.web import session
from slopewise.web.messages import page_markdown
from slopewise.workflow.runs.comparison import RunComparison, compare_runs, ranking_score

_ABOUT = (
    "A run is a trained model, and the best is listed first. The number in brackets says how well it found "
    "landslides that it had not seen: 0.5 is guessing and 1 is perfect."
)


def mapped_runs(comparison: RunComparison) -> list[Run]:
    """Return the runs that have a map, with those that are out of date last."""
    return [run for run in comparison.usable + comparison.stale if run.grid]


def require_map(comparison: RunComparison) -> None:
    """Stop the page with an explanation and a link unless some run has a map."""
    if not mapped_runs(comparison):
        if comparison.usable:
            session.stop_with_link(
                "This study is a table of samples, so its models have scores but no map.",
                "compare",
                "See the scores",
            )
        session.stop_with_link("There is no map until a model has been trained.", "train", "Train a model")


def select_run(comparison: RunComparison, options: Iterable[Run]) -> Run:
    """Draw the choice of a run, and return it. Unless it is out of date, it stays chosen on other pages."""
    runs, key = {run.name: run for run in options}, f"{session.study_id()}/selected run"
    selected = st.session_state.get(key, "")
    start = selected if selected in runs and runs[selected] in comparison.usable else next(iter(runs))
    name = st.selectbox(
        "Run",
        runs,
        list(runs).index(start),
        lambda name: run_option_label(runs[name], comparison),
        key=f"{key}/box",
        help=_ABOUT,
        width=230,
    )
    if name != start:
        st.session_state[key] = name
    return runs[name]


def select_current_run(study: Study) -> Run:
    """Draw the choice of a mapped run, and return it. Stop the page if that run is out of date."""
    comparison = compare_runs(study)
    require_map(comparison)
    run = select_run(comparison, mapped_runs(comparison))
    require_current(comparison, run)
    return run


def require_current(comparison: RunComparison, run: Run) -> None:
    """Stop the page with the reason and a link if a run is out of date."""
    if run in comparison.stale:
        changed = f"The study has changed since this run was made: {comparison.stale_reason(run)}."
        session.stop_with_link(page_markdown(changed), "train", "Train again")


def run_option_label(run: Run, comparison: RunComparison) -> str:
    """Return a run's title with its held-out score, or with the reason why it has none to compare."""
    about = "earlier version" if run.is_from_earlier_version else f"{ranking_score(run)[0]:.3f}"
    return f"{run_name_title(run.name)} ({'out of date' if run in comparison.stale else about})"
