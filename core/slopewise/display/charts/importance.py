"""Charts of what a model relies on."""

from collections.abc import Sequence

import plotly.graph_objects as go

from slopewise.display.charts import GREY, colour, figure, label
from slopewise.display.text import factor_title
from slopewise.evaluation.importance import Importance, Response


def importances(found: Sequence[Importance]) -> go.Figure:
    """Whiskers span the folds."""
    chart = figure(
        "Loss of held-out capture when shuffled", "", 90 + 24 * len(found), yaxis_autorange="reversed"
    )
    whiskers = {
        "array": [one.high - one.loss for one in found],
        "arrayminus": [one.loss - one.low for one in found],
    }
    return chart.add_bar(
        x=[one.loss for one in found],
        y=[label(factor_title(one.factor)) for one in found],
        error_x=whiskers | {"color": GREY, "thickness": 1, "width": 2},
        orientation="h",
        marker_color=colour(0),
    )


def response(curve: Response) -> go.Figure:
    title = label(factor_title(curve.factor))
    if all(isinstance(level, str) for level in curve.levels):
        chart, names = (
            figure(title, "Mean score", 260, yaxis_range=[0, 1]),
            [label(str(n)) for n in curve.levels],
        )
        chart.update_xaxes(
            tickvals=list(range(len(names))), ticktext=[label(str(n)[:12]) for n in curve.levels]
        )
        return chart.add_bar(y=curve.scores, hovertext=names, marker_color=colour(0))
    chart = figure(
        f"{title} ({label(curve.unit)})" if curve.unit else title, "Mean score", 260, yaxis_range=[0, 1]
    )
    return chart.add_scatter(x=curve.levels, y=curve.scores, mode="lines+markers", line_color=colour(0))
