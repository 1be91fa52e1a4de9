"""Plotly figures, in one style."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import plotly.graph_objects as go

from slopewise.geodata.cache import write_file

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F6A00", "#882255")
GREY = "#8a8f98"


def figure(x_title: str, y_title: str, height: int = 360, **layout: Any) -> go.Figure:
    return go.Figure(
        layout={
            "height": height,
            "margin": {"l": 0, "r": 10, "t": 10, "b": 0},
            "xaxis_title": x_title,
            "yaxis_title": y_title,
            "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
            "colorway": COLOURS,
            "uirevision": "kept",
            **layout,
        }
    )


def label(text: str) -> str:
    """A user's text, made to stay text where Plotly would read tags."""
    return escape(text, quote=False)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def write_html(path: Path, charts: Mapping[str, go.Figure]) -> None:
    """The charts under their titles, as one page that needs no network."""
    parts = [
        f"<h2>{escape(title)}</h2>{chart.to_html(full_html=False, include_plotlyjs=index == 0)}"
        for index, (title, chart) in enumerate(charts.items())
    ]
    page = f'<!doctype html><meta charset="utf-8"><body style="font-family: sans-serif">{"".join(parts)}'
    write_file(path, page.encode())
