"""The chart that compares scores on held-out regions with scores on a random split."""

from collections.abc import Mapping

import plotly.graph_objects as go

from slopewise.display.charts import GREY, MUTED, escape_label, new_chart, series_colour
from slopewise.workflow.training.split_comparison import SplitScores

REGIONS, RANDOM = "Held-out regions", "Random split"


def plot_split_comparison(scores: Mapping[str, SplitScores], measure: str) -> go.Figure:
    """Plot a row for each model, from its score on held-out regions to its score on a random split.

    The first of the two has its 95% interval as a pale bar.
    """
    rows = list(scores.values())
    ends = [end for one in rows for end in (*one.interval, one.random)]
    margin = 0.17 * (max(ends) - min(ends))
    chart = new_chart(measure, "", 110 + 75 * max(2, len(rows)), legend_font_size=16)
    chart.update_xaxes(range=[min(ends) - margin, max(ends) + margin], tickfont_size=15, title_font_size=16)
    chart.update_yaxes(type="category", range=[len(rows) - 0.45, -0.55], visible=False)
    for row, (title, one) in enumerate(scores.items()):
        chart.add_shape(
            type="line", x0=one.regions, x1=one.random, y0=row, y1=row, line_color=GREY, layer="below"
        )
        text = f"<b>{escape_label(title)}</b>: {one.gap:+.3f}"
        chart.add_annotation(x=0, xref="paper", y=row, yshift=26, text=text, showarrow=False, font_size=16)
    for name, values, fill, symbol, side in (
        (REGIONS, [one.regions for one in rows], series_colour(0), "circle", -1),
        (RANDOM, [one.random for one in rows], series_colour(4), "diamond", 1),
    ):
        chart.add_scatter(
            x=values,
            y=list(map(escape_label, scores)),
            name=name,
            mode="markers+text",
            marker={"color": fill, "size": 18, "symbol": symbol},
            texttemplate="%{x:.3f}",
            textposition=["bottom right" if side * (one.gap or 1) > 0 else "bottom left" for one in rows],
            textfont_size=16,
            hoverinfo="skip",
            cliponaxis=False,
        )
    bars = {
        "array": [one.interval[1] - one.regions for one in rows],
        "arrayminus": [one.regions - one.interval[0] for one in rows],
    }
    return chart.update_traces(error_x=bars | {"color": MUTED, "thickness": 9, "width": 0}, selector=0)
