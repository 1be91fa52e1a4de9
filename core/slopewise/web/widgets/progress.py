"""Showing long work as it goes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import streamlit as st

from slopewise.jobs.job import Job
from slopewise.progress import ProgressEvent, Reporter
from slopewise.web.markdown import escape_markdown
from slopewise.web.messages import page_markdown
from slopewise.web.server import job_queue
from slopewise.web.session import show_input_error
from slopewise.web.widgets.questions import show_job_questions


@contextmanager
def page_progress_bar() -> Iterator[Reporter]:
    """Yield a reporter that draws a progress bar, for work of a few seconds that the page does itself."""
    bar = st.empty()

    def report(event: ProgressEvent) -> None:
        bar.progress(min(event.fraction, 1.0), escape_markdown(event.stage))

    try:
        yield report
    finally:
        bar.empty()


def show_job_status(
    job: Job | None, draw: Callable[[Job], None] | None = None, title: Callable[[str], str] = str
) -> None:
    """Draw an active job's progress and its Cancel button, or else the reason why it did not finish.

    `draw` adds to the progress at each update, and `title` turns a run's name into its title.
    """
    if job and job.active:
        _show_live_progress(job, draw, title)
    elif job and job.questions:
        show_job_questions(job.questions, job.arguments.get("study"), job.task)
        job.mark_seen()
    elif job and job.state == "failed":
        show_input_error(job.message)
        job.mark_seen()
    elif job and job.state == "cancelled":
        st.info(page_markdown(job.message or "The work was cancelled. Whatever had finished is kept."))
        job.mark_seen()


def describe_job_stage(job: Job, title: Callable[[str], str] = str) -> str:
    """Say what an active job is doing. `title` turns a run's name into its title."""
    if job.cancelled_at:
        return "Cancelling"
    if job.state == "queued" and (ahead := job_queue().queue_position(job)):
        return f"Waiting for its turn: {ahead} job{'s' * (ahead > 1)} ahead of it"
    event = job.latest_event
    return f"{title(event.run)}: {event.stage}" if event.run else event.stage


@st.fragment(run_every=0.3)
def _show_live_progress(job: Job, draw: Callable[[Job], None] | None, title: Callable[[str], str]) -> None:
    if not job.active:
        st.rerun()
    bar, button = st.columns([6, 1], vertical_alignment="bottom")
    bar.progress(min(job.latest_event.fraction, 1.0), escape_markdown(describe_job_stage(job, title)))
    button.button("Cancel", f"cancel/{job.task}", on_click=job.cancel, width="stretch")
    if draw:
        draw(job)
