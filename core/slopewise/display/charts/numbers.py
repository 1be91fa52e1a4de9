"""The numbers that a chart draws, as a table."""

from html import unescape
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go


def chart_to_table(chart: go.Figure) -> pd.DataFrame:
    """Return a chart's numbers, with a row for each point, bar or cell, headed by the axes' titles."""
    return pd.concat([_trace_to_table(chart.layout, trace) for trace in chart.data], ignore_index=True)


def _trace_to_table(layout: go.Layout, trace: Any) -> pd.DataFrame:
    if trace.type == "heatmap":
        cells = pd.DataFrame(list(trace.z), _as_text(trace.y), _as_text(trace.x))
        return cells.rename_axis(index="row", columns="column").stack().reset_index(name="value")
    columns: dict[str, Any] = {"series": unescape(trace.name)} if trace.name else {}
    for side in ("x", "y"):
        axis = layout[f"{side}axis{(trace[f'{side}axis'] or side)[1:]}"]
        title, values = unescape(axis.title.text or "") or "name", trace[side]
        if axis.ticktext is not None and axis.type != "log":  # categories, whose tick labels may be cut short
            values = axis.ticktext if trace.hovertext is None else trace.hovertext
        if values is None:
            continue
        columns[title] = _as_text(values)
        if f"error_{side}" in trace and (whiskers := trace[f"error_{side}"]).array is not None:
            columns["from"] = np.subtract(values, whiskers.arrayminus)
            columns["to"] = np.add(values, whiskers.array)
    return pd.DataFrame(columns)


def _as_text(values: Any) -> list[Any]:
    """Turn escaped labels back into the text that was typed, and leave numbers as they are."""
    return [unescape(value.replace("<br>", " ")) if isinstance(value, str) else value for value in values]
