"""The Train page's button with its estimate, and the runs as they go and when they are done."""

import math

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from slopewise.display.text import duration, run_name_title
from slopewise.jobs import tasks
from slopewise.jobs.estimate import run_seconds
from slopewise.jobs.job import Job
from slopewise.study.folder import Study
from slopewise.study.history import contests
from slopewise.study.results import read_runs
from slopewise.web import session
from slopewise.web.panels import learning, run_details, unfinished
from slopewise.web.panels.replay import replay
from slopewise.web.progress import follow
from slopewise.web.server import job_queue
from slopewise.web.text import plain


def button(study: Study) -> DeltaGenerator:
    """Gives the place beside it."""
    with st.container():
        unfinished.interruptions(study)
    with st.container(horizontal=True, vertical_alignment="center"):
        unfinished.train_button(
            "Train", study, lambda now: now, "train", type="primary", icon=":material/play_arrow:"
        )
        return st.container(width="stretch").empty()


def learning_and_results(study: Study) -> None:
    job, watched = session.job(tasks.TRAIN), f"{session.study_id()}/watched"
    with st.container():
        follow(job, _live, run_name_title)
        if job and job.active:
            st.session_state[watched] = True
            return
        was_watched = st.session_state.pop(watched, False)
        if runs := [run for run in read_runs(study.results) if run.is_current(study)]:
            names = ", ".join(run_name_title(run.name) for run in runs)
            st.markdown(f":green[:material/check_circle:] {plain(f'Trained on {runs[-1].device}: {names}.')}")
            run_details.other_settings_note(study, runs)
            searched = (
                job is not None and job.state == "done" and any(h.swarms for h in job.histories.values())
            )
            replay(study, runs, starts=was_watched and searched)


def estimate(study: Study) -> str:
    device, prepared = job_queue().device, session.prepared(study)
    cores = device.cores if device else 1
    seconds = {e.run_name: run_seconds(e, prepared, cores, study) for e in study.settings.entries_for(())}
    total = f"About {duration(sum(seconds.values()))}"
    if device:
        total += f" on {device.name}" if device.name == "CPU" else f" on a CPU; this trains on {device.name}"
    each = ", ".join(f"{run_name_title(name)} {duration(own)}" for name, own in seconds.items())
    return plain(f"{total}. In turn: {each}." if len(seconds) > 1 else f"{total}.")


def _live(job: Job) -> None:
    """The latest run that has curves, with its rivals."""
    # The run adds to its history meanwhile.
    histories = {name: one.until(math.inf) for name, one in list(job.histories.items())}
    group = contests(histories)[-1] if histories else {}
    if group:
        st.markdown(f":red-badge[Live] {plain(', '.join(map(run_name_title, group)))}")
        entries = job.arguments["study"].settings.entries_for(())
        optimizers = {entry.run_name: entry.used_optimizer for entry in entries}
        learning.draw(group, group, optimizers, f"{session.study_id()}/learning")
    if not any(history.swarms for history in group.values()):
        st.caption(
            "Each model is trained several times: with each part of the samples held out in turn, to test it, "
            "and once on all of them, for the map."
        )
