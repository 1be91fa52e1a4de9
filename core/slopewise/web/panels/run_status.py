"""Notices about runs that were interrupted, cannot be read, are out of date or were made with other settings."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from slopewise.display.names import run_name_title
from slopewise.jobs import tasks
from slopewise.study.folder import Study
from slopewise.study.runs.interruptions import (
    PendingRuns,
    dismiss_interrupted_runs,
    find_interrupted_runs,
)
from slopewise.study.runs.reading import Run, unreadable_runs
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.messages import page_markdown
from slopewise.web.panels.train_button import show_train_button
from slopewise.web.widgets.confirm import show_confirm_button
from slopewise.workflow.runs.comparison import RunComparison
from slopewise.workflow.runs.management import changed_settings, delete_unreadable_run


def show_interrupted_runs(study: Study) -> None:
    """Draw a notice for each training that was interrupted, with buttons to restart or dismiss it."""
    job = session.latest_job(tasks.TRAIN_TASK)
    if job and job.state == "cancelled" and (ticket := job.arguments.get("ticket")):
        dismiss_interrupted_runs(study, ticket)  # a job that is slow to stop is killed, and leaves its note
    for note in find_interrupted_runs(study):
        _show_interruption(study, note)


def _show_interruption(study: Study, note: PendingRuns) -> None:
    names = ", ".join(map(run_name_title, note.names))
    about = (
        f"This training started on {note.started.astimezone():%d %b %Y at %H:%M} and was stopped before it ended. "
        "The runs that had finished are safe."
    )
    if note.fingerprint_digest != study.fingerprint_digest():
        about += " The study or Slopewise has changed since, and a restart uses the study as it is now."
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{escape_markdown(names)}** :red-badge[Interrupted]  \n:gray[{escape_markdown(about)}]",
            width="stretch",
        )
        show_train_button("Restart", study, note.study_for_restart, f"restart/{note.ticket}", note.device)
        st.button(
            "Dismiss",
            f"dismiss/{note.ticket}",
            on_click=session.guard_callback(dismiss_interrupted_runs),
            args=(study, note.ticket),
        )


def show_unreadable_runs(study: Study) -> None:
    """Draw a notice for each stored run that cannot be read, with a button to delete it."""
    for name, reason in unreadable_runs(study.results).items():
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**{escape_markdown(name)}** :red-badge[Cannot be read]  \n:gray[{page_markdown(reason)}]",
                width="stretch",
            )
            show_confirm_button(
                "Delete",
                "This deletes what is left of the run, and cannot be undone.",
                partial(delete_unreadable_run, study, name),
                f"unreadable/{name}",
                disabled=study.read_only,
            )


def show_changed_settings_note(study: Study, runs: Sequence[Run]) -> None:
    """Name the runs that were made with other settings than the study has now, and those settings."""
    others = {run_name_title(run.name): changed_settings(study, run) for run in runs}
    if listed := [f"{name} ({', '.join(what)})" for name, what in others.items() if what]:
        st.caption(
            escape_markdown(
                f"These runs were made with other settings than the study has now: {'; '.join(listed)}."
            )
        )


def show_stale_note(comparison: RunComparison) -> None:
    """Name the runs that are out of date, and what has changed since they were trained."""
    if comparison.stale:
        names = ", ".join(run_name_title(run.name) for run in comparison.stale)
        st.info(
            page_markdown(
                f"These runs are out of date, so they are not ranked: {names}. "
                f"The study has changed since they were trained: {comparison.stale_reason()}."
            )
        )
