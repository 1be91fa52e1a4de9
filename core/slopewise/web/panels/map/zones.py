"""The Map page's zone settings, zone tables and downloads."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from slopewise.display.map_columns import MAP_COLUMNS
from slopewise.display.names import run_name_title
from slopewise.study.folder import safe_file_name
from slopewise.study.runs import reading
from slopewise.web import session
from slopewise.web.downloads import show_download
from slopewise.web.markdown import escape_markdown
from slopewise.web.panels.map.layers import RunLayers
from slopewise.web.widgets.forms import show_settings_form
from slopewise.web.widgets.tables import bullet_list, show_table
from slopewise.workflow.maps import uncertainty
from slopewise.workflow.maps.polygons import cached_zone_geopackage
from slopewise.workflow.settings_edits import with_zone_setting


def show_zone_settings(shown: RunLayers) -> None:
    """Draw the settings of the zones. They are the study's, so every page, download and report follows them."""
    settings, layers = shown.study.settings.zones, shown.prepared.layers
    fields = ["method", "breaks" if settings.breaks else "classes", "min_area_m2"]
    fields += (
        ["confidence"]
        if settings.effective_method == "landslides_captured" and not shown.run.is_from_earlier_version
        else []
    )
    fields += ["reach_angle_deg"] if layers and layers.dem else []
    settings = replace(settings, method=settings.effective_method)
    with st.expander("Change how the zones are cut"):
        show_settings_form(settings, partial(_save, shown.zone_map.breaks), "zones", only=fields)
        st.caption("The zones are redrawn at once, here and on every other page. No model is trained again.")


def show_zone_tables(shown: list[RunLayers]) -> None:
    """Draw each shown run's table of area and landslides by zone, with its notes and GIS downloads."""
    st.caption(
        "Judge the map by the *unseen* landslides, which were scored by a model that had not learnt from them. "
        "The *training* columns count the landslides that the model did learn from, so they make the map look "
        "better than it is. A density of 2 means twice as many landslides as on average ground."
    )
    for one in shown:
        if len(shown) > 1:
            st.markdown(
                f"**{escape_markdown(run_name_title(one.run.name))}.** {escape_markdown(one.zone_map.headline)}"
            )
        _show_zone_table(one)


def _show_zone_table(shown: RunLayers) -> None:
    zoned = shown.zone_map
    on = [zoned.shown_on.replace(",", "").replace(" ", "-")] * zoned.is_switched
    stem = "-".join([safe_file_name(shown.run.name), *on])
    show_table(zoned.table, f"{stem}-zones", columns=MAP_COLUMNS)

    def package() -> bytes:
        overlays = {"debris_reach": shown.runout, "unsearched_ground": shown.unsearched}
        return cached_zone_geopackage(shown.study, zoned, overlays).read_bytes()

    if notes := [*zoned.zoning_notes, *shown.run.notes, *filter(None, [shown.study.settings.credit])]:
        st.caption(bullet_list(notes))
    with st.container(horizontal=True):
        show_download("Score GeoTIFF", zoned.scores_path, f"{stem}-{reading.SUSCEPTIBILITY_FILE}")
        show_download("Zones GeoTIFF", zoned.path, f"{stem}-{reading.ZONES_FILE}")
        show_download("Zone polygons", package, f"{stem}-zones.gpkg")
        if shown.is_computed("uncertainty"):
            spread = uncertainty.uncertainty(shown.study, shown.run, shown.prepared)
            show_download("Uncertainty GeoTIFF", spread.path, f"{stem}-uncertainty.tif")


def _save(shown_breaks: tuple[float, ...], name: str, value: Any) -> None:
    session.update_study(lambda now: with_zone_setting(now, shown_breaks, name, value))
