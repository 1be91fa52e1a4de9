"""Charts of held-out scores."""

from collections.abc import Mapping, Sequence

import pandas as pd
import plotly.graph_objects as go

from slopewise.evaluation.scores import CURVE_STEPS, Ranking
from slopewise.web.charts import GREY, colour, figure, label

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


def scale_trend(table: pd.DataFrame) -> go.Figure:
    chart = figure("Number of units", "Held-out score", 420, xaxis_type="log")
    errors = {
        "array": table["capture_high"] - table["capture"],
        "arrayminus": table["capture"] - table["capture_low"],
    }
    chart.add_scatter(
        x=table["units"], y=table["capture"], error_y=errors, name="Capture", line_color=colour(0)
    )
    dashed = {"color": GREY, "dash": "dash"}
    chart.add_scatter(x=table["units"], y=table["auc"], name="Per-unit AUC (not comparable)", line=dashed)
    return chart.update_xaxes(tickvals=table["units"], tickformat=",d")


def _unit_square(x_title: str, y_title: str) -> go.Figure:
    legend = {"x": 0.99, "y": 0.02, "xanchor": "right", "yanchor": "bottom"}
    chart = figure(x_title, y_title, 420, legend=legend)
    chart.update_xaxes(range=[0, 1], tickformat=".0%").update_yaxes(range=[0, 1.01], tickformat=".0%")
    return chart.add_shape(
        type="line", x0=0, y0=0, x1=1, y1=1, line={"color": GREY, "width": 1, "dash": "dot"}
    )


def _add_curves(
    chart: go.Figure, curves: Mapping[str, Sequence[float]], yardsticks: Mapping[str, Sequence[float]]
) -> go.Figure:
    lines = [{"color": colour(index), "width": 2.5} for index in range(len(curves))]
    lines += [{"color": GREY, "width": 1.5, "dash": dash} for dash in _DASHES]
    for (name, curve), line in zip([*curves.items(), *yardsticks.items()], lines, strict=False):
        chart.add_scatter(x=[0, *CURVE_STEPS], y=[0, *curve], name=label(name), mode="lines", line=line)
    return chart
