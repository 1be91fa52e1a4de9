"""Showing long work as it goes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import streamlit as st

from slopewise.jobs.job import Job
from slopewise.progress import Event, Reporter
from slopewise.web.server import job_queue
from slopewise.web.session import workspace
from slopewise.web.text import plain


@contextmanager
def progress_bar() -> Iterator[Reporter]:
    """For work of a few seconds, done by the page itself."""
    bar = st.empty()

    def report(event: Event) -> None:
        bar.progress(min(event.fraction, 1.0), plain(event.stage))

    try:
        yield report
    finally:
        bar.empty()


def follow(
    job: Job | None, draw: Callable[[Job], None] | None = None, title: Callable[[str], str] = str
) -> None:
    """An active job's progress, twice a second and more, with Cancel; or else why it did not finish."""
    if job and job.active:
        _live(job, draw, title)
    elif job and job.state == "failed":
        st.error(plain(workspace().without_paths(job.message)), icon=":material/error:")
    elif job and job.state == "cancelled":
        st.info(job.message or "Cancelled. Whatever had finished is kept.")


@st.fragment(run_every=0.3)
def _live(job: Job, draw: Callable[[Job], None] | None, title: Callable[[str], str]) -> None:
    if not job.active:
        st.rerun()
    event = job.latest
    bar, button = st.columns([6, 1], vertical_alignment="bottom")
    stage = f"{title(event.run)}: {event.stage}" if event.run else event.stage
    if job.state == "queued" and (ahead := job_queue().ahead_of(job)):
        stage = f"Waiting for its turn: {ahead} job{'s' * (ahead > 1)} ahead of it"
    bar.progress(min(event.fraction, 1.0), "Cancelling" if job.cancelled_at else plain(stage))
    button.button("Cancel", f"cancel/{job.task}", on_click=job.cancel, width="stretch")
    if draw:
        draw(job)
