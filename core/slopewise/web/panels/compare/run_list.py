"""The list of runs on the Compare page, where each can be renamed, repeated or deleted."""

from contextlib import suppress
from functools import partial

import streamlit as st

from slopewise.display.names import run_name_title
from slopewise.errors import InputError
from slopewise.jobs import tasks
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.messages import page_markdown
from slopewise.web.panels import run_status, train_button
from slopewise.web.widgets.confirm import show_confirm_button
from slopewise.web.widgets.progress import show_job_status
from slopewise.workflow.runs.comparison import RunComparison
from slopewise.workflow.runs.management import changed_settings, delete_run, read_run_entry, rename_run


def show_run_list(study: Study, comparison: RunComparison) -> None:
    """Draw every run with its state, and buttons to rename it, train it again and delete it."""
    busy = study.read_only or train_button.is_training()
    show_job_status(session.latest_job(tasks.TRAIN_TASK), title=run_name_title)
    run_status.show_interrupted_runs(study)
    run_status.show_unreadable_runs(study)
    for run in comparison.usable + comparison.stale:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            if run in comparison.stale:
                badges = " :orange-badge[Out of date]"
            elif run.is_from_earlier_version:
                badges = " :orange-badge[Earlier version]"
            else:
                badges = "".join(f" :blue-badge[Other {what}]" for what in changed_settings(study, run))
            when = f"{run.finished.astimezone():%d %b %Y, %H:%M}, {run.seconds:.1f} s on {run.device}"
            if run in comparison.stale:
                when += f". The study has changed since: {comparison.stale_reason(run)}"
            st.markdown(
                f"**{escape_markdown(run_name_title(run.name))}**{badges}  \n:gray[{page_markdown(when)}]",
                width="stretch",
            )
            with (
                st.popover("Rename", disabled=busy, key=f"rename/{run.name}"),
                st.form(f"name/{run.name}", border=False),
            ):
                st.text_input("New name", run.name, max_chars=100, key=f"new name/{run.name}")
                st.form_submit_button(
                    "Save name", on_click=session.guard_callback(_rename), args=(study, run)
                )
            with suppress(InputError):  # a run that has lost its settings can still be deleted
                again = partial(Study.changed, models=[read_run_entry(study, run)])
                train_button.show_train_button("Run again", study, again, f"again/{run.name}")
            show_confirm_button(
                "Delete",
                "This deletes the run's scores, maps and model, and cannot be undone.",
                partial(delete_run, study, run),
                f"run/{run.name}",
                disabled=busy,
            )


def _rename(study: Study, run: Run) -> None:
    rename_run(study, run, st.session_state[f"new name/{run.name}"])
