"""The training of finished runs, replayed slowly enough to follow."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

import streamlit as st

from slopewise.display.charts import training
from slopewise.display.names import run_name_title
from slopewise.errors import InputError
from slopewise.study.folder import Study
from slopewise.study.runs.history import TrainingHistory, group_comparable_histories, replay_times
from slopewise.study.runs.reading import Run
from slopewise.web import session
from slopewise.web.panels.train import learning
from slopewise.web.widgets.controlled import show_controlled_widget

_DURATION_S = 20
_PAUSES_S = 0.4, 1.5  # the shortest and the longest between two moments


def show_replay(study: Study, runs: Sequence[Run], autoplay: bool) -> None:
    """Draw the replay of the runs' training, with its controls. `runs` come oldest first.

    With `autoplay`, searches start playing by themselves.
    """
    histories = {}
    for run in runs:
        try:
            if len((history := _cached_history(run.folder(study.results), run.finished)).points) > 1:
                histories[run.name] = history
        except InputError as error:
            session.show_input_error(error)
    groups = {
        ", ".join(map(run_name_title, group)): group
        for group in reversed(group_comparable_histories(histories))
    }
    if not groups:
        return
    key = f"{session.study_id()}/replay/{runs[-1].finished}"
    if st.session_state.get(f"{key}/runs") not in groups:
        st.session_state[f"{key}/runs"] = next(iter(groups))
    title = st.session_state[f"{key}/runs"]
    stops = replay_times(groups[title].values())
    if autoplay and all(history.swarms for history in groups[title].values()):
        st.session_state[f"{key}/playing"] = True
    pause_s = min(max(_DURATION_S / len(stops), _PAUSES_S[0]), _PAUSES_S[1])
    playing = st.session_state.get(f"{key}/playing", False)
    optimizers = {run.name: run.optimizer for run in runs}
    st.fragment(_show_moment, run_every=pause_s if playing else None)(
        groups, title, stops, optimizers, key, playing
    )


@st.cache_resource(max_entries=60, ttl="1h", show_spinner=False)
def _cached_history(folder: Path, finished: datetime) -> TrainingHistory:
    """Load a run's history. `finished` keeps a run that was trained again from getting the old one."""
    return TrainingHistory.load(folder)


def _show_moment(
    groups: Mapping[str, learning.Histories],
    title: str,
    stops: list[float],
    optimizers: Mapping[str, str | None],
    key: str,
    playing: bool,
) -> None:
    """Draw the replay's controls and charts, and advance one moment if it is playing.

    This is a fragment. Only a run of the whole page can start or stop its timer, or give it other runs.
    """
    state, whole, place = st.session_state, groups[title], f"{key}/{title}"

    def play(on: bool) -> None:
        state[f"{key}/playing"] = on

    def show_runs(title: str) -> None:
        state[f"{key}/runs"] = title
        play(False)

    if state.get(f"{key}/playing", False) != playing or state[f"{key}/runs"] != title:
        st.rerun()
    last = len(stops) - 1
    state.setdefault(place, last)
    if playing:
        state[place] = (state[place] + 1) % len(stops)
        play(state[place] < last)
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        label, icon = ("Pause", ":material/pause:") if playing else ("Play", ":material/play_arrow:")
        st.button(label, f"{key}/play", on_click=play, args=(not playing,), icon=icon, width=110)
        st.badge("Replay, not live", color="violet")
        show_controlled_widget(
            st.select_slider,
            "Moment",
            state[place],
            lambda moved: state.update({place: moved}),
            place,
            options=range(len(stops)),
            format_func=lambda stop: _moment_title(whole, stops[stop]),
            disabled=state.get(f"{key}/playing", False),  # the next moment would take it from the user
            label_visibility="collapsed",
        )
        if len(groups) > 1:
            show_controlled_widget(
                st.selectbox,
                "Runs",
                title,
                show_runs,
                f"{key}/runs",
                options=groups,
                label_visibility="collapsed",
                width=280,
            )
    shown = {name: history.until(stops[state[place]]) for name, history in whole.items()}
    learning.show_training_charts(shown, whole, optimizers, f"{session.study_id()}/learning")


def _moment_title(whole: learning.Histories, moment: float) -> str:
    history = next(iter(whole.values()))
    if history.swarms:
        return f"{moment:,.0f} candidates" if math.isfinite(moment) else "The final model"
    point = history.points[int(moment)]
    stage = next((title for name, title in training.RBM_TITLES.items() if name in point), "Training")
    return f"{stage}, step {point['step']:,.0f}"
