"""A workspace's jobs, on every page: those that wait or run, and those that did not finish."""

from contextlib import suppress

import streamlit as st

from slopewise.display.names import run_name_title
from slopewise.errors import InputError
from slopewise.examples import EXAMPLES
from slopewise.jobs import tasks
from slopewise.jobs.job import Job
from slopewise.jobs.journal import JournalEntry
from slopewise.study.classroom import Workspace
from slopewise.study.runs.interruptions import find_interrupted_runs
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.messages import page_text
from slopewise.web.navigation import PAGES
from slopewise.web.server import job_queue
from slopewise.web.widgets.progress import describe_job_stage

_SERVER_STOPPED = (
    "The server stopped before it was done. Whatever had finished is kept. Start it again for the rest."
)


def show_active_jobs(space: Workspace) -> None:
    """Draw a button that lists the waiting and running jobs of all the workspace's studies, if there are any."""
    if jobs := job_queue().active(space.id):
        _show_job_menu(space, jobs)


@st.fragment(run_every=1.5)
def _show_job_menu(space: Workspace, jobs: list[Job]) -> None:
    if not all(job.active for job in jobs):
        st.rerun()
    jobs = job_queue().active(space.id)  # another tab may have added one
    label = f"{len(jobs)} job{'s' * (len(jobs) != 1)}"
    menu = st.popover(label, icon=":material/hourglass_top:", key="jobs", on_change="rerun")
    if not menu.open:
        return
    for job in jobs:
        row = menu.container(horizontal=True, vertical_alignment="center", width=420)
        about = row.container(gap=None, width="stretch")
        about.markdown(_title(space, job))
        about.progress(
            min(job.latest_event.fraction, 1.0), escape_markdown(describe_job_stage(job, run_name_title))
        )
        row.button("Cancel", f"jobs/{job.study_id}/{job.task}", on_click=job.cancel)


def show_unfinished_jobs(space: Workspace, page: str) -> None:
    """Announce each job that failed, was stopped or was lost at a restart, until it is dismissed or tried again."""
    queue = job_queue()
    for entry in queue.unfinished(space.id):
        is_gone = entry.study_id not in space and entry.task != tasks.EXAMPLE_TASK
        is_here = (tasks.describe_task(entry.task).page, entry.study_id) == (page, session.study_id())
        if is_gone or (is_here and _left_interrupted_runs(space, entry)):
            queue.dismiss(entry)
        elif not (is_here and session.latest_job(entry.task)):  # or else the page itself says how it ended
            _announce(space, entry, page)


def _left_interrupted_runs(space: Workspace, entry: JournalEntry) -> bool:
    """Tell whether a lost job left interrupted runs, which the Train page lists and restarts by itself."""
    notes = find_interrupted_runs(space.open(entry.study_id)) if entry.task == tasks.TRAIN_TASK else []
    return not entry.problem and any(note.started >= entry.submitted for note in notes)


def _announce(space: Workspace, entry: JournalEntry, page: str) -> None:
    """Draw the notice of one unfinished job, with buttons to go to its page and to dismiss it."""
    has_study, target = entry.study_id in space, tasks.describe_task(entry.task).page
    if entry.task == tasks.EXAMPLE_TASK and has_study:  # only its training is left to do
        target = "train"
    why = page_text(entry.problem) or _SERVER_STOPPED
    about = f"It was started on {entry.submitted.astimezone():%d %b %Y, %H:%M}. {why}"
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"{_title(space, entry)} :red-badge[Did not finish]  \n:gray[{escape_markdown(about)}]",
            width="stretch",
        )
        is_elsewhere = target != page or (has_study and entry.study_id != session.study_id())
        if is_elsewhere and st.button(f"Go to {PAGES[target].title}", f"jobs/{entry.id}/go"):
            job_queue().dismiss(entry)
            session.go_to_page(target, entry.study_id if has_study else session.study_id())
        st.button("Dismiss", f"jobs/{entry.id}/dismiss", on_click=job_queue().dismiss, args=(entry,))


def _title(space: Workspace, job: Job | JournalEntry) -> str:
    """Name the task and its study, in Markdown. An example's study is not there until its job has written it."""
    example = EXAMPLES.get(job.study_id.rpartition("-")[0])
    name = example.title if example else job.study_id
    with suppress(InputError):
        name = space.open(job.study_id).settings.name
    return f"**{tasks.describe_task(job.task).title}:** {escape_markdown(name)}"
