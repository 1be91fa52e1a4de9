"""A run's learning, drawn as it goes and replayed afterwards."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
import streamlit as st

from slopewise.display.charts import training
from slopewise.display.text import run_name_title
from slopewise.errors import InputError
from slopewise.progress import SwarmView
from slopewise.study.history import History, Point
from slopewise.web import session
from slopewise.web.text import plain

_PLAY_EVERY_S = 0.7
_MOST_MOMENTS = 40


def waiting() -> None:
    """An empty chart. The browser loads its charting for it, so that a run's first point need not wait."""
    with st.columns(2)[0]:
        _chart("The curves are drawn here as the models learn", training.loss([], [], "Step"))


def live(name: str, history: History) -> None:
    st.caption(f"Learning: {plain(run_name_title(name))}")
    points, swarms = list(history.points), history.swarms  # the run adds to them meanwhile
    _draw(points, points, history.trial, swarms, swarms, "live")


def replay(folders: Mapping[str, Path]) -> bool:
    """A slider, and a switch that moves it, over the history of any of these runs that has one, if any does."""
    histories = {}
    for name, folder in folders.items():
        try:
            if len((history := History.load(folder)).points) > 1:
                histories[name] = history
        except InputError as error:
            st.warning(plain(str(error)))
    if not histories:
        return False
    st.subheader("Replay")
    pick, switch = st.columns([2, 3], vertical_alignment="bottom")
    name = pick.selectbox("Run", histories, format_func=run_name_title)
    playing = switch.toggle("Play")
    key = f"{session.study_id()}/replay/{name}/{len(histories[name].points)}"
    st.fragment(_replay, run_every=_PLAY_EVERY_S if playing else None)(histories[name], key, playing)
    return True


def _replay(history: History, key: str, playing: bool) -> None:
    points = history.points
    moments = _moments(points)
    if playing:
        st.session_state[key] = next(
            (m for m in moments if m > st.session_state.get(key, len(points))), moments[0]
        )
    st.session_state.setdefault(key, moments[-1])
    moment = st.select_slider("Moment", moments, format_func=lambda m: _moment_title(points, m), key=key)
    shown = points[: moment + 1]
    iteration = max((point["step"] for point in shown if "best" in point), default=0)
    swarms = [swarm for swarm in history.swarms if swarm.iteration <= iteration] or history.swarms[:1]
    _draw(shown, points, [], swarms, history.swarms, key)


def _moments(points: Sequence[Point]) -> list[int]:
    """The points to stop at: a swarm's iterations and then the end, or else some of every stage."""
    places = [place for place, point in enumerate(points) if "best" in point] or list(range(len(points)))
    return sorted({*places[:: -(-len(places) // _MOST_MOMENTS)], len(points) - 1})


def _moment_title(points: Sequence[Point], moment: int) -> str:
    point = points[moment]
    if "best" in point:
        return f"Iteration {point['step']:,.0f}"
    if any("best" in other for other in points):
        return "The final model"
    machine = next((f"{title}, " for name, title in training.MACHINES.items() if name in point), "Training, ")
    return f"{machine}step {point['step']:,.0f}"


def _draw(
    shown: Sequence[Point],
    whole: Sequence[Point],
    trial: Sequence[Point],
    swarms: Sequence[SwarmView],
    all_swarms: Sequence[SwarmView],
    key: str,
) -> None:
    """Charts keep their places as a run goes on, so that the browser redraws them in place."""
    is_passing = bool(trial) and all("best" in point for point in whole)
    learnt, to_learn = (trial, trial) if is_passing else (shown, whole)
    whose = "" if not is_passing else " of one candidate" if swarms else " of the first network"
    searches_weights = any("best" in point and "train_loss" in point for point in whole)
    left, right = st.columns(2)
    if swarms:
        with left:
            _chart("Convergence of the search", training.convergence(shown, whole))
        with right:
            _swarm(swarms, all_swarms, key)
    if not swarms or trial or _has(to_learn, training.LOSSES):
        with left:
            _chart(
                f"Loss{whose}", training.loss(learnt, to_learn, "Iteration" if searches_weights else "Step")
            )
    if swarms and not searches_weights:
        _best_settings(swarms, shown)
    if _has(to_learn, training.MACHINES):
        with st.container() if swarms else right:
            _chart(f"RBM reconstruction error{whose}", training.reconstruction(learnt, to_learn))


def _has(points: Sequence[Point], curves: Mapping[str, str]) -> bool:
    return any(name in point for point in points for name in curves)


def _chart(title: str, chart: training.Moving) -> None:
    st.markdown(f"**{title}**")
    st.vega_lite_chart(*chart, width="stretch")


def _swarm(swarms: Sequence[SwarmView], all_swarms: Sequence[SwarmView], key: str) -> None:
    first = all_swarms[0].positions
    names = sorted(first, key=lambda name: len(set(first[name])) < 4)  # choices and short ranges last
    above = st.container()
    across, up = (
        column.selectbox(
            label, names, min(place, len(names) - 1), training.setting_title, f"{key}/{label}/{names}"
        )
        for place, (column, label) in enumerate(zip(st.columns(2), ("Across", "Up"), strict=True))
    )
    st.caption("Darker is fitter, and the star is the best so far. Rings are earlier or untried places.")
    with above:
        chart = training.swarm(swarms, all_swarms, across, up)
        _chart(f"The swarm at iteration {swarms[-1].iteration:,}", chart)


def _best_settings(swarms: Sequence[SwarmView], points: Sequence[Point]) -> None:
    fitness = {point["step"]: point["best"] for point in points if "best" in point}
    rows = [
        {"Iteration": swarm.iteration, "Fitness": round(fitness[swarm.iteration], 4)}
        | {training.setting_title(name): value for name, value in swarm.best.items()}
        for swarm in reversed(swarms)
        if swarm.iteration in fitness
    ]
    columns = ["Iteration", "Fitness", *map(training.setting_title, swarms[0].positions)]
    st.markdown("**Best settings so far**")
    st.dataframe(pd.DataFrame(rows, columns=columns), hide_index=True, height=178)
