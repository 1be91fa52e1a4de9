"""The curves and swarms of runs, at one moment of their learning."""

from collections.abc import Mapping

import pyarrow as pa
import streamlit as st

from slopewise.display.charts import series_colour, training
from slopewise.display.names import humanize, run_name_title
from slopewise.optimizers import OPTIMIZERS
from slopewise.study.runs.history import TrainingHistory
from slopewise.web.markdown import escape_markdown

Histories = Mapping[str, TrainingHistory]  # by run

_CANDIDATES = {
    True: "A candidate, or dot, is one whole network.",
    False: "A candidate, or dot, is one choice of settings.",
}


def preload_chart_library() -> None:
    """A blank chart. The browser loads its charting for it, so that a run's first point need not wait."""
    st.vega_lite_chart(spec={"data": {"values": []}, "mark": "point", "height": 1}, width=1)


def show_training_charts(
    shown: Histories, whole: Histories, optimizers: Mapping[str, str | None], key: str
) -> None:
    """One run, or the searches of one contest, as far as `shown` goes and on axes that hold the `whole`.

    Charts keep their places from moment to moment, so that the browser redraws them in place.
    """
    first = next(iter(whole.values()))
    if not first.swarms:
        [name] = whole
        _curves(shown[name], whole[name])
        return
    left, right = st.columns([2, 3] if len(whole) > 1 else 2, gap="medium")
    with left:
        titled = ({run_name_title(name): one for name, one in runs.items()} for runs in (shown, whole))
        _chart("Convergence of the search", training.plot_convergence(*titled))
        st.markdown(
            f"{_CANDIDATES[first.searches_weights]} Thick: the best so far. Dashed: the mean, with its spread."
        )
    st.caption(
        "Pale dots were tried earlier, a ring is still in training, and the star is the best so far. The error, or "
        "fitness, comes from training samples: only held-out scores say which model predicts better."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        axes = _axes(first, key)
        more = not first.searches_weights and len(whole) == 1
        more = more or st.toggle("Show each run's curves", key=f"{key}/more")
    with right:
        _swarms(shown, whole, optimizers, *axes)
    for name in whole if more else ():
        if len(whole) > 1:
            st.subheader(escape_markdown(run_name_title(name)), anchor=False)
        if not whole[name].searches_weights:
            _best_settings(shown[name], whole[name])
        _curves(shown[name], whole[name])


def _chart(title: str, chart: training.LiveChart) -> None:
    st.markdown(f"**{title}**")
    st.vega_lite_chart(*chart, width="stretch")


def _axes(history: TrainingHistory, key: str) -> list[str]:
    first = history.swarms[0].positions
    names = sorted(first, key=lambda name: len(set(first[name])) < 4)  # choices and short ranges last
    return [
        st.selectbox(
            label,
            names,
            min(place, len(names) - 1),
            humanize,
            f"{key}/{label}/{names}",
            width=220,
        )
        for place, label in enumerate(("Across", "Up"))
    ]


def _swarms(
    shown: Histories, whole: Histories, optimizers: Mapping[str, str | None], across: str, up: str
) -> None:
    # The axes widen as the swarms travel, so that their first moves fill the picture.
    views = [view for name, one in whole.items() for view in shown[name].swarms or one.swarms[:1]]
    for place, (name, history) in enumerate(shown.items()):
        if place % 2 == 0:
            columns = st.columns(min(2, len(shown)))
        with columns[place % 2]:
            iteration = history.swarms[-1].iteration if history.swarms else 0
            chart = training.plot_swarm(history.swarms, views, across, up, series_colour(place))
            _chart(f"{escape_markdown(run_name_title(name))}, iteration {iteration:,}", chart)
            if optimizer := optimizers.get(name):
                st.markdown(OPTIMIZERS[optimizer].summary)


def _curves(shown: TrainingHistory, whole: TrainingHistory) -> None:
    """Until the final model trains, those of a passing network stand in."""
    is_passing = bool(whole.trial_points) and all("best" in point for point in whole.points)
    learnt, to_learn = (
        (whole.trial_points, whole.trial_points) if is_passing else (shown.points, whole.points)
    )
    whose = "" if not is_passing else " of one candidate" if whole.swarms else " of the first networks"
    names, step = set().union(*to_learn), "Iteration" if whole.searches_weights else "Step"
    charts = {"Error": training.LOSS_TITLES, "RBM reconstruction error": training.RBM_TITLES}
    for column, (title, curves) in zip(st.columns(2, gap="medium"), charts.items(), strict=True):
        if not names.isdisjoint(curves):
            with column:
                _chart(title + whose, training.plot_live_loss(curves, learnt, to_learn, step))
                if "validation_loss" in names and "validation_loss" in curves:
                    st.caption("Validation samples are set aside from training, to tell when to stop.")


def _best_settings(shown: TrainingHistory, whole: TrainingHistory) -> None:
    fitness = {point["step"]: point["best"] for point in shown.points if "best" in point}
    views = [view for view in reversed(shown.swarms) if view.iteration in fitness]
    columns = {
        "Iteration": [view.iteration for view in views],
        "Error": [round(fitness[view.iteration], 4) for view in views],
    }
    for name in whole.swarms[0].positions:
        columns[humanize(name)] = [view.best[name] for view in views]
    st.markdown("**Best settings so far**")
    st.dataframe(pa.table(columns), hide_index=True, height=178)
