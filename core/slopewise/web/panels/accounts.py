"""The Data page's second half: what was done to each input, and a look at it on the map."""

from functools import partial

import streamlit as st

from slopewise.display.charts import data as data_charts
from slopewise.display.text import factor_title, factor_titles
from slopewise.geodata.inventory import Inventory
from slopewise.geodata.wording import counted, metres
from slopewise.web import charts
from slopewise.web.maps import overlays, popups
from slopewise.web.maps.leaflet import show_map
from slopewise.web.notices import show_warnings
from slopewise.web.panels.searched_ground import LANDSLIDE_COLOUR, searched_overlay
from slopewise.web.tables import bullets, show_table
from slopewise.web.text import plain
from slopewise.workflow.accounts import Account
from slopewise.workflow.drawn_area import has_drawn_area
from slopewise.workflow.periods import period_counts, period_layer
from slopewise.workflow.preparation import Prepared


def summary(prepared: Prepared, asked: str | None = None) -> None:
    """Give the study's size and its warnings, except the one that the page has `asked` about."""
    grid, factors = prepared.grid, prepared.built.offered
    extent = f"{len(prepared.samples):,} rows"
    if prepared.layers and grid:
        extent = f"{grid.width:,} by {grid.height:,} cells of {metres(grid.cell_m)}"
    derived = sum(factor.name in prepared.study.settings.terrain_factors for factor in factors)
    of_terrain = f", {derived} of them worked out from the elevation model" if derived else ""
    st.markdown(
        f"**{counted(prepared.landslides, 'landslide')}** in {extent}, with "
        f"**{counted(len(factors), 'factor')}**{of_terrain}."
    )
    show_warnings([warning for warning in prepared.warnings if warning != asked])


def what_was_done(prepared: Prepared) -> None:
    for account in prepared.accounts:
        coverage = "" if account.coverage is None else f"covers {account.coverage:.0%}"
        detail = ", ".join(filter(None, [account.file, coverage]))
        heading = f"**{plain(factor_title(account.title))}** :small[:gray[{plain(detail)}]]"
        st.markdown(f"{heading}\n{bullets(account.notes)}")


def preview(prepared: Prepared) -> None:
    grid, layers, unit_map = prepared.grid, prepared.layers, prepared.built.unit_map
    if grid is None:
        st.caption("A table of samples is scored but not mapped.")
        return
    if layers is None:
        assert unit_map is not None
        show_map(grid, None, [overlays.outlines(unit_map)], partial(popups.of_unit, unit_map), "data")
        return
    titles = factor_titles(one.title for one in prepared.accounts)
    accounts: dict[str, Account] = {titles[one.title]: one for one in prepared.accounts if one.layer}
    left, right = st.columns(2)
    title = left.selectbox("Preview", accounts, index=list(accounts).index(titles["Landslides"]))
    layer, inventory = accounts[title].layer, layers.inventory
    assert layer is not None
    marks, shown = inventory.footprint, []
    if inventory.dates is not None:
        periods = period_counts(inventory)["period"]
        if period := right.selectbox("Period", periods, index=None, placeholder="All periods"):
            marks = period_layer(inventory, period, prepared.study.cache)
    if accounts[title].has_values:
        shown.append(overlays.values(layer, title))
    elif layer != inventory.footprint:
        shown.append(overlays.marked(layer, title, "#009e73", 0.45 if layer == layers.area else 1))
    elif layers.area and (not prepared.study.settings.area or has_drawn_area(prepared.study)):
        shown.append(searched_overlay(layers.area))
    shown.append(overlays.marked(marks, colour=LANDSLIDE_COLOUR))
    describe = partial(popups.of_inputs, list(accounts.values()))
    show_map(grid, overlays.backdrop(prepared), shown, describe, "data", 440)


def periods(inventory: Inventory) -> None:
    counts = period_counts(inventory)
    chart, table = st.columns([3, 2])
    with chart:
        charts.show(data_charts.periods(counts), "periods")
        st.caption(
            "A date is often that of the image. If one period dominates, the map is mostly of that event."
        )
    with table:
        show_table(counts, "periods")
