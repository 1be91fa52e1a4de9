"""How the zones are cut, what they hold, and their files."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from slopewise.display.map_columns import MAP_COLUMNS
from slopewise.display.names import run_name_title
from slopewise.errors import InputError
from slopewise.study.folder import safe_file_name
from slopewise.study.runs import reading
from slopewise.web import session
from slopewise.web.downloads import show_download
from slopewise.web.markdown import escape_markdown
from slopewise.web.panels.map.layers import RunLayers
from slopewise.web.widgets.forms import show_settings_form
from slopewise.web.widgets.tables import bullet_list, show_table
from slopewise.workflow.maps import uncertainty
from slopewise.workflow.maps.polygons import write_zone_geopackage


def show_zone_settings(shown: RunLayers) -> None:
    """The settings are the study's, so every page, download and report follows them."""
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
    st.caption(
        "*Unseen* landslides were each scored by a model that had not learnt from them, and are the figures to go "
        "by; *fitted* ones flatter. A density of 2 means twice as many landslides as on average ground."
    )
    for one in shown:
        if len(shown) > 1:
            st.markdown(
                f"**{escape_markdown(run_name_title(one.run.name))}.** {escape_markdown(one.zone_map.headline)}"
            )
        _zone_table(one)


def _zone_table(shown: RunLayers) -> None:
    zoned, stem = shown.zone_map, safe_file_name(shown.run.name)
    show_table(zoned.table, f"{stem}-zones", columns=MAP_COLUMNS)

    def package() -> bytes:
        overlays = {"debris_reach": shown.runout, "unsearched_ground": shown.unsearched}
        key = zoned.key, [marked and marked.layer.path.name for marked in overlays.values()]
        write = partial(write_zone_geopackage, zoned=zoned, overlays=overlays)
        return shown.study.cache.file("zone package", key, make=write, suffix=".gpkg").read_bytes()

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
    """Typed breaks start from those on the map, and go when another method is picked."""
    changes = {name: value}
    if name == "method":
        start = sorted({float(f"{score:.3g}") for score in shown_breaks} - {0, 1})
        changes["breaks"] = () if value != "typed" else tuple(start) if len(start) > 1 else (0.3, 0.6)
    try:
        session.update_study(
            lambda study: study.changed(zones=vars(replace(study.settings.zones, **changes)))
        )
    except ValueError as error:
        raise InputError(f"Not saved: {error}.") from None
