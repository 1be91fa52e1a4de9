"""Curves of a model's training."""

from collections.abc import Mapping, Sequence

import pandas as pd
import plotly.graph_objects as go

from slopewise.web.charts import colour, figure, label


def convergence(history: pd.DataFrame) -> go.Figure:
    """A swarm's best and mean fitness, in a band of one standard deviation."""
    chart, step = figure("Iteration", "Fitness (lower is better)", 320), history["step"]
    edge = {"mode": "lines", "line_width": 0, "hoverinfo": "skip"}
    low = (history["mean"] - history["spread"]).clip(lower=history["best"])
    chart.add_scatter(x=step, y=history["mean"] + history["spread"], showlegend=False, **edge)
    chart.add_scatter(x=step, y=low, fill="tonexty", fillcolor="rgba(86,180,233,0.25)", name="Spread", **edge)
    chart.add_scatter(x=step, y=history["mean"], name="Mean", mode="lines", line_color=colour(5))
    chart.add_scatter(x=step, y=history["best"], name="Best", mode="lines", line_color=colour(0))
    return chart


def loss(history: pd.DataFrame) -> go.Figure:
    chart = figure(
        "Iteration" if "best" in history else "Step", "Loss (lower is better)", 320, showlegend=True
    )
    for index, (column, name) in enumerate(
        {"train_loss": "Training", "validation_loss": "Validation"}.items()
    ):
        if column in history:
            chart.add_scatter(
                x=history["step"], y=history[column], name=name, mode="lines", line_color=colour(index)
            )
    return chart


def factor_weights(weights: Mapping[str, float]) -> go.Figure:
    names: Sequence[str] = sorted(weights, key=weights.__getitem__)
    chart = figure("Share of the network's weights", "", 80 + 22 * len(names), xaxis_tickformat=".0%")
    return chart.add_bar(
        x=[weights[n] for n in names], y=list(map(label, names)), orientation="h", marker_color=colour(0)
    )
