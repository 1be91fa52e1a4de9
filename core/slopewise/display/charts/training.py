"""Charts of a model's training, with type large enough for a projector.

Those that move are Vega-Lite: Streamlit builds a Plotly chart anew whenever its data change, which flickers,
but redraws a Vega-Lite one in place as long as its specification stays the same. They are made several
times a second for everyone who watches, so their rows go straight into Arrow.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import plotly.graph_objects as go
import pyarrow as pa

from slopewise.display.charts import escape_label, new_chart, series_colour
from slopewise.display.names import humanize
from slopewise.progress import SwarmSnapshot
from slopewise.study.runs.history import CurvePoint, TrainingHistory

LOSS_TITLES = {"train_loss": "Training", "validation_loss": "Validation"}
RBM_TITLES = {"reconstruction_1": "RBM 1", "reconstruction_2": "RBM 2"}

_MAX_LINE_POINTS = 150
# A swarm's trail shows this many candidates, from iterations that are at least this factor apart.
_TRAIL_CANDIDATES, _TRAIL_RATIO = 30, 1.2
_STAR = "M0,-1L.22,-.31L.95,-.31L.36,.12L.59,.81L0,.38L-.59,.81L-.36,.12L-.95,-.31L-.22,-.31Z"
_TEXT_COLOUR = "currentColor"  # follows the page's light or dark theme
_LOSS_COLOURS = (
    series_colour(5),
    series_colour(4),
)  # the first colours stand for the searches that are compared
_FONT_SIZE = {"expr": "clamp(windowSize()[0] / 88, 14, 22)"}
_TEXT = {
    "labelFontSize": _FONT_SIZE,
    "titleFontSize": _FONT_SIZE,
    "labelColor": _TEXT_COLOUR,
    "titleColor": _TEXT_COLOUR,
}
_STYLE = {
    "params": [
        {"name": "height", "expr": "clamp(min(windowSize()[0] * 0.28, windowSize()[1] * 0.44), 280, 520)"}
    ],
    "config": {
        "axis": _TEXT | {"tickCount": 5, "titlePadding": 8, "labelOverlap": True, "labelSeparation": 8},
        "legend": _TEXT | {"symbolOpacity": 1, "symbolStrokeWidth": 5, "symbolSize": 140, "labelLimit": 320},
    },
}
_LEGEND = {"orient": "top-right", "title": None, "offset": 0, "padding": 0}
_CURVE_ROWS = pa.schema(
    {"curve": pa.string(), "kind": pa.string()} | dict.fromkeys(("x", "y", "low", "high"), pa.float32())
)
_SWARM_COLUMNS = "kind", "x", "y", "fitness", "iteration"

Item = TypeVar("Item")


class LiveChart(NamedTuple):
    """Rows that change from moment to moment, and a specification that does not."""

    rows: pa.Table
    spec: dict[str, Any]


def plot_convergence(shown: Mapping[str, TrainingHistory], whole: Mapping[str, TrainingHistory]) -> LiveChart:
    """Plot each search's best fitness, and its mean in a band of one standard deviation.

    The lines go as far as `shown`, on axes that hold the `whole`. The axis counts candidates and not
    iterations, or a larger population would seem the better search.
    """
    rows: list[tuple[Any, ...]] = []
    for title, history in whole.items():
        size = history.swarms[0].population
        ahead, now = (_thinned([p for p in one.points if "best" in p]) for one in (history, shown[title]))
        for point in ahead[:1] + ahead[-1:] + sorted(ahead, key=lambda p: p["mean"] + p["spread"])[-1:]:
            top = point["mean"] + point["spread"]
            rows += [(title, "end", size * point["step"], y, None, None) for y in (point["best"], top)]
        for point in now:
            tried, best, mean, spread = size * point["step"], point["best"], point["mean"], point["spread"]
            rows.append((title, "line", tried, best, None, None))
            rows.append((title, "mean", tried, mean, max(best, mean - spread), mean + spread))
        rows += [(title, "head", size * point["step"], point["best"], None, None) for point in now[-1:]]
    colours = {title: series_colour(place) for place, title in enumerate(whole)}
    chart = _curve_chart(rows, colours, "Candidates tried", "Error (lower is better)")
    if any(history.searches_weights for history in whole.values()):
        chart.spec["encoding"]["x"] |= {
            "scale": {"type": "log", "nice": False},
            "axis": {"format": ",d", "values": [10**power for power in range(1, 9)]},
        }
    chart.spec["layer"][:0] = [
        _layer("mean", {"type": "area", "opacity": 0.18}, y={"field": "low"}, y2={"field": "high"}),
        _layer("mean", {"type": "line", "strokeWidth": 1.5, "strokeDash": [5, 3]}),
    ]
    return chart


def plot_live_loss(
    titles: Mapping[str, str], shown: Sequence[CurvePoint], whole: Sequence[CurvePoint], x_title: str
) -> LiveChart:
    """Plot a line for each measure in `titles` that the points have, on axes that hold the `whole`."""
    rows: list[tuple[Any, ...]] = []
    for name, title in titles.items():
        ahead, now = (
            _thinned([(p["step"], p[name]) for p in points if name in p]) for points in (whole, shown)
        )
        by_value = sorted(ahead, key=lambda place: place[1])
        ends = ahead[:1] + ahead[-1:] + by_value[:1] + by_value[-1:]
        for kind, places in (("end", ends), ("line", now), ("head", now[-1:])):
            rows += [(title, kind, x, y, None, None) for x, y in places]
    colours = dict(zip(dict.fromkeys(row[0] for row in rows), _LOSS_COLOURS, strict=False))
    return _curve_chart(rows, colours, x_title, "Mean squared error")


def plot_swarm(
    shown: Sequence[SwarmSnapshot], whole: Sequence[SwarmSnapshot], x_name: str, y_name: str, fill: str
) -> LiveChart:
    """Plot the latest candidates of a swarm, a trail of earlier ones, and the path of the best.

    The axes are two of the searched dimensions, and hold the `whole`.
    """
    rows: list[tuple[Any, ...]] = []
    trail, trail_iteration = set[tuple[Any, Any]](), 0
    for view in shown[:-1]:
        if view.iteration >= trail_iteration * _TRAIL_RATIO:
            trail.update(
                zip(view.positions[x_name][:_TRAIL_CANDIDATES], view.positions[y_name], strict=False)
            )
            trail_iteration = view.iteration
    rows += [("before", x, y, None, None) for x, y in sorted(trail)]
    rows += [
        ("way", view.best[x_name], view.best[y_name], None, view.iteration) for view in shown if view.best
    ]
    for now in shown[-1:]:
        for x, y, fitness in zip(now.positions[x_name], now.positions[y_name], now.fitness, strict=True):
            rows.append(("open" if fitness is None else "scored", x, y, fitness, None))
        if now.best:
            rows.append(("best", now.best[x_name], now.best[y_name], None, None))
    for end in (min, max):
        x, y = (end(end(view.positions[name]) for view in whole) for name in (x_name, y_name))
        rows.append(("end", x, y, None, None))

    def axis(field: str, name: str) -> dict[str, Any]:
        kind = "log" if name in whole[0].logarithmic else "linear"
        scale = {"type": kind, "zero": False, "padding": 14, "nice": False}
        number = {"type": "quantitative", "scale": scale, "axis": {"format": ",.6~g", "tickCount": 4}}
        is_named = isinstance(whole[0].positions[name][0], str)
        return {"field": field, "title": humanize(name)} | ({"type": "nominal"} if is_named else number)

    place = {"x": axis("x", x_name), "y": axis("y", y_name)}
    score = {"field": "fitness", "type": "quantitative", "title": "Error", "format": ".4f"}
    tooltip = [*({"field": one["field"], "title": one["title"]} for one in place.values()), score]
    size = 170 if whole[0].population <= 30 else 100
    dot = {"type": "circle", "color": fill, "opacity": 1, "size": size, "invalid": None}
    layers = [
        _layer("end", dot | {"opacity": 0}),
        _layer("before", dot | {"opacity": 0.45, "size": size / 3, "aria": False}),
        _layer(
            "way", {"type": "line", "color": _TEXT_COLOUR, "strokeWidth": 1.5}, order={"field": "iteration"}
        ),
        _layer("open", dot | {"type": "point", "filled": False}),
        _layer("scored", dot | {"stroke": "white", "strokeWidth": 1}, tooltip=tooltip),
        _layer(
            "best",
            dot | {"type": "point", "shape": _STAR, "size": 800, "color": _TEXT_COLOUR, "filled": False},
        ),
    ]
    table = pa.table(list(map(list, zip(*rows, strict=True))), names=_SWARM_COLUMNS)
    return LiveChart(table, _STYLE | {"encoding": place, "layer": layers})


def _thinned(points: list[Item]) -> list[Item]:
    """Return enough points to draw their line: all the early ones, where most happens, some others and the last."""
    head = _MAX_LINE_POINTS // 3
    return points[:head] + points[head : -1 : len(points) // _MAX_LINE_POINTS + 1] + points[head:][-1:]


def _layer(kind: str, mark: dict[str, Any], **encoding: Any) -> dict[str, Any]:
    """Return a Vega-Lite layer that draws the rows of one kind."""
    return {"transform": [{"filter": f"datum.kind == '{kind}'"}], "mark": mark, "encoding": encoding}


def _curve_chart(
    rows: Sequence[tuple[Any, ...]], colours: dict[str, str], x_title: str, y_title: str
) -> LiveChart:
    """Return a line chart of the rows. Those of the kind "end" are invisible, and hold the axes still in a replay."""
    scale = {"domain": list(colours), "range": list(colours.values())}
    encoding = {
        "x": {"field": "x", "type": "quantitative", "title": x_title, "axis": {"tickMinStep": 1}},
        "y": {
            "field": "y",
            "type": "quantitative",
            "title": y_title,
            "scale": {"zero": False, "nice": False, "padding": 8},
        },
        "color": {"field": "curve", "type": "nominal", "scale": scale, "legend": _LEGEND},
    }
    layers = [
        _layer("end", {"type": "circle", "opacity": 0}),
        _layer("line", {"type": "line", "strokeWidth": 4}),
        _layer("head", {"type": "circle", "size": 170, "opacity": 1, "tooltip": True}),
    ]
    columns = list(map(list, zip(*rows, strict=True))) or [[]] * len(_CURVE_ROWS)
    return LiveChart(pa.table(columns, schema=_CURVE_ROWS), _STYLE | {"encoding": encoding, "layer": layers})


def plot_factor_weights(weights: Mapping[str, float]) -> go.Figure:
    """Plot each factor's share of a network's weights, largest at the top."""
    names: Sequence[str] = sorted(weights, key=weights.__getitem__)
    chart = new_chart("Share of the network's weights", "", 80 + 22 * len(names), xaxis_tickformat=".0%")
    return chart.add_bar(
        x=[weights[n] for n in names],
        y=list(map(escape_label, names)),
        orientation="h",
        marker_color=series_colour(0),
    )
