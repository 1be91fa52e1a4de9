"""Charts of factors, landslides and units."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from slopewise.display.charts import (
    MUTED,
    PALE,
    REFERENCE_LINE,
    escape_label,
    log_axis,
    new_chart,
    series_colour,
)


def plot_landslide_frequency(table: pd.DataFrame) -> go.Figure:
    """Plot each class's shares of the landslides and of the units, and beside them their ratio.

    This is the slope-unit paper's chart, turned on its side so that long class names can be read.
    """
    height = min(max(360, 100 + (44 if "lf_area" in table else 36) * len(table)), 1400)
    chart = new_chart("Share (%)", "", height, xaxis_domain=[0, 0.62])
    chart.layout.xaxis2 = chart.layout.xaxis.to_plotly_json()
    shares = {"lpp": ("Landslides (LPP)", series_colour(1)), "sup": ("Units (SUP)", MUTED)}
    ratios = {"lf": ("Frequency ratio (LF)", series_colour(0))}
    if "lf_area" in table:
        shares["ground_share"] = "Area", series_colour(0)
        ratios = {
            "lf": ("Frequency ratio by units", MUTED),
            "lf_area": ("Frequency ratio by area", series_colour(0)),
        }
    room = [0, 1.6 * max(table[list(ratios)].max(axis=None), 1)]  # for the numbers beside the bars
    chart.layout.xaxis2.update(
        title_text="Frequency ratio (LF)", domain=[0.68, 1], anchor="y", range=room, tickvals=[0, 1]
    )
    places = list(range(len(table)))
    bars = {
        "y": places,
        "orientation": "h",
        "hovertext": list(map(escape_label, table["class"])),
        "hoverinfo": "x+text",
    }
    for column, (name, fill) in shares.items():
        chart.add_bar(x=table[column], name=name, marker_color=fill, **bars)
    for column, (name, fill) in ratios.items():
        lf = table[column].where(table["units"] > 0)
        chart.add_bar(x=lf, name=name, xaxis="x2", marker_color=fill, showlegend=False, **bars)
        chart.data[-1].update(
            texttemplate="%{x:.2f}", textposition="outside", constraintext="none", cliponaxis=False
        )
    chart.add_shape(type="line", xref="x2", yref="paper", x0=1, x1=1, y0=0, y1=1, line=REFERENCE_LINE)
    lines = (textwrap.wrap(name, 20, max_lines=2, placeholder="…") for name in table["class"])
    names = ["<br>".join(map(escape_label, own)) for own in lines]
    return chart.update_yaxes(tickvals=places, ticktext=names, autorange="reversed", showgrid=False)


def plot_correlation_matrix(matrix: pd.DataFrame, titles: Sequence[str]) -> go.Figure:
    """Plot the correlations between factors as a heatmap, with figures in the cells for up to 20 factors."""
    names = list(map(escape_label, titles))
    chart = new_chart(
        "", "", max(360, 200 + 28 * len(names)), yaxis_autorange="reversed", xaxis_type="category"
    )
    numbers = ("%{z:.2f}" if len(names) <= 8 else "%{z:.1f}") if len(names) <= 20 else None
    return chart.update_yaxes(type="category").add_heatmap(
        z=matrix,
        x=names,
        y=names,
        zmin=-1,
        zmax=1,
        colorscale=[series_colour(0), PALE, series_colour(1)],
        texttemplate=numbers,
    )


def plot_period_counts(counts: pd.DataFrame) -> go.Figure:
    """Plot the number of landslides in each period."""
    chart = new_chart("", "Landslides", 240, xaxis_type="category")
    return chart.add_bar(
        x=counts["period"], y=counts["landslides"], marker_color=series_colour(0), texttemplate="%{y}"
    )


def plot_unit_sizes(area_m2: NDArray[np.float64]) -> go.Figure:
    """Plot a histogram of unit areas on a logarithmic axis.

    The areas are binned here, so that 70,000 units are not sent to the browser.
    """
    counts, edges = np.histogram(np.log10(area_m2 / 1e4), 30)
    chart = new_chart("Unit area (hectares)", "Units", 240)
    fill = {"fill": "tozeroy", "line": {"shape": "hv", "color": series_colour(0)}, "mode": "lines"}
    # Plotly would write 20 and 50 as small digits 2 and 5.
    steps = (1, 2, 5) if edges[-1] - edges[0] < 3 else (1,)
    ticks = [step * 10.0**power for power in range(-4, 8) for step in steps]
    chart.update_xaxes(log_axis(ticks))
    return chart.add_scatter(x=10**edges, y=[*counts, 0], **fill)
