"""Charts of held-out scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from slopewise.display.charts import GREY, MUTED, PALE, REFERENCE_LINE, escape_label, new_chart, series_colour
from slopewise.evaluation.scores import CURVE_STEPS, RankingScores
from slopewise.study.runs.history import CurvePoint
from slopewise.study.runs.protocol_scores import ProtocolScore

_DASHES = ("dash", "dashdot", "longdash")
_HEIGHT = 380


def plot_roc(rankings: Mapping[str, RankingScores], baselines: Mapping[str, RankingScores]) -> go.Figure:
    """Plot the ROC curves of runs and baselines, with each one's AUC in the legend."""
    return plot_roc_curves(
        *({f"{n} ({r.auc:.3f})": r.roc for n, r in g.items()} for g in (rankings, baselines))
    )


def plot_roc_curves(
    curves: Mapping[str, Sequence[float]], baselines: Mapping[str, Sequence[float]]
) -> go.Figure:
    """Plot ROC curves that are given as true positive rates at `CURVE_STEPS`. Baselines are grey and dashed."""
    return _add_curves(
        _unit_square("False positive rate (false alarms)", "True positive rate (landslides found)"),
        curves,
        baselines,
    )


def plot_capture_curves(
    rankings: Mapping[str, RankingScores],
    baselines: Mapping[str, RankingScores],
    ground: str = "area",
    *,
    show_areas: bool = True,
) -> go.Figure:
    """Plot the share of landslides captured against the share of `ground`, highest scores first.

    With `show_areas`, the legend gives the area under each curve.
    """
    chart = _unit_square(f"Share of the {ground}, highest scores first", "Landslides captured")
    groups = (
        {f"{n} ({r.capture:.3f})" if show_areas else n: r.capture_curve for n, r in g.items()}
        for g in (rankings, baselines)
    )
    return _add_curves(chart, *groups)


def plot_kappa(names: Sequence[str], held_out: Sequence[float], fitted: Sequence[float]) -> go.Figure:
    """Plot each run's held-out Kappa in the run's colour, and its training Kappa in grey."""
    chart = new_chart("Kappa", "", max(220, 80 + 56 * len(names)), showlegend=False)
    bars = {
        "y": list(map(escape_label, names)),
        "orientation": "h",
        "textposition": "outside",
        "constraintext": "none",
        "cliponaxis": False,
    }
    fills = list(map(series_colour, range(len(names))))
    for title, values, fill in (("Held out", held_out, fills), ("Training fit", fitted, MUTED)):
        chart.add_bar(x=values, name=title, marker_color=fill, texttemplate=f"{title} %{{x:.3f}}", **bars)
    chart.update_xaxes(range=[min(0, *held_out), 1.7 * max(0.1, *held_out, *fitted)], showticklabels=False)
    return chart.update_yaxes(type="category", autorange="reversed")


def _unit_square(x_title: str, y_title: str) -> go.Figure:
    """Return an empty chart whose axes run from 0 to 100%, with its diagonal dotted."""
    legend = {"x": 0.99, "y": 0.02, "xanchor": "right", "yanchor": "bottom", "orientation": "v"}
    chart = new_chart(
        x_title, y_title, _HEIGHT, legend=legend | {"bgcolor": "rgba(0, 0, 0, 0)"}, showlegend=True
    )
    chart.update_xaxes(range=[0, 1], tickformat=".0%").update_yaxes(range=[0, 1.01], tickformat=".0%")
    return chart.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line=REFERENCE_LINE)


def _add_curves(
    chart: go.Figure, curves: Mapping[str, Sequence[float]], baselines: Mapping[str, Sequence[float]]
) -> go.Figure:
    lines = [{"color": series_colour(index), "width": 2.5} for index in range(len(curves))]
    lines += [{"color": GREY, "width": 1.5, "dash": dash} for dash in _DASHES]
    for (name, curve), line in zip([*curves.items(), *baselines.items()], lines, strict=False):
        chart.add_scatter(
            x=[0, *CURVE_STEPS], y=[0, *curve], name=escape_label(name), mode="lines", line=line
        )
    return chart


def _add_lines(
    chart: go.Figure, tables: Mapping[str, pd.DataFrame], x: str, y: str, **style: Any
) -> go.Figure:
    for index, (name, table) in enumerate(tables.items()):
        chart.add_scatter(
            x=table[x], y=table[y], name=escape_label(name), line_color=series_colour(index), **style
        )
    return chart.update_layout(showlegend=True)


def plot_precision_recall(curves: Mapping[str, pd.DataFrame]) -> go.Figure:
    """Plot each run's precision against its recall. Guessing has a precision of 0.5."""
    chart = new_chart("Recall: landslides found", "Precision", _HEIGHT, yaxis_range=[0.4, 1.01])
    return _add_lines(chart, curves, "recall", "precision").add_hline(0.5, line=REFERENCE_LINE)


def plot_error_histogram(counts: Mapping[str, pd.DataFrame]) -> go.Figure:
    """Plot each run's distribution of errors, the target minus the score."""
    chart = new_chart("Error: target minus output", "Share of the samples", _HEIGHT, yaxis_tickformat=".0%")
    return _add_lines(chart, counts, "error", "share", mode="lines", line_shape="hvh")


def plot_outputs_by_target(outputs: Mapping[str, pd.DataFrame]) -> go.Figure:
    """Plot each run's sorted scores against the target, for non-landslides and then for landslides."""
    chart = new_chart("Non-landslides, then landslides, by output", "Output", _HEIGHT, xaxis_tickformat=".0%")
    targets = next(iter(outputs.values()))
    _add_lines(chart, outputs, "place", "output")
    return chart.add_scatter(
        x=targets["place"], y=targets["target"], name="Target", line={"color": GREY, "dash": "dash"}
    )


def plot_calibration(curves: Mapping[str, pd.DataFrame]) -> go.Figure:
    """Plot the observed share of landslides against each run's score."""
    chart = _unit_square("Score", "Share that are landslides").update_xaxes(tickformat=".1f")
    return _add_lines(chart, curves, "score", "observed")


def plot_learning_curves(
    points: Sequence[CurvePoint], titles: Mapping[str, str], x_title: str, y_title: str, run_colour: str
) -> go.Figure:
    """Plot a run's learning curves: a line for each of the two measures in `titles` that the points have."""
    chart = new_chart(x_title, y_title, showlegend=True)
    for (name, title), dash in zip(titles.items(), ("solid", "dash"), strict=True):
        if own := [(point["step"], point[name]) for point in points if name in point]:
            steps, values = zip(*own, strict=True)
            chart.add_scatter(
                x=steps, y=values, name=title, mode="lines", line={"color": run_colour, "dash": dash}
            )
            chart.update_xaxes(dtick=1 if max(steps) < 10 else None)
    return chart


def plot_confusion_matrix(shares: NDArray[np.floating]) -> go.Figure:
    """Plot a class-balanced confusion matrix. Each row is one true class, and adds up to 100%."""
    chart = new_chart("Predicted as", "", 210, yaxis_autorange="reversed")
    names, style = (
        ["Landslide", "Stable"],
        {"colorscale": [PALE, series_colour(0)], "showscale": False, "zmin": 0, "zmax": 1},
    )
    return chart.add_heatmap(
        z=2 * shares, x=names, y=[f"Truly {n.lower()}" for n in names], texttemplate="%{z:.0%}", **style
    )


def plot_protocol_scores(scores: Sequence[ProtocolScore]) -> go.Figure:
    """Plot the study's own held-out AUC, and under it the AUCs that a paper's protocol gives."""
    chart = new_chart(
        "Held-out AUC", "", 90 + 50 * len(scores), xaxis_range=[0.5, 1], yaxis_autorange="reversed"
    )
    aucs, fills = [one.auc for one in scores], [series_colour(0), *[series_colour(4)] * (len(scores) - 1)]
    bars = {"orientation": "h", "marker_color": fills, "texttemplate": "%{x:.3f}"}
    return chart.add_bar(x=aucs, y=[escape_label(one.scored_with) for one in scores], **bars)
