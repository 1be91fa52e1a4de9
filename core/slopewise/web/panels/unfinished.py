"""Starting runs, and what becomes of those that were cut off or cannot be read."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from slopewise.display.text import run_name_title
from slopewise.jobs import tasks
from slopewise.study.folder import Study, file_name
from slopewise.study.interruptions import Unfinished, dismiss, interrupted, new_ticket
from slopewise.study.results import read_runs, unreadable_runs
from slopewise.web import session
from slopewise.web.confirm import confirmed
from slopewise.web.text import plain
from slopewise.workflow.runs import delete_unreadable, other_settings

# From the study as it is on disk, the study whose `[[models]]` are to be trained.
Request = Callable[[Study], Study]


def is_busy() -> bool:
    job = session.job(tasks.TRAIN)
    return bool(job and job.active)


def train_button(
    label: str, study: Study, request: Request, key: str, device: str = "auto", **options: Any
) -> None:
    """Asks first if it would replace a run that it does not simply repeat."""

    def start() -> None:
        study.require_writable()
        session.submit(tasks.TRAIN, study=request(study.reread()), device=device, ticket=new_ticket())

    options["disabled"] = study.read_only or is_busy()
    if lost := _would_replace(request(study)):
        names = ", ".join(map(run_name_title, lost))
        question = (
            f"This replaces **{plain(names)}**, made with other settings or data, or by an earlier version. "
            "To keep a run, rename it first, under Runs on the Compare page."
        )
        confirmed(label, question, start, key, **options)
    else:
        st.button(label, key, on_click=session.guarded(start), **options)


def _would_replace(study: Study) -> list[str]:
    runs, unreadable = {run.name: run for run in read_runs(study.results)}, unreadable_runs(study.results)
    return [
        name
        for name in (entry.run_name for entry in study.settings.entries_for(()))
        if file_name(name) in unreadable
        or (name in runs and (not runs[name].is_current(study) or other_settings(study, runs[name])))
    ]


def interruptions(study: Study) -> None:
    job = session.job(tasks.TRAIN)
    if job and job.state == "cancelled" and (ticket := job.arguments.get("ticket")):
        dismiss(study, ticket)  # a job that is slow to stop is killed, and leaves its note
    for note in interrupted(study):
        _interruption(study, note)


def _interruption(study: Study, note: Unfinished) -> None:
    names = ", ".join(map(run_name_title, note.names))
    about = f"Started {note.started.astimezone():%d %b %Y, %H:%M}, and cut off. Finished runs are unharmed."
    if note.basis != study.basis():
        about += " The study or Slopewise has changed since, and a restart uses the study as it is now."
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{plain(names)}** :red-badge[Interrupted]  \n:gray[{plain(about)}]", width="stretch")
        train_button("Restart", study, note.study_for_restart, f"restart/{note.ticket}", note.device)
        st.button(
            "Dismiss", f"dismiss/{note.ticket}", on_click=session.guarded(dismiss), args=(study, note.ticket)
        )


def unreadable(study: Study) -> None:
    for name, reason in unreadable_runs(study.results).items():
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**{plain(name)}** :red-badge[Cannot be read]  \n:gray[{plain(reason)}]", width="stretch"
            )
            confirmed(
                "Delete",
                "Whatever its folder still holds cannot be brought back.",
                partial(delete_unreadable, study, name),
                f"unreadable/{name}",
                disabled=study.read_only,
            )
