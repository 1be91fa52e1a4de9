"""The top of the Train page: the button, the time estimate, and the runs during and after training."""

import math

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from slopewise.display.names import format_duration, run_name_title
from slopewise.jobs import tasks
from slopewise.jobs.estimate import estimate_run_seconds
from slopewise.jobs.job import Job
from slopewise.study.folder import Study
from slopewise.study.runs.history import group_comparable_histories
from slopewise.study.runs.reading import read_runs
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.panels import run_status, train_button
from slopewise.web.panels.train import learning
from slopewise.web.panels.train.replay import show_replay
from slopewise.web.server import job_queue
from slopewise.web.widgets.progress import show_job_status


def show_train_controls(study: Study) -> DeltaGenerator:
    """Draw any interrupted runs and the Train button, and return the container beside the button."""
    with st.container():
        run_status.show_interrupted_runs(study)
    with st.container(horizontal=True, vertical_alignment="center"):
        train_button.show_train_button(
            "Train", study, lambda now: now, "train", type="primary", icon=":material/play_arrow:"
        )
        return st.container(width="stretch").empty()


def show_training_status(study: Study) -> None:
    """Show the live charts while training runs, and afterwards the finished runs with their replay."""
    job, watched = session.latest_job(tasks.TRAIN_TASK), f"{session.study_id()}/watched"
    with st.container():
        show_job_status(job, _show_live_charts, run_name_title)
        if job and job.active:
            st.session_state[watched] = True
            return
        was_watched = st.session_state.pop(watched, False)
        if runs := [run for run in read_runs(study.results) if run.is_current(study)]:
            names = ", ".join(run_name_title(run.name) for run in runs)
            st.markdown(
                f":green[:material/check_circle:] {escape_markdown(f'Trained on {runs[-1].device}: {names}.')}"
            )
            run_status.show_changed_settings_note(study, runs)
            searched = (
                job is not None and job.state == "done" and any(h.swarms for h in job.histories.values())
            )
            show_replay(study, runs, autoplay=was_watched and searched)


def describe_training_time(study: Study) -> str:
    """Return Markdown that estimates how long the study's models take to train, in all and each."""
    device, prepared = job_queue().device, session.get_prepared(study)
    cores = device.cores if device else 1
    seconds = {
        e.run_name: estimate_run_seconds(e, prepared, cores, study) for e in study.settings.entries_for(())
    }
    total = f"Training takes about {format_duration(sum(seconds.values()))}"
    if device:
        total += (
            f" on {device.name}"
            if device.name == "CPU"
            else f" on a CPU, though it will run on {device.name}"
        )
    each = ", ".join(f"{run_name_title(name)} {format_duration(own)}" for name, own in seconds.items())
    return escape_markdown(
        f"{total}. The models train one after another: {each}." if len(seconds) > 1 else f"{total}."
    )


def _show_live_charts(job: Job) -> None:
    """Draw the charts of the latest run that has curves, with the searches that it is compared with."""
    # The run adds to its history meanwhile.
    histories = {name: one.until(math.inf) for name, one in list(job.histories.items())}
    group = group_comparable_histories(histories)[-1] if histories else {}
    if group:
        st.markdown(f":red-badge[Live] {escape_markdown(', '.join(map(run_name_title, group)))}")
        entries = job.arguments["study"].settings.entries_for(())
        optimizers = {entry.run_name: entry.effective_optimizer for entry in entries}
        learning.show_training_charts(group, group, optimizers, f"{session.study_id()}/learning")
    if not any(history.swarms for history in group.values()):
        st.caption(
            "Each model is trained several times. To test it, each part of the samples is held out in turn. "
            "To make the map, it is trained once more on all of them."
        )
