"""The Train page's parts: the models, the button with its estimate, and the run as it goes."""

import streamlit as st

from slopewise.display.text import run_name_title
from slopewise.jobs import tasks
from slopewise.jobs.estimate import run_seconds
from slopewise.jobs.queue import Job
from slopewise.study.folder import Study
from slopewise.study.results import read_runs
from slopewise.web import session
from slopewise.web.panels import learning, run_details, unfinished
from slopewise.web.panels.entries import entry_list
from slopewise.web.progress import follow
from slopewise.web.server import job_queue
from slopewise.web.text import plain


def models(study: Study) -> None:
    """Folded away during a run, which brings its charts into view."""
    job = session.job(tasks.TRAIN)
    with st.expander("Models") if job and job.active else st.container():
        entry_list(study)


def training_run(study: Study) -> None:
    job, busy = session.job(tasks.TRAIN), unfinished.is_busy()
    with st.container():
        unfinished.interruptions(study)
    with st.container(horizontal=True, vertical_alignment="center"):
        unfinished.train_button(
            "Train", study, lambda now: now, "train", type="primary", icon=":material/play_arrow:"
        )
        note = st.empty()
    follow(job, _live, run_name_title)
    if not busy and not _finished(study) and any(e.used_optimizer for e in study.settings.entries_for(())):
        learning.waiting()
    note.caption(_estimate(study))


def duration(seconds: float) -> str:
    """As exact as an estimate is.

    >>> duration(2.2), duration(23), duration(200), duration(9000)
    ('2 s', '25 s', '3 min', '2.5 h')
    """
    if seconds < 90:
        return f"{max(1, round(seconds)) if seconds < 10 else 5 * round(seconds / 5)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _estimate(study: Study) -> str:
    device, prepared = job_queue().device, session.prepared(study)
    cores = device.cores if device else 1
    seconds = {e.run_name: run_seconds(e, prepared, cores, study) for e in study.settings.entries_for(())}
    total = f"About {duration(sum(seconds.values()))}"
    if device:
        total += f" on {device.name}" if device.name == "CPU" else f" on a CPU; this trains on {device.name}"
    each = ", ".join(f"{run_name_title(name)} {duration(own)}" for name, own in seconds.items())
    return plain(f"{total}. In turn: {each}." if len(seconds) > 1 else f"{total}.")


def _live(job: Job) -> None:
    """The latest run that has curves."""
    if job.histories:
        name = list(job.histories)[-1]
        learning.live(name, job.histories[name])


def _finished(study: Study) -> bool:
    """Show the runs that are up to date. Whether any has curves to replay."""
    runs = read_runs(study.results)
    basis = study.basis() if runs else ""
    runs = sorted((run for run in runs if run.basis == basis), key=lambda run: run.finished, reverse=True)
    if runs:
        names = ", ".join(run_name_title(run.name) for run in runs)
        st.success(plain(f"Trained on {runs[0].device}: {names}."))
        run_details.other_settings_note(study, runs)
        session.next_step("compare", "Next: compare the held-out scores")
    return learning.replay({run.name: run.folder(study.results) for run in runs})
