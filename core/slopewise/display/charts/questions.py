"""The small map or chart that goes with a question."""

import textwrap

import numpy as np
import plotly.graph_objects as go

from slopewise.display.charts import escape_label, new_chart, series_colour
from slopewise.questions import QuestionChart, QuestionMap

_HEIGHT = 280
_GREYS = ["#3a3a3a", "#f2f2f2"]


def plot_question(shown: QuestionMap | QuestionChart) -> go.Figure:
    """Plot the evidence for a question: a small map of points or extents, or bars of shares by class."""
    return _plot_map(shown) if isinstance(shown, QuestionMap) else _plot_shares(shown)


def _plot_map(shown: QuestionMap) -> go.Figure:
    chart = new_chart("", "", _HEIGHT, showlegend=True, dragmode=False)
    chart.update_xaxes(visible=bool(shown.boxes)).update_yaxes(visible=bool(shown.boxes), scaleanchor="x")
    if shown.image is not None and shown.bounds and np.isfinite(shown.image).any():
        (west, south, east, north), (height, width) = shown.bounds, shown.image.shape
        across, down = (east - west) / width, (south - north) / height
        low, high = np.nanquantile(shown.image, [0.002, 0.998])
        chart.add_heatmap(
            z=shown.image,
            x0=west + across / 2,
            dx=across,
            y0=north + down / 2,
            dy=down,
            zmin=low,
            zmax=high,
            colorscale=_GREYS,
            showscale=not shown.classes,
            colorbar={"thickness": 10},
            hoverinfo="skip",
        )
    for index, (name, xy) in enumerate(shown.points.items()):
        # Rings leave the cell under a point to be seen.
        ring = {"symbol": "circle-open", "size": 10 if len(xy) < 100 else 5, "line_width": 1.5}
        marker = ring | {"color": series_colour(1 - index)}
        chart.add_scatter(
            x=xy[:, 0], y=xy[:, 1], name=escape_label(name), mode="markers", marker=marker, hoverinfo="skip"
        )
    for index, (name, (west, south, east, north)) in enumerate(shown.boxes.items()):
        # The corners are marked, since a box that lies far from the others is drawn as a speck.
        chart.add_scatter(
            x=[west, east, east, west, west],
            y=[south, south, north, north, south],
            name=escape_label(name),
            mode="lines+markers",
            marker={"symbol": "square-open", "size": 16 - 5 * index},
            line_color=series_colour(index),
        )
    return chart


def _plot_shares(shown: QuestionChart) -> go.Figure:
    chart = new_chart("", "Share", _HEIGHT, yaxis_tickformat=".0%", dragmode=False)
    places = list(range(len(shown.classes)))
    for index, (name, shares) in enumerate(shown.shares.items()):
        chart.add_bar(
            x=places,
            y=list(shares),
            name=escape_label(name),
            marker_color=series_colour(1 - index),
            hoverinfo="y",
        )
    names = [escape_label(textwrap.shorten(name, 20, placeholder="…")) for name in shown.classes]
    return chart.update_xaxes(tickvals=places, ticktext=names)
