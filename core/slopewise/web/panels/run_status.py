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
from slopewise.web.panels.train_button import show_train_button
from slopewise.web.widgets.confirm import show_confirm_button
from slopewise.workflow.runs.comparison import RunComparison
from slopewise.workflow.runs.management import changed_settings, delete_unreadable_run


def show_interrupted_runs(study: Study) -> None:
    job = session.latest_job(tasks.TRAIN_TASK)
    if job and job.state == "cancelled" and (ticket := job.arguments.get("ticket")):
        dismiss_interrupted_runs(study, ticket)  # a job that is slow to stop is killed, and leaves its note
    for note in find_interrupted_runs(study):
        _interruption(study, note)


def _interruption(study: Study, note: PendingRuns) -> None:
    names = ", ".join(map(run_name_title, note.names))
    about = f"Started {note.started.astimezone():%d %b %Y, %H:%M}, and cut off. Finished runs are unharmed."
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
    for name, reason in unreadable_runs(study.results).items():
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**{escape_markdown(name)}** :red-badge[Cannot be read]  \n:gray[{escape_markdown(reason)}]",
                width="stretch",
            )
            show_confirm_button(
                "Delete",
                "Whatever its folder still holds cannot be brought back.",
                partial(delete_unreadable_run, study, name),
                f"unreadable/{name}",
                disabled=study.read_only,
            )


def show_changed_settings_note(study: Study, runs: Sequence[Run]) -> None:
    others = {run_name_title(run.name): changed_settings(study, run) for run in runs}
    if listed := [f"{name} ({', '.join(what)})" for name, what in others.items() if what]:
        st.caption(escape_markdown(f"Made with other settings than the study has now: {'; '.join(listed)}."))


def show_stale_note(comparison: RunComparison) -> None:
    if comparison.stale:
        names = ", ".join(run_name_title(run.name) for run in comparison.stale)
        st.info(
            escape_markdown(f"Stale, and so not ranked: {names}. Changed since: {comparison.stale_reason()}.")
        )
