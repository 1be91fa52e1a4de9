"""Charts of a model's training.

Those that move are Vega-Lite: Streamlit builds a Plotly chart anew whenever its data change, which flickers,
but redraws a Vega-Lite one in place as long as its specification stays the same.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd
import plotly.graph_objects as go

from slopewise.display.charts import GREY, colour, figure, label
from slopewise.display.text import words
from slopewise.progress import SwarmView
from slopewise.study.history import Point

LOSSES = {"train_loss": "Training", "validation_loss": "Validation"}
MACHINES = {"reconstruction_1": "RBM 1", "reconstruction_2": "RBM 2"}

_HEIGHT = 290
_MOST_POINTS = 300
_STAR = "M0,-1L.22,-.31L.95,-.31L.36,.12L.59,.81L0,.38L-.59,.81L-.36,.12L-.95,-.31L-.22,-.31Z"
_LEGEND = {"orient": "top", "title": None, "symbolOpacity": 1, "offset": 0, "padding": 0}


class Moving(NamedTuple):
    """Rows that change from moment to moment, and a specification that does not."""

    rows: pd.DataFrame
    spec: dict[str, Any]


def convergence(shown: Sequence[Point], whole: Sequence[Point]) -> Moving:
    """A swarm's best and mean fitness, in a band of one standard deviation."""
    chart = _curves("Iteration", "Fitness (lower is better)", {"best": "Best", "mean": "Mean"}, shown, whole)
    band = {
        "transform": [
            {"filter": "datum.curve == 'Mean'"},
            {"calculate": "max(datum.best, datum.value - datum.spread)", "as": "low"},
            {"calculate": "datum.value + datum.spread", "as": "high"},
        ],
        "mark": "area",
        "encoding": {
            "y": {"field": "low"},
            "y2": {"field": "high"},
            "opacity": {"condition": {"test": "datum.reached", "value": 0.15}, "value": 0},
        },
    }
    chart.spec["layer"].insert(0, band)
    return chart


def loss(shown: Sequence[Point], whole: Sequence[Point], x_title: str) -> Moving:
    return _curves(x_title, "Mean squared error", LOSSES, shown, whole)


def reconstruction(shown: Sequence[Point], whole: Sequence[Point]) -> Moving:
    return _curves("Step", "Mean squared error", MACHINES, shown, whole)


def swarm(shown: Sequence[SwarmView], whole: Sequence[SwarmView], across: str, up: str) -> Moving:
    """The last view's candidates by fitness, with where they were before. The axes hold every view."""
    now, rows = shown[-1], []
    for view in shown[-2:]:
        # While candidates are still in training, those before them carry the colours.
        is_coloured = view is now or not any(now.fitness)
        for x, y, fitness in zip(view.positions[across], view.positions[up], view.fitness, strict=True):
            rows.append((x, y, "scored" if is_coloured and fitness is not None else "open", fitness))
    if now.best:
        rows.append((now.best[across], now.best[up], "best", None))
    for end in (min, max):
        x, y = (end(end(view.positions[name]) for view in whole) for name in (across, up))
        rows.append((x, y, "end", None))
    table = pd.DataFrame(rows, columns=["x", "y", "kind", "fitness"]).astype({"fitness": float})
    table["rank"] = table["fitness"].where(table["kind"] == "scored").rank()

    def axis(field: str, name: str) -> dict[str, Any]:
        scale = {
            "type": "log" if name in now.logarithmic else "linear",
            "zero": False,
            "padding": 16,
            "nice": False,
        }
        number = {"type": "quantitative", "scale": scale, "axis": {"format": "~g", "tickCount": 6}}
        is_named = isinstance(now.positions[name][0], str)
        return {"field": field, "title": setting_title(name)} | ({"type": "nominal"} if is_named else number)

    def marks(kind: str, mark: dict[str, Any], **encoding: Any) -> dict[str, Any]:
        drawn = {
            "type": "point",
            "invalid": None,
            "opacity": 1,
            "size": 130 if len(now.fitness) <= 30 else 50,
        }
        return {
            "transform": [{"filter": f"datum.kind == '{kind}'"}],
            "mark": drawn | mark,
            "encoding": encoding,
        }

    place = {"x": axis("x", across), "y": axis("y", up)}
    score = {"field": "fitness", "type": "quantitative", "title": "Fitness", "format": ".4f"}
    tooltip = [*({"field": one["field"], "title": one["title"]} for one in place.values()), score]
    by_rank = {"field": "rank", "type": "quantitative", "scale": {"scheme": "viridis"}, "legend": None}
    layers = [
        marks("end", {"opacity": 0}),
        marks("open", {"color": GREY, "strokeWidth": 1}),
        marks("scored", {"filled": True, "stroke": GREY, "strokeWidth": 0.7}, color=by_rank, tooltip=tooltip),
        marks("best", {"shape": _STAR, "size": 700, "color": colour(1)}),
    ]
    return Moving(table, {"height": 2 * _HEIGHT - 90, "encoding": place, "layer": layers})


def setting_title(name: str) -> str:
    """
    >>> setting_title("rbm_learning_rate")
    'RBM learning rate'
    """
    return words(name).replace("Rbm", "RBM")


def _curves(
    x_title: str, y_title: str, titles: Mapping[str, str], shown: Sequence[Point], whole: Sequence[Point]
) -> Moving:
    """A line for each of `titles`. What a replay has not reached is faint, which also holds the axes still."""
    rows = []
    for points, reached in ((whole, False), (shown, True))[len(shown) == len(whole) :]:
        for name, title in titles.items():
            own = [point for point in points if name in point]
            for point in own[: -1 : len(own) // _MOST_POINTS + 1] + own[-1:]:
                band = point.get("best", 0.0), point.get("spread", 0.0)
                rows.append((title, reached, point is own[-1] and reached, point["step"], point[name], *band))
    colours = {"domain": list(titles.values()), "range": [colour(index) for index in range(len(titles))]}
    encoding = {
        "x": {
            "field": "step",
            "type": "quantitative",
            "title": x_title,
            "axis": {"tickMinStep": 1, "format": ",d"},
        },
        "y": {"field": "value", "type": "quantitative", "title": y_title, "scale": {"zero": False}},
        "color": {"field": "curve", "type": "nominal", "scale": colours, "legend": _LEGEND},
        "detail": {"field": "reached", "type": "nominal"},
    }
    faint = {"condition": {"test": "datum.reached", "value": 1}, "value": 0.15}
    layers = [
        {"mark": {"type": "line", "tooltip": True}, "encoding": {"opacity": faint}},
        {"transform": [{"filter": "datum.is_latest"}], "mark": {"type": "circle", "size": 50, "opacity": 1}},
    ]
    table = pd.DataFrame(rows, columns=["curve", "reached", "is_latest", "step", "value", "best", "spread"])
    return Moving(table, {"height": _HEIGHT, "encoding": encoding, "layer": layers})


def factor_weights(weights: Mapping[str, float]) -> go.Figure:
    names: Sequence[str] = sorted(weights, key=weights.__getitem__)
    chart = figure("Share of the network's weights", "", 80 + 22 * len(names), xaxis_tickformat=".0%")
    return chart.add_bar(
        x=[weights[n] for n in names], y=list(map(label, names)), orientation="h", marker_color=colour(0)
    )
