"""The learning curves and swarms of runs, at one moment of their training."""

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
    True: "Each candidate, or dot, is one whole network.",
    False: "Each candidate, or dot, is one choice of settings.",
}


def preload_chart_library() -> None:
    """Draw a blank chart, so that the browser has loaded its chart library before a run's first point comes."""
    st.vega_lite_chart(spec={"data": {"values": []}, "mark": "point", "height": 1}, width=1)


def show_training_charts(
    shown: Histories, whole: Histories, optimizers: Mapping[str, str | None], key: str
) -> None:
    """Draw the charts of one run, or of searches that are compared, at one moment of their training.

    `shown` holds the histories up to that moment, and `whole` the complete ones, which set the axes. Charts keep their
    places from moment to moment, so that the browser redraws them in place.
    """
    first = next(iter(whole.values()))
    if not first.swarms:
        [name] = whole
        _show_loss_curves(shown[name], whole[name])
        return
    left, right = st.columns([2, 3] if len(whole) > 1 else 2, gap="medium")
    with left:
        titled = ({run_name_title(name): one for name, one in runs.items()} for runs in (shown, whole))
        _show_chart("Convergence of the search", training.plot_convergence(*titled))
        st.markdown(
            f"{_CANDIDATES[first.searches_weights]} The thick line is the best so far, and the dashed one the mean, "
            "with its spread."
        )
    st.caption(
        "Pale dots were tried earlier, a ring is still in training, and the star is the best so far. The error, or "
        "fitness, is measured on training samples. To see which model predicts better, go to the Compare page."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        axes = _select_axes(first, key)
        with_curves = not first.searches_weights and len(whole) == 1
        with_curves = with_curves or st.toggle("Show each run's curves", key=f"{key}/more")
    with right:
        _show_swarms(shown, whole, optimizers, *axes)
    for name in whole if with_curves else ():
        if len(whole) > 1:
            st.subheader(escape_markdown(run_name_title(name)), anchor=False)
        if not whole[name].searches_weights:
            _show_best_settings(shown[name], whole[name])
        _show_loss_curves(shown[name], whole[name])


def _show_chart(title: str, chart: training.LiveChart) -> None:
    st.markdown(f"**{title}**")
    st.vega_lite_chart(*chart, width="stretch")


def _select_axes(history: TrainingHistory, key: str) -> list[str]:
    """Draw the choice of the two searched dimensions that the swarms are plotted on, and return their names."""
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
        for place, label in enumerate(("Horizontal axis", "Vertical axis"))
    ]


def _show_swarms(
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
            _show_chart(f"{escape_markdown(run_name_title(name))}, iteration {iteration:,}", chart)
            if optimizer := optimizers.get(name):
                st.markdown(OPTIMIZERS[optimizer].summary)


def _show_loss_curves(shown: TrainingHistory, whole: TrainingHistory) -> None:
    """Draw the error curves of the final model or, until that trains, those of a network that is training now."""
    is_provisional = bool(whole.trial_points) and all("best" in point for point in whole.points)
    learnt, to_learn = (
        (whole.trial_points, whole.trial_points) if is_provisional else (shown.points, whole.points)
    )
    whose = "" if not is_provisional else " of one candidate" if whole.swarms else " of the first networks"
    names, step = set().union(*to_learn), "Iteration" if whole.searches_weights else "Step"
    charts = {"Error": training.LOSS_TITLES, "RBM reconstruction error": training.RBM_TITLES}
    for column, (title, curves) in zip(st.columns(2, gap="medium"), charts.items(), strict=True):
        if not names.isdisjoint(curves):
            with column:
                _show_chart(title + whose, training.plot_live_loss(curves, learnt, to_learn, step))
                if "validation_loss" in names and "validation_loss" in curves:
                    st.caption("Validation samples are set aside from training, to tell when to stop.")


def _show_best_settings(shown: TrainingHistory, whole: TrainingHistory) -> None:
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
