"""A scenario's answer: the map's layers, the headline that stands by the map, and the units that change."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import shapely
import streamlit as st

from slopewise.display import symbology
from slopewise.display.names import factor_title
from slopewise.display.scenarios import describe_area
from slopewise.errors import InputError
from slopewise.mapping.what_if import MOVED_DOWN, MOVED_UP, NO_ANSWER, OUT_OF_RANGE
from slopewise.mapping.zones.definitions import Zone
from slopewise.text import pluralize
from slopewise.web import session
from slopewise.web.maps import overlays, popups
from slopewise.web.maps.styles import CodedStyle, HatchStyle, RampStyle
from slopewise.web.maps.tiles import Overlay
from slopewise.web.maps.what_if_map import PlaceLink, SwipeLayers, WhatIfMap
from slopewise.web.markdown import escape_markdown
from slopewise.web.panels.what_if.ground import WhatIf
from slopewise.web.widgets.progress import page_progress_bar
from slopewise.web.widgets.tables import show_table_downloads
from slopewise.workflow.scenarios.options import ScenarioOptions
from slopewise.workflow.scenarios.result import SCENARIO_CAVEAT, STATE_WARNINGS, ScenarioResult
from slopewise.workflow.scenarios.run import run_scenario

_ZONES, _MOVES, _DIFFERENCE = "Zones", "Ground that changes zone", "Change of score"
_OPACITY = 0.7
_MAX_LINKS = 30
_MOVE_STYLE = CodedStyle(
    (Zone(MOVED_UP, "To a higher zone", "#d01c8b"), Zone(MOVED_DOWN, "To a lower zone", "#2166ac"))
)
_STATES = (
    HatchStyle(STATE_WARNINGS[OUT_OF_RANGE], symbology.OUT_OF_RANGE_HATCHING, OUT_OF_RANGE),
    HatchStyle(STATE_WARNINGS[NO_ANSWER], symbology.NO_ANSWER_HATCHING, NO_ANSWER),
)


def select_view(what_if: WhatIf, options: ScenarioOptions) -> str:
    """Draw the choice of what the map shows. Return one of the answer's layers, or the name of a factor."""
    layers = what_if.prepared.layers.factors if what_if.prepared.layers else {}
    titles = {name: name for name in (_ZONES, _MOVES, _DIFFERENCE)}
    titles |= {f"factor/{name}": f"{factor_title(name)} today" for name in options.factors if name in layers}
    return st.selectbox(
        "Show",
        titles,
        format_func=titles.__getitem__,
        help="A factor's own layer helps to choose the ground: it shows where the forest or the roads are.",
    )


def find_answer(what_if: WhatIf) -> ScenarioResult | InputError | None:
    """Return the scenario's result, or the reason why it has none. It is None while there is no change."""
    editor = what_if.editor
    if not editor.scenario.changes:
        return None
    try:
        with page_progress_bar() as report:
            return run_scenario(editor.study, what_if.run, what_if.prepared, editor.scenario, report=report)
    except InputError as error:
        return error


def update_map(what_if: WhatIf, shown: WhatIfMap, result: ScenarioResult | None, view: str) -> None:
    """Send the map the layers of a view, and the outline of the chosen ground."""
    zones = what_if.zones
    both = [replace(overlays.unit_outline_overlay(zones.unit_map), title=None)] if zones.unit_map else []
    describe = result.describe_place if result else partial(popups.describe_run_at, what_if.run, zones, None)
    before = overlays.zone_overlay(zones, _OPACITY)
    if name := view.partition("factor/")[2]:
        assert what_if.prepared.layers is not None
        layer, title = what_if.prepared.layers.factors[name], factor_title(name)
        layers = SwipeLayers(
            overlays.layer_overlay(layer, title), [], both, partial(popups.describe_layer_at, layer, title)
        )
    elif result:
        changed = result.changed_bounds if view == _ZONES else None
        layers = SwipeLayers(before, _after_overlays(result, view), both, describe, changed)
    else:
        layers = SwipeLayers(before, [], both, describe)
    shown.update(layers, result.outline if result else _chosen_outline(what_if), what_if.tools)


def _chosen_outline(what_if: WhatIf) -> shapely.Geometry | None:
    """Return the outline of the scenario's area, or None if it has none that can be drawn on this map."""
    area = what_if.editor.scenario.area
    try:
        return what_if.outline(area) if area else None
    except InputError:
        return None  # the headline says why, as soon as there is a change


def _after_overlays(result: ScenarioResult, view: str) -> list[Overlay]:
    """Return the overlay of a view, and then the hatchings of the ground where its answer is weak or withheld."""
    grid, touched = result.before.grid, result.stats.touched
    if view == _MOVES:
        main = Overlay(result.moves_path, grid, _MOVE_STYLE, "", 0.85)
    elif view == _DIFFERENCE:
        limit = max(float(f"{touched.largest_change:.1g}"), 0.05)  # a tiny change must not look alarming
        main = Overlay(result.difference_path, grid, RampStyle(symbology.difference_ramp(limit)), view, 0.85)
    else:
        main = replace(overlays.zone_overlay(result.before, _OPACITY, result.zones_path), title=None)
    states = zip(_STATES, (touched.beyond_range_m2, touched.no_answer_m2), strict=True)
    return [
        main,
        *(Overlay(result.states_path, grid, state, "", 0.6) for state, area_m2 in states if area_m2),
    ]


def show_headline(what_if: WhatIf, answer: ScenarioResult | InputError | None) -> None:
    """Say what happens to the chosen ground, why there is no answer, or else what to do next."""
    area = what_if.editor.scenario.area
    if isinstance(answer, InputError):
        session.show_input_error(answer)
    elif answer:
        st.markdown(f"**{escape_markdown(answer.headline)}** :gray[{SCENARIO_CAVEAT}]")
    elif area:
        st.markdown(f"**Now choose a change.** It will apply {escape_markdown(describe_area(area))}.")
    else:
        ground = "click or lasso units" if what_if.zones.unit_map else "lasso or draw an area"
        st.markdown(f"**Choose a change.** It applies everywhere, unless you {ground} on the map.")


def show_warning_pointer(result: ScenarioResult) -> None:
    """Point from the headline to the warnings, which take longer to work out and may lie below the window."""
    if count := len(result.warnings):
        is_doubtful = result.stats.touched.area_m2 and not result.is_significant
        doubt = "The direction is not sure. " if is_doubtful else ""
        st.markdown(f":orange[:material/warning: {doubt}See the warning{'s' * (count > 1)} under the map.]")


def show_changed_units(shown: WhatIfMap, result: ScenarioResult) -> None:
    """List the units that change most, those that move to another zone first, each as a link to its place."""
    table = result.changed_units
    if table.empty:
        return
    colours = {zone.name: zone.colour for zone in result.before.zones}
    links = [
        PlaceLink(
            f"Unit {row['unit']}",
            _describe_unit(row),
            (row["x"], row["y"]),
            (colours[row["zone_before"]], colours[row["zone_after"]]),
        )
        for row in table.head(_MAX_LINKS).to_dict("records")
    ]
    st.subheader("Units that change", anchor=False)
    shown.show_links(links)
    with show_table_downloads(lambda: table, "scenario_units"):
        if len(table) > len(links):
            st.caption(f"These are the first {len(links)} of {len(table):,}. The downloads hold them all.")


def _describe_unit(row: Mapping[Hashable, Any]) -> str:
    """Say how a unit's zone and score change, and how many buildings it holds."""
    before, after = row["zone_before"].lower(), row["zone_after"].lower()
    move = f"stays {before}" if before == after else f"goes from {before} to {after}"
    buildings = f", {pluralize(round(row['buildings']), 'building')}" if row.get("buildings") else ""
    return f"{move} ({row['score_after'] - row['score_before']:+.2f}){buildings}"
