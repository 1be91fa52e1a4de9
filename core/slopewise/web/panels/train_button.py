"""The button that starts training, on the Train page and wherever a run can be repeated."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from slopewise.display.names import run_name_title
from slopewise.jobs import tasks
from slopewise.study.folder import Study
from slopewise.study.runs.interruptions import (
    new_ticket,
)
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.widgets.confirm import show_confirm_button
from slopewise.workflow.runs.management import runs_at_risk

# Takes the study as it is on disk, and returns the study whose `[[models]]` are to be trained.
TrainingRequest = Callable[[Study], Study]


def is_training() -> bool:
    """Return whether a training job of the open study is waiting or running."""
    job = session.latest_job(tasks.TRAIN_TASK)
    return bool(job and job.active)


def show_train_button(
    label: str, study: Study, request: TrainingRequest, key: str, device: str = "auto", **options: Any
) -> None:
    """Draw a button that trains the models of `request`. `options` are the button's own.

    It asks first if it would replace a run that it does not simply repeat.
    """

    def start() -> None:
        study.require_writable()
        session.submit_job(
            tasks.TRAIN_TASK, study=request(study.reload()), device=device, ticket=new_ticket()
        )

    options["disabled"] = study.read_only or is_training()
    if lost := runs_at_risk(request(study)):
        names = ", ".join(map(run_name_title, lost))
        question = (
            f"This replaces **{escape_markdown(names)}**, made with other settings or data, or by an earlier "
            "version. To keep a run, rename it first, under Runs on the Compare page."
        )
        show_confirm_button(label, question, start, key, **options)
    else:
        st.button(label, key, on_click=session.guard_callback(start), **options)
