"""The map on a page. Panning and clicking stay in the browser, and never rerun the page."""

from collections.abc import Callable, Sequence
from typing import Any

import folium
import numpy as np
from folium.template import Template
from pyproj import Transformer
from streamlit_folium import st_folium

from slopewise.geodata.grid import Grid
from slopewise.web.maps.routes import View, prefix, publish
from slopewise.web.maps.tiles import Overlay, display_crs

Describe = Callable[[float, float], list[tuple[str, str]]]

_ONLINE = {
    "Streets (online)": "OpenStreetMap.Mapnik",
    "Topographic (online)": "OpenTopoMap",
    "Satellite (online)": "Esri.WorldImagery",
}
_MAX_ZOOM = 20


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
    describe: Describe,
    key: str,
    height: int = 560,
) -> None:
    """`describe` gives a popup's rows for an x and y. Overlays change in place, so the view stays put."""
    to_degrees = Transformer.from_crs(display_crs(grid), "EPSG:4326", always_xy=True)
    west, south, east, north = to_degrees.transform_bounds(*grid.bounds)
    bounds = [[south, west], [north, east if east > west else east + 360]]

    base = folium.Map(tiles=None, control_scale=True, max_zoom=_MAX_ZOOM)
    base.default_js = [("leaflet", f"{prefix()}/leaflet/leaflet.js"), ("map", f"{prefix()}/assets/map.js")]
    base.default_css = [("leaflet", f"{prefix()}/leaflet/leaflet.css"), ("map", f"{prefix()}/assets/map.css")]
    offline = _tile_layer(backdrop, bounds, 0) if backdrop else folium.FeatureGroup()
    offline.layer_name, offline.overlay = "Hillshade" if backdrop else "No backdrop", False
    offline.add_to(base)
    if grid.crs:
        for name, provider in _ONLINE.items():
            folium.TileLayer(provider, name=name, show=False, z_index=0).add_to(base)
        folium.LayerControl().add_to(base)
    base.add_child(_Script(f"slopewise.start(map_div, {bounds})"))

    def describe_degrees(latitude: float, longitude: float) -> list[tuple[str, str]]:
        x, y = to_degrees.transform(longitude, latitude, direction="INVERSE")
        if not np.isfinite([x, y]).all() or grid.cells_at([[x, y]])[0] < 0:
            return []
        place = f"{latitude:.5f}, {longitude:.5f}" if grid.crs else f"x {x:,.0f}, y {y:,.0f}"
        return [*describe(x, y), ("Place", place)]

    legends = [{"title": one.title, **one.style.legend()} for one in overlays if one.title is not None]
    view = publish(View(legends, describe_degrees), key, overlays)
    shown = folium.FeatureGroup()
    for level, overlay in enumerate(overlays, 1):
        _tile_layer(overlay, bounds, level).add_to(shown)
    shown.add_child(_Script(f'slopewise.show("{prefix()}/views/{view}")'))
    st_folium(
        base,
        key=key,
        height=height,
        use_container_width=True,
        returned_objects=[],
        feature_group_to_add=shown,
    )


def _tile_layer(overlay: Overlay, bounds: list[list[float]], level: int) -> folium.TileLayer:
    token = publish(overlay, overlay.path, overlay.path.stat().st_mtime_ns, overlay.style)
    url = f"{prefix()}/tiles/{token}/{{z}}/{{x}}/{{y}}.png"
    extent: dict[str, Any] = {"bounds": bounds} if bounds[1][1] <= 180 else {}
    return folium.TileLayer(
        url, attr="Slopewise", opacity=overlay.opacity, max_zoom=_MAX_ZOOM, z_index=level, **extent
    )
