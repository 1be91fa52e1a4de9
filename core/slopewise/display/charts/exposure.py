"""Charts of what lies in the zones, today and under a scenario."""

from collections.abc import Mapping, Sequence

import pandas as pd
import plotly.graph_objects as go

from slopewise.display.charts import escape_label, new_chart
from slopewise.mapping.zones.definitions import Zone


def plot_exposure_shares(
    by_zone: pd.DataFrame, titles: Mapping[str, str], zones: Sequence[Zone]
) -> go.Figure:
    """Plot one bar for each column in `titles`, divided into the zones' shares of its total."""
    table = by_zone.set_index("zone").loc[[zone.name for zone in zones], list(titles)]
    return _plot_stacked_zones(
        100 * table / table.sum(), list(titles.values()), zones, "Share of what is mapped (%)"
    )


def plot_scenario_areas(
    names: Sequence[str], areas_km2: Sequence[pd.Series], zones: Sequence[Zone]
) -> go.Figure:
    """Plot one bar for each scenario, divided into zones. Each series of areas is in the order of `zones`."""
    table = pd.concat(areas_km2, axis=1).set_axis([zone.name for zone in zones])
    return _plot_stacked_zones(table, names, zones, "Area (km²)")


def _plot_stacked_zones(
    table: pd.DataFrame, names: Sequence[str], zones: Sequence[Zone], title: str
) -> go.Figure:
    chart = new_chart(title, "", 130 + 40 * len(names), barmode="stack", legend_traceorder="normal")
    for zone in zones:
        marker = {"color": zone.colour, "line": {"color": "#777", "width": 0.5}}
        chart.add_bar(
            x=table.loc[zone.name], orientation="h", name=zone.name, marker=marker, hovertemplate="%{x:,.1f}"
        )
    return chart.update_yaxes(
        autorange="reversed", tickvals=list(range(len(names))), ticktext=list(map(escape_label, names))
    )
