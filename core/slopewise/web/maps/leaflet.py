"""The map on a page. Panning and clicking stay in the browser, and never rerun the page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import folium
import numpy as np
import shapely
import streamlit as st
from folium.template import Template
from pyproj import Transformer
from streamlit_folium import st_folium

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.storage.digests import digest
from slopewise.web.maps.coordinates import parse_coordinates
from slopewise.web.maps.routes import MapView, TileSource
from slopewise.web.maps.tiles import Overlay, display_crs, render_tile
from slopewise.web.tokens import file_versions, issue_token, route_prefix, tab_id

PopupLookup = Callable[[float, float], list[tuple[str, str]]]
DrawMode = Literal["polygon", "line", "points"]

_ONLINE = {
    "Streets (online)": "OpenStreetMap.Mapnik",
    "Topographic (online)": "OpenTopoMap",
    "Satellite (online)": "Esri.WorldImagery",
}
_MAX_ZOOM = 20


@dataclass(frozen=True)
class MapPane:
    """One of several maps. `title` is plain text; `describe` gives a popup's rows for an x and y.

    The rows of `explain` may take longer: they join the popup, above its first heading, when they come.
    """

    title: str
    overlays: Sequence[Overlay]
    describe: PopupLookup
    explain: PopupLookup | None = None


class _Script(folium.MacroElement):
    """One call into assets/map.js. folium renders scripts twice, so users' text must never be put in one."""

    _template = Template("{% macro script(this, kwargs) %}{{ this.call }};{% endmacro %}")

    def __init__(self, call: str) -> None:
        super().__init__()
        self.call = call


def show_map(
    grid: Grid,
    backdrop: Overlay | None,
    overlays: Sequence[Overlay],
    describe: PopupLookup,
    key: str,
    height: int = 560,
    *,
    shapes: Sequence[shapely.Geometry] = (),
) -> None:
    """`describe` gives a popup's rows for an x and y. Overlays change in place, so the view stays put.

    `shapes`, a few geometries in the grid's CRS, are outlined on top.
    """
    show_maps(grid, backdrop, [MapPane("", overlays, describe)], key, height, shapes=shapes)


def show_maps(
    grid: Grid,
    backdrop: Overlay | None,
    panes: Sequence[MapPane],
    key: str,
    height: int = 560,
    *,
    shapes: Sequence[shapely.Geometry] = (),
) -> None:
    """Maps side by side that pan and zoom in step. A click on one opens the same place on all."""
    for place, (column, pane) in enumerate(zip(st.columns(len(panes), gap="xsmall"), panes, strict=True)):
        with column:
            _Map(grid, key, place).show(backdrop, pane, height, shapes)


def show_drawing_map(
    grid: Grid,
    backdrop: Overlay | None,
    overlays: Sequence[Overlay],
    drawn: DrawMode,
    key: str,
    height: int = 480,
    *,
    shapes: Sequence[shapely.Geometry] = (),
) -> shapely.Geometry | None:
    """A map to draw on by clicks, and what was drawn, in the grid's CRS; None until there is something.

    The page reruns when a polygon or line is finished or cleared, and after each of the points, which come
    as a MultiPoint. Another `key` starts afresh.
    """
    sheet = _Map(grid, key, 0)
    answer = sheet.show(backdrop, MapPane("", overlays, lambda x, y: []), height, shapes, drawn)
    features = [one for one in answer.get("all_drawings") or () if one["properties"]["drawn"] == drawn]
    if not features:
        return None
    points = sheet.to_grid(np.array(features[0]["geometry"]["coordinates"], np.float64))
    if not np.isfinite(points).all():
        raise InputError("The drawing lies far outside the study area. Clear it and draw again.")
    if drawn == "polygon":  # an outline that crosses itself keeps all that it encloses
        return shapely.make_valid(shapely.Polygon(points), method="structure", keep_collapsed=False) or None
    return shapely.LineString(points) if drawn == "line" else shapely.MultiPoint(points)


class _Map:
    """The map at `place` in the row of maps called `key`."""

    def __init__(self, grid: Grid, key: str, place: int) -> None:
        self.grid, self.key, self.place = grid, key, place
        self.degrees = Transformer.from_crs(display_crs(grid), "EPSG:4326", always_xy=True)
        west, south, east, north = self.degrees.transform_bounds(*grid.bounds)
        self.bounds = [[south, west], [north, east if east > west else east + 360]]

    def to_grid(self, lon_lat: np.ndarray) -> np.ndarray:
        return np.column_stack(self.degrees.transform(lon_lat[:, 0], lon_lat[:, 1], direction="INVERSE"))

    def to_degrees(self, xy: np.ndarray) -> np.ndarray:
        """Longitudes run on past 180°, as the bounds do."""
        longitude, latitude = self.degrees.transform(*xy.T)
        return np.column_stack([longitude + 360 * (longitude < self.bounds[0][1] - 180), latitude])

    def show(
        self,
        backdrop: Overlay | None,
        pane: MapPane,
        height: int,
        shapes: Sequence[shapely.Geometry],
        drawn: DrawMode | None = None,
    ) -> dict[str, Any]:
        content = {
            "title": pane.title,
            "legends": [
                {"title": one.title, **one.style.legend()} for one in pane.overlays if one.title is not None
            ],
            "shapes": [shapely.transform(shape, self.to_degrees).__geo_interface__ for shape in shapes],
            "drawn": drawn,
            "explains": pane.explain is not None,
            "hint": "lat, lon or x, y" if self.grid.crs else "x, y",
        }
        view = MapView(content, lambda *place: self._describe(pane, *place), self._find)
        files = [overlay.path for overlay in pane.overlays]
        version = digest(self.key, self.place, self.grid, pane.overlays, content, file_versions(files))
        token = issue_token(view, version, tab_id(), files=files)
        shown = folium.FeatureGroup()
        for level, overlay in enumerate(pane.overlays, 1):
            self._tile_layer(overlay, level).add_to(shown)
        shown.add_child(_Script(f'slopewise.show("{route_prefix()}/views/{token}", "{version}")'))
        return st_folium(
            self._base(backdrop),
            key=f"{self.key}/{self.place}/{bool(drawn)}",
            height=height,
            use_container_width=True,
            returned_objects=["all_drawings"] if drawn else [],
            feature_group_to_add=shown,
        )

    def _base(self, backdrop: Overlay | None) -> folium.Map:
        base, root = folium.Map(tiles=None, max_zoom=_MAX_ZOOM), route_prefix()
        base.default_js = [("leaflet", f"{root}/leaflet/leaflet.js"), ("map", f"{root}/assets/map.js")]
        base.default_css = [("leaflet", f"{root}/leaflet/leaflet.css"), ("map", f"{root}/assets/map.css")]
        offline = self._tile_layer(backdrop, 0) if backdrop else folium.FeatureGroup()
        offline.layer_name, offline.overlay = "Hillshade" if backdrop else "No backdrop", False
        offline.add_to(base)
        if self.grid.crs:
            for name, provider in _ONLINE.items():
                folium.TileLayer(provider, name=name, show=False, z_index=0).add_to(base)
            folium.LayerControl(autoZIndex=False).add_to(base)  # or backdrops would cover the overlays
        base.add_child(_Script(f'slopewise.start(map_div, {self.bounds}, "{digest(self.key, self.grid)}")'))
        return base

    def _tile_layer(self, overlay: Overlay, level: int) -> folium.TileLayer:
        version = digest(overlay.path, overlay.path.stat().st_mtime_ns, overlay.style)
        token = issue_token(TileSource(partial(render_tile, overlay), version), version, files=[overlay.path])
        url = f"{route_prefix()}/tiles/{token}/{{z}}/{{x}}/{{y}}.png"
        extent: dict[str, Any] = {"bounds": self.bounds} if self.bounds[1][1] <= 180 else {}
        return folium.TileLayer(
            url, attr="Slopewise", opacity=overlay.opacity, max_zoom=_MAX_ZOOM, z_index=level, **extent
        )

    def _describe(self, pane: MapPane, latitude: float, longitude: float, why: bool) -> list[tuple[str, str]]:
        x, y = self.degrees.transform(longitude, latitude, direction="INVERSE")
        if not np.isfinite([x, y]).all() or self.grid.cells_at([[x, y]])[0] < 0:
            return []
        if why:
            return pane.explain(x, y) if pane.explain else []
        place = f"{latitude:.5f}, {longitude:.5f}" if self.grid.crs else f"x {x:,.0f}, y {y:,.0f}"
        return [*pane.describe(x, y), ("Place", place)]

    def _find(self, text: str) -> tuple[float, float]:
        longitude, latitude = self.to_degrees(np.array([parse_coordinates(text, self.grid)]))[0].tolist()
        return latitude, longitude
