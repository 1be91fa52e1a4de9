"""Charts of held-out scores."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from slopewise.display.charts import GREY, colour, figure, label
from slopewise.evaluation.scores import CURVE_STEPS, Ranking
from slopewise.study.protocol_scores import ProtocolScore

_CHANCE = {"color": GREY, "width": 1, "dash": "dot"}
_DASHES = ("dash", "dashdot", "longdash")


def roc(rankings: Mapping[str, Ranking], yardsticks: Mapping[str, Ranking]) -> go.Figure:
    chart = _unit_square("Non-landslides called landslides", "Landslides found")
    return _add_curves(
        chart, *({f"{n} ({r.auc:.3f})": r.roc for n, r in group.items()} for group in (rankings, yardsticks))
    )


def capture(rankings: Mapping[str, Ranking], yardsticks: Mapping[str, Ranking]) -> go.Figure:
    chart = _unit_square("Share of the area, highest scores first", "Landslides captured")
    groups = (
        {f"{n} ({r.capture:.3f})": r.capture_curve for n, r in g.items()} for g in (rankings, yardsticks)
    )
    return _add_curves(chart, *groups)


def kappa_bars(names: Sequence[str], held_out: Sequence[float], fitted: Sequence[float]) -> go.Figure:
    chart, shown = figure("", "Kappa", 420, xaxis_type="category"), list(map(label, names))
    for title, values, fill in (("Held out", held_out, colour(0)), ("Training fit", fitted, "#b8c2cc")):
        chart.add_bar(x=shown, y=values, name=title, marker_color=fill, texttemplate="%{y:.3f}")
    return chart


def _unit_square(x_title: str, y_title: str) -> go.Figure:
    legend = {"x": 0.99, "y": 0.02, "xanchor": "right", "yanchor": "bottom"}
    chart = figure(x_title, y_title, 420, legend=legend)
    chart.update_xaxes(range=[0, 1], tickformat=".0%").update_yaxes(range=[0, 1.01], tickformat=".0%")
    return chart.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line=_CHANCE)


def _add_curves(
    chart: go.Figure, curves: Mapping[str, Sequence[float]], yardsticks: Mapping[str, Sequence[float]]
) -> go.Figure:
    lines = [{"color": colour(index), "width": 2.5} for index in range(len(curves))]
    lines += [{"color": GREY, "width": 1.5, "dash": dash} for dash in _DASHES]
    for (name, curve), line in zip([*curves.items(), *yardsticks.items()], lines, strict=False):
        chart.add_scatter(x=[0, *CURVE_STEPS], y=[0, *curve], name=label(name), mode="lines", line=line)
    return chart


def precision_recall(curves: Mapping[str, pd.DataFrame]) -> go.Figure:
    chart = figure("Recall: landslides found", "Precision", 380, yaxis_range=[0.4, 1.01], showlegend=True)
    for index, (name, curve) in enumerate(curves.items()):
        chart.add_scatter(x=curve["recall"], y=curve["precision"], name=label(name), line_color=colour(index))
    return chart.add_hline(0.5, line=_CHANCE)


def calibration(curves: Mapping[str, pd.DataFrame]) -> go.Figure:
    chart = _unit_square("Score", "Share that are landslides").update_layout(height=380, showlegend=True)
    for index, (name, curve) in enumerate(curves.items()):
        chart.add_scatter(x=curve["score"], y=curve["observed"], name=label(name), line_color=colour(index))
    return chart.update_xaxes(tickformat=".1f")


def confusion(shares: NDArray[np.floating]) -> go.Figure:
    """Each row is of one true class, and adds up to 100%."""
    chart = figure("Called", "", 210, yaxis_autorange="reversed")
    names, style = ["Landslide", "Stable"], {"colorscale": "Blues", "showscale": False, "zmin": 0, "zmax": 1}
    return chart.add_heatmap(
        z=2 * shares, x=names, y=[f"Truly {n.lower()}" for n in names], texttemplate="%{z:.0%}", **style
    )


def protocols(scores: Sequence[ProtocolScore]) -> go.Figure:
    chart = figure(
        "Held-out AUC", "", 90 + 50 * len(scores), xaxis_range=[0.5, 1], yaxis_autorange="reversed"
    )
    aucs, fills = [one.auc for one in scores], [colour(0), *[colour(4)] * (len(scores) - 1)]
    bars = {"orientation": "h", "marker_color": fills, "texttemplate": "%{x:.3f}"}
    return chart.add_bar(x=aucs, y=[one.scored_with for one in scores], **bars)
