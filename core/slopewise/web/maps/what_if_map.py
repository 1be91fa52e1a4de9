"""The What-if page's map, which compares two sets of layers with a swipe and has tools for choosing ground.

Its frame is built once and never changes. All that does change goes through assets/what_if_page.js, which also
brings back what the user chooses, without the delay that streamlit-folium puts on a map's reports.
"""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal

import numpy as np
import shapely
import streamlit as st
from folium.utilities import parse_options
from streamlit_folium import st_folium

from slopewise.geodata.grid import Grid
from slopewise.locations import app_folder
from slopewise.mapping.what_if import Bounds
from slopewise.study.scenarios import Point
from slopewise.web import session
from slopewise.web.maps.leaflet import MapFrame, MapPane, PopupLookup, offer_tiles
from slopewise.web.maps.tiles import Overlay

MapAction = Literal["pick", "lasso", "area", "line", "everywhere", "undo"]

_STATE_KEY = "what_if_state"
_LIST_STYLE = """
ul { columns: 19rem; list-style: none; margin: 0; padding: 0; font-size: 0.9rem; line-height: 1.7; }
li { break-inside: avoid; }
a { color: var(--st-link-color); }
i { display: inline-block; width: 1.4rem; height: 0.7rem; margin-right: 0.4rem; border: 1px solid #8886; }
"""


@dataclass(frozen=True)
class SwipeLayers:
    """The overlays on each side of the swipe, and those that lie over both. Without `after` there is no swipe.

    If `changed` is given, the first of `after` is the same as `before` outside those bounds, and the others are empty
    there.
    """

    before: Overlay
    after: Sequence[Overlay]
    both: Sequence[Overlay]
    describe: PopupLookup
    changed: Bounds | None = None


@dataclass(frozen=True)
class MapTools:
    """What the map's tools can do now, and the function that gets each action with its points.

    `wants_line` names the factor for which a line is to be drawn, or is empty.
    """

    act: Callable[[MapAction, tuple[Point, ...]], object]
    has_units: bool
    has_area: bool
    can_undo: bool
    wants_line: str


@dataclass(frozen=True)
class PlaceLink:
    """A link to a place on the map, with a line of text after it and a swatch of two colours before it."""

    name: str
    detail: str
    place: Point
    colours: tuple[str, str]


class WhatIfMap:
    """The map of one grid. Its frame and its update may be drawn in either order."""

    def __init__(self, grid: Grid) -> None:
        self.frame = MapFrame(grid, "what-if")

    def show_frame(self, backdrop: Overlay | None) -> None:
        """Draw the map with only its backdrop. It stays as it is through every rerun."""
        with st.container(key="what_if_map"):
            base = self.frame.base(backdrop, "what_if")
            st_folium(base, key="what-if", height=560, use_container_width=True, returned_objects=[])

    def update(self, layers: SwipeLayers, outline: shapely.Geometry | None, tools: MapTools) -> None:
        """Send the map its layers, the outline of the chosen ground and the state of its tools."""
        pane = MapPane("", [layers.before, *layers.after, *layers.both], layers.describe)
        view, version = self.frame.offer_view(pane, [outline] if outline else [])
        receipt = st.session_state.setdefault(
            f"{session.study_id()}/map actions", {"session": secrets.token_hex(4), "handled": 0}
        )
        state = {
            "view": view,
            "version": version,
            "layers": self._tile_layers(layers),
            "bounds": self._in_degrees(outline.bounds) if outline else None,
            "hasAnswer": bool(layers.after),
            "hasUnits": tools.has_units,
            "hasArea": tools.has_area,
            "canUndo": tools.can_undo,
            "wantsLine": tools.wants_line,
        }
        receive = session.guard_callback(partial(self._receive, receipt, tools), "map action")
        _component()(key=_STATE_KEY, data=state | receipt, on_events_change=receive)

    def show_links(self, links: Sequence[PlaceLink]) -> None:
        """List links that each move the map to a place and open its popup."""
        places = self.frame.to_degrees(np.array([link.place for link in links]))[:, ::-1].tolist()
        units = [vars(link) | {"place": place} for link, place in zip(links, places, strict=True)]
        _component()(key="what_if_links", data={"units": units})

    def _receive(self, receipt: dict[str, Any], tools: MapTools) -> None:
        """Pass on each action that has not been handled yet.

        The browser repeats an action until it sees the `receipt`, and after a restart of the server it sends its
        last ones again. Those belong to another session, and are dropped.
        """
        for event in st.session_state.get(_STATE_KEY, {}).get("events") or ():
            if event["session"] == receipt["session"] and event["id"] > receipt["handled"]:
                receipt["handled"] = event["id"]
                points = self.frame.to_grid(event["points"]).round(2).tolist() if event["points"] else []
                tools.act(event["kind"], tuple((x, y) for x, y in points))

    def _tile_layers(self, layers: SwipeLayers) -> list[dict[str, Any]]:
        """Return Leaflet's options for each layer of tiles, with the address of the tiles and their side."""
        sides = {"before": [layers.before], "after": layers.after or [layers.before], "both": layers.both}
        options = {
            side: [
                parse_options(url=offer_tiles(one), pane=side, **self.frame.tile_options(one, level))
                for level, one in enumerate(overlays)
            ]
            for side, overlays in sides.items()
        }
        if layers.changed:
            (before,), (first, *others) = options["before"], options["after"]
            within = self._in_degrees(layers.changed)
            first |= {"within": within, "elsewhere": before["url"]}
            for other in others:
                other["bounds"] = within
        return [one for side in options.values() for one in side]

    def _in_degrees(self, bounds: Bounds) -> list[list[float]]:
        """Return the south-western and north-eastern corners of the bounds, as Leaflet takes them."""
        box = shapely.box(*bounds).buffer(self.frame.grid.cell_m, join_style="mitre")
        edge = self.frame.to_degrees(shapely.get_coordinates(box.segmentize(box.length / 40)))[:, ::-1]
        return [edge.min(axis=0).tolist(), edge.max(axis=0).tolist()]


def _component() -> Callable[..., object]:
    return st.components.v2.component("slopewise_what_if", html="<ul></ul>", css=_LIST_STYLE, js=_script())


@cache
def _script() -> str:
    return (app_folder() / "assets" / "what_if_page.js").read_text(encoding="utf-8")
