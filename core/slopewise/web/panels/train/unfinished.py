"""Starting runs, and what becomes of those that were cut off or cannot be read."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from slopewise.display.names import run_name_title
from slopewise.jobs import tasks
from slopewise.study.folder import Study, safe_file_name
from slopewise.study.runs.interruptions import (
    PendingRuns,
    dismiss_interrupted_runs,
    find_interrupted_runs,
    new_ticket,
)
from slopewise.study.runs.reading import read_runs, unreadable_runs
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.widgets.confirm import show_confirm_button
from slopewise.workflow.runs.management import changed_settings, delete_unreadable_run

# From the study as it is on disk, the study whose `[[models]]` are to be trained.
TrainingRequest = Callable[[Study], Study]


def is_training() -> bool:
    job = session.latest_job(tasks.TRAIN_TASK)
    return bool(job and job.active)


def show_train_button(
    label: str, study: Study, request: TrainingRequest, key: str, device: str = "auto", **options: Any
) -> None:
    """Asks first if it would replace a run that it does not simply repeat."""

    def start() -> None:
        study.require_writable()
        session.submit_job(
            tasks.TRAIN_TASK, study=request(study.reload()), device=device, ticket=new_ticket()
        )

    options["disabled"] = study.read_only or is_training()
    if lost := _would_replace(request(study)):
        names = ", ".join(map(run_name_title, lost))
        question = (
            f"This replaces **{escape_markdown(names)}**, made with other settings or data, or by an earlier version. "
            "To keep a run, rename it first, under Runs on the Compare page."
        )
        show_confirm_button(label, question, start, key, **options)
    else:
        st.button(label, key, on_click=session.guard_callback(start), **options)


def _would_replace(study: Study) -> list[str]:
    runs, unreadable = {run.name: run for run in read_runs(study.results)}, unreadable_runs(study.results)
    return [
        name
        for name in (entry.run_name for entry in study.settings.entries_for(()))
        if safe_file_name(name) in unreadable
        or (name in runs and (not runs[name].is_current(study) or changed_settings(study, runs[name])))
    ]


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
