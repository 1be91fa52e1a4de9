"""The lower half of the Data page: what was done to each input, and a preview of it on the map."""

from functools import partial

import streamlit as st

from slopewise.display.charts import data as data_charts
from slopewise.display.names import factor_title, factor_titles
from slopewise.geodata.inventory.landslides import Inventory
from slopewise.text import format_metres, pluralize
from slopewise.web.maps import overlays, popups
from slopewise.web.maps.leaflet import show_map
from slopewise.web.markdown import escape_markdown
from slopewise.web.panels.data.searched_ground import LANDSLIDE_COLOUR, searched_area_overlay
from slopewise.web.widgets import charts
from slopewise.web.widgets.notices import show_warnings
from slopewise.web.widgets.tables import bullet_list, show_table
from slopewise.workflow.inputs.drawn_area import has_drawn_area
from slopewise.workflow.prepare.input_log import InputLogEntry
from slopewise.workflow.prepare.periods import period_counts, period_mask
from slopewise.workflow.prepare.prepared import Prepared


def show_data_summary(prepared: Prepared, skip_warning: str | None = None) -> None:
    """Draw the study's size and its warnings, except `skip_warning`, which the page has shown as a question."""
    grid, factors = prepared.grid, prepared.study_units.available_factors
    extent = f"{len(prepared.samples):,} rows"
    if prepared.layers and grid:
        extent = f"{grid.width:,} by {grid.height:,} cells of {format_metres(grid.cell_m)}"
    derived = sum(factor.name in prepared.study.settings.terrain_factors for factor in factors)
    of_terrain = f", {derived} of them worked out from the elevation model" if derived else ""
    st.markdown(
        f"**{pluralize(prepared.landslide_count, 'landslide')}** in {extent}, with "
        f"**{pluralize(len(factors), 'factor')}**{of_terrain}."
    )
    show_warnings([warning for warning in prepared.warnings if warning != skip_warning])


def show_input_log(prepared: Prepared) -> None:
    """List each input with its file, the share of the grid that it covers, and what was done to it."""
    for entry in prepared.input_log:
        coverage = "" if entry.coverage is None else f"covers {entry.coverage:.0%}"
        detail = ", ".join(filter(None, [entry.file, coverage]))
        heading = f"**{escape_markdown(factor_title(entry.title))}** :small[:gray[{escape_markdown(detail)}]]"
        st.markdown(f"{heading}\n{bullet_list(entry.notes)}")


def show_input_preview(prepared: Prepared) -> None:
    """Draw a map of one chosen input under the landslides, which can be limited to one period."""
    grid, layers, unit_map = prepared.grid, prepared.layers, prepared.study_units.unit_map
    if grid is None:
        st.caption("A table of samples gives no map. Models can still be trained and scored on it.")
        return
    if layers is None:
        assert unit_map is not None
        show_map(
            grid,
            None,
            [overlays.unit_outline_overlay(unit_map)],
            partial(popups.describe_unit_at, unit_map),
            "data",
        )
        return
    titles = factor_titles(one.title for one in prepared.input_log)
    entries: dict[str, InputLogEntry] = {titles[one.title]: one for one in prepared.input_log if one.layer}
    left, right = st.columns(2)
    title = left.selectbox("Preview", entries, index=list(entries).index(titles["Landslides"]))
    layer, inventory = entries[title].layer, layers.inventory
    assert layer is not None
    landslides, shown = inventory.footprint, []
    if inventory.dates is not None:
        periods = period_counts(inventory)["period"]
        if period := right.selectbox("Period", periods, index=None, placeholder="All periods"):
            landslides = period_mask(inventory, period, prepared.study.cache)
    if entries[title].has_values:
        shown.append(overlays.layer_overlay(layer, title))
    elif layer != inventory.footprint:
        shown.append(
            overlays.mask_overlay(layer, title, "#009e73", 0.45 if layer == layers.searched_area else 1)
        )
    elif layers.searched_area and (not prepared.study.settings.area or has_drawn_area(prepared.study)):
        shown.append(searched_area_overlay(layers.searched_area))
    shown.append(overlays.mask_overlay(landslides, colour=LANDSLIDE_COLOUR))
    describe = partial(popups.describe_inputs_at, list(entries.values()))
    show_map(grid, overlays.hillshade_overlay(prepared), shown, describe, "data", 440)


def show_periods(inventory: Inventory) -> None:
    """Draw the number of landslides in each period, as a chart and as a table."""
    counts = period_counts(inventory)
    chart, table = st.columns([3, 2])
    with chart:
        charts.show_chart(data_charts.plot_period_counts(counts), "periods")
        st.caption(
            "A landslide's date is often that of the image on which it was mapped. If one period has most of the "
            "landslides, the map mostly describes that event."
        )
    with table:
        show_table(counts, "periods")
