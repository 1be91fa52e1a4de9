"""Charts of what a model relies on."""

from collections.abc import Sequence

import plotly.graph_objects as go

from slopewise.display.charts import GREY, escape_label, new_chart, series_colour
from slopewise.display.names import factor_title
from slopewise.evaluation.importance import FactorImportance, ResponseCurve

_MAX_TICK_LETTERS = 14


def plot_importance(importances: Sequence[FactorImportance]) -> go.Figure:
    """Plot each factor's permutation importance, with whiskers from the lowest fold to the highest."""
    chart = new_chart(
        "Loss of held-out capture when shuffled", "", 90 + 24 * len(importances), yaxis_autorange="reversed"
    )
    whiskers = {
        "array": [one.high - one.loss for one in importances],
        "arrayminus": [one.loss - one.low for one in importances],
    }
    return chart.add_bar(
        x=[one.loss for one in importances],
        y=[escape_label(factor_title(one.factor)) for one in importances],
        error_x=whiskers | {"color": GREY, "thickness": 1, "width": 2},
        orientation="h",
        marker_color=series_colour(0),
    )


def plot_response_curve(curve: ResponseCurve) -> go.Figure:
    """Plot the mean score against a factor's value: bars for classes, and a line for numbers."""
    title = escape_label(factor_title(curve.factor))
    if all(isinstance(level, str) for level in curve.levels):
        chart, names = (
            new_chart(title, "Mean score", 260, yaxis_range=[0, 1]),
            [escape_label(str(n)) for n in curve.levels],
        )
        chart.update_xaxes(
            tickvals=list(range(len(names))),
            ticktext=[escape_label(_shortened(str(n))) for n in curve.levels],
        )
        return chart.add_bar(y=curve.scores, hovertext=names, marker_color=series_colour(0))
    chart = new_chart(
        f"{title} ({escape_label(curve.unit)})" if curve.unit else title,
        "Mean score",
        260,
        yaxis_range=[0, 1],
    )
    return chart.add_scatter(
        x=curve.levels, y=curve.scores, mode="lines+markers", line_color=series_colour(0)
    )


def _shortened(name: str) -> str:
    return name if len(name) <= _MAX_TICK_LETTERS else f"{name[: _MAX_TICK_LETTERS - 1]}…"
