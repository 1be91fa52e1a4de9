"""The colours, layout and export of Plotly figures, shared by all charts."""

from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from slopewise.storage.atomic import write_bytes_atomic

# After Okabe and Ito, for colour-blind readers. Each has a contrast of 3:1 or more on white and on the dark theme.
COLOURS = ("#2B8CD6", "#D55E00", "#009E73", "#C76B9F", "#B8860B", "#8A72E0", "#3A9CA6", "#A8695A")
GREY = "#8a8f98"
# For bars that stand behind the main ones. It is see-through, so it neither glares on dark nor fades on white.
MUTED = "rgba(138, 143, 152, 0.5)"
PALE = "#cdd2d8"  # the colour of zero in a heatmap
# A line that marks the level of guessing, or of no effect.
REFERENCE_LINE = {"color": GREY, "width": 1, "dash": "dot"}

_PAPER_WIDTH = 680  # 180 mm, a journal's full text width
_FONT = {"size": 14}  # Streamlit's own 12 px cannot be read from the back of a room


def new_chart(x_title: str, y_title: str, height: int = 360, **layout: Any) -> go.Figure:
    """Return an empty figure in the shared style. `layout` overrides its Plotly layout."""

    def axis(title: str) -> dict[str, Any]:
        return {
            "title": {"text": title, "font": _FONT, "standoff": 10},
            "tickfont": _FONT,
            "automargin": True,
        }

    style = {
        "height": height,
        "margin": {"l": 0, "r": 24, "t": 10, "b": 0},
        "font": _FONT,
        "xaxis": axis(x_title),
        "yaxis": axis(y_title),
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "font": _FONT},
        "colorway": COLOURS,
        "uirevision": "kept",
    }
    return go.Figure(layout=style).update_layout(layout)


def log_axis(ticks: Iterable[float]) -> dict[str, Any]:
    """Return the settings of a logarithmic axis, with each tick written in full.

    >>> log_axis([0.0001, 0.1, 2.5, 2e6])["ticktext"]
    ['0.0001', '0.1', '2.5', '2,000,000']
    """
    values = sorted(set(map(float, ticks)))
    texts = [f"{value:,.12g}" for value in values]
    return {"type": "log", "tickvals": values, "ticktext": texts, "hoverformat": ",.12~g"}


def escape_label(text: str) -> str:
    """Escape a user's text, so that Plotly does not read it as tags."""
    return escape(text, quote=False)


def series_colour(index: int) -> str:
    """Return the colour of the series at `index`.

    The charts of one page list their runs in one order, so that each run keeps its colour.
    """
    return COLOURS[index % len(COLOURS)]


def sequential_colour(index: int, count: int) -> str:
    """Return the colour of one of `count` rising values, from violet through green to red."""
    return str(
        sample_colorscale([series_colour(step) for step in (5, 0, 2, 4, 1)], index / max(count - 1, 1))[0]
    )


def with_publication_style(chart: go.Figure) -> go.Figure:
    """Return a copy of a chart for print: black type on white, whatever the page's theme."""
    return (
        go.Figure(chart)
        .update_shapes(opacity=1)
        .update_layout(
            template="simple_white",
            width=_PAPER_WIDTH,
            height=chart.layout.height + 40,
            margin={"l": 20, "r": 30, "t": 20, "b": 20},
            font={"family": "Arial, Helvetica, sans-serif", "color": "black"},
        )
    )


def write_charts_html(path: Path, charts: Mapping[str, go.Figure]) -> None:
    """Write charts under their titles as one HTML page that needs no network and can save each as SVG."""
    parts: list[str] = []
    for title, chart in charts.items():
        config = {"toImageButtonOptions": {"format": "svg", "filename": f"{path.stem} {title}"}}
        drawn = with_publication_style(chart).to_html(
            config | {"displaylogo": False}, full_html=False, include_plotlyjs=not parts
        )
        parts.append(f"<h2>{escape(title)}</h2>{drawn}")
    page = f'<!doctype html><meta charset="utf-8"><body style="font-family: sans-serif">{"".join(parts)}'
    write_bytes_atomic(path, page.encode())
