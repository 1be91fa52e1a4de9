"""Charts of factors, landslides and units."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from slopewise.display.charts import GREY, colour, figure, label


def frequency(table: pd.DataFrame) -> go.Figure:
    """The slope-unit paper's chart: shares as bars, and their ratio on an axis of its own."""
    ratio_axis = {"title": "LF", "overlaying": "y", "side": "right", "rangemode": "tozero", "showgrid": False}
    chart = figure("", "Share (%)", 400, yaxis2=ratio_axis | {"tickmode": "auto"})
    places, names = list(range(len(table))), list(map(label, table["class"]))
    for column, name, fill in (("lpp", "Landslides (LPP)", colour(1)), ("sup", "Units (SUP)", "#b8c2cc")):
        chart.add_bar(x=places, y=table[column], name=name, marker_color=fill, hovertext=names)
    lf = table["lf"].where(table["units"] > 0)
    chart.add_scatter(
        x=places, y=lf, name="Frequency (LF)", yaxis="y2", mode="lines+markers", line_color=colour(0)
    )
    chart.add_hline(1, yref="y2", line={"color": GREY, "width": 1, "dash": "dot"})
    short = [label(name if len(name) <= 20 else name[:19] + "…") for name in table["class"]]
    return chart.update_xaxes(tickvals=places, ticktext=short)


def correlations(matrix: pd.DataFrame, titles: Sequence[str]) -> go.Figure:
    names = list(map(label, titles))
    chart = figure("", "", max(360, 160 + 26 * len(names)), yaxis_autorange="reversed")
    numbers = "%{z:.1f}" if len(names) <= 20 else None
    return chart.add_heatmap(
        z=matrix, x=names, y=names, zmin=-1, zmax=1, colorscale="RdBu_r", texttemplate=numbers
    )


def periods(counts: pd.DataFrame) -> go.Figure:
    chart = figure("", "Landslides", 240, xaxis_type="category")
    return chart.add_bar(
        x=counts["period"], y=counts["landslides"], marker_color=colour(0), texttemplate="%{y}"
    )


def unit_sizes(area_m2: NDArray[np.float64]) -> go.Figure:
    """Binned here, so that 70,000 units are not sent to the browser."""
    counts, edges = np.histogram(np.log10(area_m2 / 1e4), 30)
    chart = figure("Unit area (hectares)", "Units", 240, xaxis_type="log")
    fill = {"fill": "tozeroy", "line": {"shape": "hv", "color": colour(0)}, "mode": "lines"}
    return chart.add_scatter(x=10**edges, y=[*counts, 0], **fill).update_xaxes(dtick="D2")
