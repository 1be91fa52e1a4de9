"""Charts of what a model relies on."""

from collections.abc import Sequence

import plotly.graph_objects as go

from slopewise.display.charts import GREY, escape_label, new_chart, series_colour
from slopewise.display.names import factor_title
from slopewise.evaluation.importance import FactorImportance, ResponseCurve


def plot_importance(found: Sequence[FactorImportance]) -> go.Figure:
    """Whiskers span the folds."""
    chart = new_chart(
        "Loss of held-out capture when shuffled", "", 90 + 24 * len(found), yaxis_autorange="reversed"
    )
    whiskers = {
        "array": [one.high - one.loss for one in found],
        "arrayminus": [one.loss - one.low for one in found],
    }
    return chart.add_bar(
        x=[one.loss for one in found],
        y=[escape_label(factor_title(one.factor)) for one in found],
        error_x=whiskers | {"color": GREY, "thickness": 1, "width": 2},
        orientation="h",
        marker_color=series_colour(0),
    )


def plot_response_curve(curve: ResponseCurve) -> go.Figure:
    title = escape_label(factor_title(curve.factor))
    if all(isinstance(level, str) for level in curve.levels):
        chart, names = (
            new_chart(title, "Mean score", 260, yaxis_range=[0, 1]),
            [escape_label(str(n)) for n in curve.levels],
        )
        chart.update_xaxes(
            tickvals=list(range(len(names))), ticktext=[escape_label(str(n)[:12]) for n in curve.levels]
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
