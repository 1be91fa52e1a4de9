"""Charts of held-out scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from slopewise.display.charts import BASELINE, GREY, MUTED, PALE, colour, figure, label
from slopewise.evaluation.scores import CURVE_STEPS, Ranking
from slopewise.study.history import Point
from slopewise.study.protocol_scores import ProtocolScore

_DASHES = ("dash", "dashdot", "longdash")
_HEIGHT = 380


def roc(rankings: Mapping[str, Ranking], yardsticks: Mapping[str, Ranking]) -> go.Figure:
    """The legend gives each curve's AUC."""
    return roc_curves(*({f"{n} ({r.auc:.3f})": r.roc for n, r in g.items()} for g in (rankings, yardsticks)))


def roc_curves(curves: Mapping[str, Sequence[float]], yardsticks: Mapping[str, Sequence[float]]) -> go.Figure:
    return _add_curves(
        _unit_square("Non-landslides called landslides", "Landslides found"), curves, yardsticks
    )


def capture(
    rankings: Mapping[str, Ranking],
    yardsticks: Mapping[str, Ranking],
    ground: str = "area",
    *,
    areas: bool = True,
) -> go.Figure:
    """With `areas`, the legend gives the area under each curve."""
    chart = _unit_square(f"Share of the {ground}, highest scores first", "Landslides captured")
    groups = (
        {f"{n} ({r.capture:.3f})" if areas else n: r.capture_curve for n, r in g.items()}
        for g in (rankings, yardsticks)
    )
    return _add_curves(chart, *groups)


def kappa_bars(names: Sequence[str], held_out: Sequence[float], fitted: Sequence[float]) -> go.Figure:
    """The held-out bars have their runs' colours."""
    chart = figure("Kappa", "", max(220, 80 + 56 * len(names)), showlegend=False)
    bars = {
        "y": list(map(label, names)),
        "orientation": "h",
        "textposition": "outside",
        "constraintext": "none",
        "cliponaxis": False,
    }
    fills = list(map(colour, range(len(names))))
    for title, values, fill in (("Held out", held_out, fills), ("Training fit", fitted, MUTED)):
        chart.add_bar(x=values, name=title, marker_color=fill, texttemplate=f"{title} %{{x:.3f}}", **bars)
    chart.update_xaxes(range=[min(0, *held_out), 1.7 * max(0.1, *held_out, *fitted)], showticklabels=False)
    return chart.update_yaxes(type="category", autorange="reversed")


def _unit_square(x_title: str, y_title: str) -> go.Figure:
    legend = {"x": 0.99, "y": 0.02, "xanchor": "right", "yanchor": "bottom", "orientation": "v"}
    chart = figure(
        x_title, y_title, _HEIGHT, legend=legend | {"bgcolor": "rgba(0, 0, 0, 0)"}, showlegend=True
    )
    chart.update_xaxes(range=[0, 1], tickformat=".0%").update_yaxes(range=[0, 1.01], tickformat=".0%")
    return chart.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line=BASELINE)


def _add_curves(
    chart: go.Figure, curves: Mapping[str, Sequence[float]], yardsticks: Mapping[str, Sequence[float]]
) -> go.Figure:
    lines = [{"color": colour(index), "width": 2.5} for index in range(len(curves))]
    lines += [{"color": GREY, "width": 1.5, "dash": dash} for dash in _DASHES]
    for (name, curve), line in zip([*curves.items(), *yardsticks.items()], lines, strict=False):
        chart.add_scatter(x=[0, *CURVE_STEPS], y=[0, *curve], name=label(name), mode="lines", line=line)
    return chart


def _add_lines(
    chart: go.Figure, tables: Mapping[str, pd.DataFrame], x: str, y: str, **style: Any
) -> go.Figure:
    for index, (name, table) in enumerate(tables.items()):
        chart.add_scatter(x=table[x], y=table[y], name=label(name), line_color=colour(index), **style)
    return chart.update_layout(showlegend=True)


def precision_recall(curves: Mapping[str, pd.DataFrame]) -> go.Figure:
    chart = figure("Recall: landslides found", "Precision", _HEIGHT, yaxis_range=[0.4, 1.01])
    return _add_lines(chart, curves, "recall", "precision").add_hline(0.5, line=BASELINE)


def error_histogram(counts: Mapping[str, pd.DataFrame]) -> go.Figure:
    chart = figure("Error: target minus output", "Share of the samples", _HEIGHT, yaxis_tickformat=".0%")
    return _add_lines(chart, counts, "error", "share", mode="lines", line_shape="hvh")


def outputs_by_target(outputs: Mapping[str, pd.DataFrame]) -> go.Figure:
    chart = figure("Non-landslides, then landslides, by output", "Output", _HEIGHT, xaxis_tickformat=".0%")
    targets = next(iter(outputs.values()))
    _add_lines(chart, outputs, "place", "output")
    return chart.add_scatter(
        x=targets["place"], y=targets["target"], name="Target", line={"color": GREY, "dash": "dash"}
    )


def calibration(curves: Mapping[str, pd.DataFrame]) -> go.Figure:
    chart = _unit_square("Score", "Share that are landslides").update_xaxes(tickformat=".1f")
    return _add_lines(chart, curves, "score", "observed")


def learning(
    points: Sequence[Point], titles: Mapping[str, str], x_title: str, y_title: str, run_colour: str
) -> go.Figure:
    """A line for each of the two `titles` that the points have."""
    chart = figure(x_title, y_title, showlegend=True)
    for (name, title), dash in zip(titles.items(), ("solid", "dash"), strict=True):
        if own := [(point["step"], point[name]) for point in points if name in point]:
            steps, values = zip(*own, strict=True)
            chart.add_scatter(
                x=steps, y=values, name=title, mode="lines", line={"color": run_colour, "dash": dash}
            )
            chart.update_xaxes(dtick=1 if max(steps) < 10 else None)
    return chart


def confusion(shares: NDArray[np.floating]) -> go.Figure:
    """Each row is of one true class, and adds up to 100%."""
    chart = figure("Called", "", 210, yaxis_autorange="reversed")
    names, style = (
        ["Landslide", "Stable"],
        {"colorscale": [PALE, colour(0)], "showscale": False, "zmin": 0, "zmax": 1},
    )
    return chart.add_heatmap(
        z=2 * shares, x=names, y=[f"Truly {n.lower()}" for n in names], texttemplate="%{z:.0%}", **style
    )


def protocols(scores: Sequence[ProtocolScore]) -> go.Figure:
    chart = figure(
        "Held-out AUC", "", 90 + 50 * len(scores), xaxis_range=[0.5, 1], yaxis_autorange="reversed"
    )
    aucs, fills = [one.auc for one in scores], [colour(0), *[colour(4)] * (len(scores) - 1)]
    bars = {"orientation": "h", "marker_color": fills, "texttemplate": "%{x:.3f}"}
    return chart.add_bar(x=aucs, y=[label(one.scored_with) for one in scores], **bars)
