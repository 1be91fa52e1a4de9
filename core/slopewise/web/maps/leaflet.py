"""The map on a page. Panning and clicking stay in the browser, and never rerun the page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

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

_ONLINE = {
    "Streets (online)": "OpenStreetMap.Mapnik",
    "Topographic (online)": "OpenTopoMap",
    "Satellite (online)": "Esri.WorldImagery",
}
_MAX_ZOOM = 20


@dataclass(frozen=True)
class MapPane:
    """One of several maps in a row. `title` is plain text, and `describe` returns a popup's rows for an x and y.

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
    """Draw a map of the overlays. They change in place when the page reruns, so the view stays put.

    `describe` returns a popup's rows for an x and y. `shapes`, a few geometries in the grid's CRS, are outlined on top.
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
    """Draw maps side by side that pan and zoom in step. A click on one opens the same place on all."""
    for position, (column, pane) in enumerate(zip(st.columns(len(panes), gap="xsmall"), panes, strict=True)):
        with column:
            MapFrame(grid, key, position).show(backdrop, pane, height, shapes)


def show_drawing_map(
    grid: Grid,
    backdrop: Overlay | None,
    overlays: Sequence[Overlay],
    key: str,
    height: int = 480,
) -> shapely.Geometry | None:
    """Draw a map on which the user clicks a polygon. Return it in the grid's CRS, or None until there is one.

    The page reruns when the polygon is finished or cleared. Another `key` starts afresh.
    """
    drawing_map = MapFrame(grid, key)
    answer = drawing_map.show(backdrop, MapPane("", overlays, lambda x, y: []), height, (), draws=True)
    if not (features := answer.get("all_drawings")):
        return None
    outline = shapely.Polygon(drawing_map.to_grid(features[0]["geometry"]["coordinates"]))
    # An outline that crosses itself keeps all that it encloses.
    return shapely.make_valid(outline, method="structure", keep_collapsed=False) or None


def offer_tiles(overlay: Overlay) -> str:
    """Issue a token for an overlay's tiles, and return the template of their addresses."""
    version = digest(overlay.path, overlay.path.stat().st_mtime_ns, overlay.style)
    token = issue_token(TileSource(partial(render_tile, overlay), version), version, files=[overlay.path])
    return f"{route_prefix()}/tiles/{token}/{{z}}/{{x}}/{{y}}.png"


@lru_cache(16)
def _to_degrees(grid: Grid) -> Transformer:
    return Transformer.from_crs(display_crs(grid), "EPSG:4326", always_xy=True)


class MapFrame:
    """The map at one `position` in the row of maps called `key`."""

    def __init__(self, grid: Grid, key: str, position: int = 0) -> None:
        self.grid, self.key, self.position = grid, key, position
        self.degrees = _to_degrees(grid)
        west, south, east, north = self.degrees.transform_bounds(*grid.bounds)
        self.bounds = [[south, west], [north, east if east > west else east + 360]]

    def to_grid(self, lon_lat: Sequence[Sequence[float]]) -> np.ndarray:
        """Convert the longitudes and latitudes of a drawing to rows of x and y in the grid's CRS."""
        longitude, latitude = np.array(lon_lat, np.float64).T
        points = np.column_stack(self.degrees.transform(longitude, latitude, direction="INVERSE"))
        if not np.isfinite(points).all():
            raise InputError("The drawing lies far outside the study area. Draw it again on the map.")
        return points

    def to_degrees(self, xy: np.ndarray) -> np.ndarray:
        """Convert rows of x and y to longitude and latitude. Longitudes run on past 180°, as the bounds do."""
        longitude, latitude = self.degrees.transform(*xy.T)
        return np.column_stack([longitude + 360 * (longitude < self.bounds[0][1] - 180), latitude])

    def show(
        self,
        backdrop: Overlay | None,
        pane: MapPane,
        height: int,
        shapes: Sequence[shapely.Geometry],
        draws: bool = False,
    ) -> dict[str, Any]:
        """Draw the map with its overlays, and return what streamlit-folium reports of it."""
        shown = folium.FeatureGroup()
        for level, overlay in enumerate(pane.overlays, 1):
            self._tile_layer(overlay, level).add_to(shown)
        shown.add_child(_Script('slopewise.show("{}", "{}")'.format(*self.offer_view(pane, shapes, draws))))
        return st_folium(
            self.base(backdrop),
            key=f"{self.key}/{self.position}/{draws}",
            height=height,
            use_container_width=True,
            returned_objects=["all_drawings"] if draws else [],
            feature_group_to_add=shown,
        )

    def offer_view(
        self, pane: MapPane, shapes: Sequence[shapely.Geometry], draws: bool = False
    ) -> tuple[str, str]:
        """Issue a token for a pane's legends, shapes and look-ups, and return their address and version."""
        content = {
            "title": pane.title,
            "legends": [
                {"title": one.title, **one.style.legend()} for one in pane.overlays if one.title is not None
            ],
            "shapes": [shapely.transform(shape, self.to_degrees).__geo_interface__ for shape in shapes],
            "draws": draws,
            "explains": pane.explain is not None,
            "hint": "lat, lon or x, y" if self.grid.crs else "x, y",
        }
        view = MapView(content, lambda *place: self._describe(pane, *place), self._find)
        files = [overlay.path for overlay in pane.overlays]
        version = digest(self.key, self.position, self.grid, pane.overlays, content, file_versions(files))
        token = issue_token(view, version, tab_id(), files=files)
        return f"{route_prefix()}/views/{token}", version

    def base(self, backdrop: Overlay | None, extension: str = "") -> folium.Map:
        """Build the part of the map that stays between reruns: its scripts, its backdrops and their switch.

        `extension` names a script and a style sheet in assets/ that add to the map, through `slopewiseExtension`.
        """
        base, root = folium.Map(tiles=None, max_zoom=_MAX_ZOOM, fade_animation=not extension), route_prefix()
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
        if extension:
            base.default_js.append((extension, f"{root}/assets/{extension}.js"))
            base.default_css.append((extension, f"{root}/assets/{extension}.css"))
            base.add_child(_Script("slopewiseExtension(map_div)"))
        return base

    def _tile_layer(self, overlay: Overlay, level: int) -> folium.TileLayer:
        """Return the layer that fetches an overlay's tiles. A higher `level` lies on top."""
        return folium.TileLayer(offer_tiles(overlay), attr="Slopewise", **self.tile_options(overlay, level))

    def tile_options(self, overlay: Overlay, level: int) -> dict[str, Any]:
        """Return the options for an overlay's tiles, by folium's names."""
        extent = {"bounds": self.bounds} if self.bounds[1][1] <= 180 else {}
        return {"opacity": overlay.opacity, "max_zoom": _MAX_ZOOM, "z_index": level, **extent}

    def _describe(
        self, pane: MapPane, latitude: float, longitude: float, explain: bool
    ) -> list[tuple[str, str]]:
        """Return the popup's rows for a click, or with `explain` the slower ones. There are none off the grid."""
        x, y = self.degrees.transform(longitude, latitude, direction="INVERSE")
        if not np.isfinite([x, y]).all() or self.grid.cells_at([[x, y]])[0] < 0:
            return []
        if explain:
            return pane.explain(x, y) if pane.explain else []
        place = f"{latitude:.5f}, {longitude:.5f}" if self.grid.crs else f"x {x:,.0f}, y {y:,.0f}"
        return [*pane.describe(x, y), ("Place", place)]

    def _find(self, text: str) -> tuple[float, float]:
        """Return the latitude and longitude of typed coordinates."""
        longitude, latitude = self.to_degrees(np.array([parse_coordinates(text, self.grid)]))[0].tolist()
        return latitude, longitude
