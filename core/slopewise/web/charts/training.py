"""Curves of a model's training."""

from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from slopewise.display.charts import GREY, colour, figure, label
from slopewise.display.text import words
from slopewise.progress import SwarmView
from slopewise.study.history import Point

LOSSES = {"train_loss": "Training", "validation_loss": "Validation"}
MACHINES = {"reconstruction_1": "RBM 1", "reconstruction_2": "RBM 2"}

_HEIGHT = 240
_MOST_POINTS = 400
_MOST_MARKED = 25


def convergence(shown: Sequence[Point], whole: Sequence[Point]) -> go.Figure:
    """A swarm's best and mean fitness, in a band of one standard deviation."""
    chart = _curves("Iteration", "Fitness (lower is better)", {"best": "Best", "mean": "Mean"}, shown, whole)
    for points, visible in ((whole, False), (shown, True))[len(shown) == len(whole) :]:
        points = _having(points, "spread")
        low = [max(point["best"], point["mean"] - point["spread"]) for point in points]
        high = [point["mean"] + point["spread"] for point in points]
        steps = [point["step"] for point in points]
        chart.add_scatter(
            x=steps + steps[::-1],
            y=high + low[::-1],
            name="Spread",
            mode="none",
            fill="toself",
            fillcolor=f"rgba(213,94,0,{0.12 * visible})",
            hoverinfo="skip",
            showlegend=visible,
        )
    return chart


def loss(shown: Sequence[Point], whole: Sequence[Point]) -> go.Figure:
    is_swarm = any("best" in point and "train_loss" in point for point in whole)
    return _curves("Iteration" if is_swarm else "Step", "Mean squared error", LOSSES, shown, whole)


def reconstruction(shown: Sequence[Point], whole: Sequence[Point]) -> go.Figure:
    return _curves("Step", "Mean squared error", MACHINES, shown, whole)


def swarm(shown: Sequence[SwarmView], whole: Sequence[SwarmView], across: str, up: str) -> go.Figure:
    """The last view's candidates by fitness, with where they were before. The axes hold every view."""
    now, height = shown[-1], 2 * _HEIGHT - 30
    chart = figure(setting_title(across), setting_title(up), height, showlegend=True, uirevision=across + up)
    for axis, name in (("xaxis", across), ("yaxis", up)):
        chart.layout[axis].update(zeroline=False, type="log" if name in now.logarithmic else "-")
        if name in now.logarithmic:
            chart.layout[axis].update(dtick="D2", tickformat="~g")
    ends = [_ends([value for view in whole for value in view.positions[name]]) for name in (across, up)]
    chart.add_scatter(x=ends[0], y=ends[1], mode="markers", opacity=0, hoverinfo="skip", showlegend=False)
    for view, name in zip(shown[-2:][::-1], ("Candidates", "One step before"), strict=False):
        # While candidates are still in training, those before them carry the colours.
        is_coloured = view is now or not any(now.fitness)
        scored = sorted(value for value in view.fitness if value is not None and is_coloured)
        marker: dict[str, Any] = {"size": 12 if len(now.fitness) <= 30 else 8, "color": GREY}
        if scored:
            colours = [scored[-1] if value is None else value for value in view.fitness]
            marker |= {
                "color": colours,
                "colorscale": "Viridis",
                "cmin": scored[0],
                "cmax": scored[len(scored) * 9 // 10],
            }
        chart.add_scatter(
            x=view.positions[across],
            y=view.positions[up],
            name=f"{name} (darker is fitter)" if scored else f"{name} in training" if view is now else name,
            mode="markers",
            marker=marker | ({} if scored else {"symbol": "circle-open"}),
            text=["" if value is None else f"Fitness {value:.4f}" for value in view.fitness],
            hoverinfo="x+y+text",
        )
    star = {"symbol": "star-open", "size": 22, "color": colour(1), "line_width": 2}
    best = [[now.best[name]] if now.best else [] for name in (across, up)]
    return chart.add_scatter(x=best[0], y=best[1], name="Best so far", mode="markers", marker=star)


def setting_title(name: str) -> str:
    """
    >>> setting_title("rbm_learning_rate")
    'RBM learning rate'
    """
    return words(name).replace("Rbm", "RBM")


def _ends(values: Sequence[Any]) -> list[Any]:
    return [min(values), max(values)]


def _having(points: Sequence[Point], name: str) -> list[Point]:
    """The points of one curve, thinned to as many as can be seen."""
    own = [point for point in points if name in point]
    return own[:: len(own) // _MOST_POINTS + 1][:-1] + own[-1:]


def _curves(
    x_title: str, y_title: str, titles: Mapping[str, str], shown: Sequence[Point], whole: Sequence[Point]
) -> go.Figure:
    """A line for each of `titles`. What a replay has not reached is faint, which also holds the axes still."""
    chart = figure(x_title, y_title, _HEIGHT, showlegend=True, xaxis_rangemode="nonnegative")
    if whole and max(point["step"] for point in whole) <= 12:
        chart.layout.xaxis.dtick = 1
    for points, is_faint in ((whole, True), (shown, False))[len(shown) == len(whole) :]:
        for index, (name, title) in enumerate(titles.items()):
            own = _having(points, name)
            chart.add_scatter(
                x=[point["step"] for point in own],
                y=[point[name] for point in own],
                name=title,
                mode="lines+markers" if len(own) <= _MOST_MARKED else "lines",
                line_color=colour(index),
                opacity=0.15 if is_faint else 1,
                showlegend=not is_faint,
            )
    return chart


def factor_weights(weights: Mapping[str, float]) -> go.Figure:
    names: Sequence[str] = sorted(weights, key=weights.__getitem__)
    chart = figure("Share of the network's weights", "", 80 + 22 * len(names), xaxis_tickformat=".0%")
    return chart.add_bar(
        x=[weights[n] for n in names], y=list(map(label, names)), orientation="h", marker_color=colour(0)
    )
