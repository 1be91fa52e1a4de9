"""How the zones are cut, what they hold, and their files."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from slopewise.display.map_columns import MAP_COLUMNS
from slopewise.display.text import run_name_title
from slopewise.errors import InputError
from slopewise.study import results
from slopewise.study.folder import file_name
from slopewise.web import session
from slopewise.web.downloads import download
from slopewise.web.forms import settings_form
from slopewise.web.panels.map_layers import RunLayers
from slopewise.web.tables import bullets, show_table
from slopewise.web.text import plain
from slopewise.workflow.maps import doubts
from slopewise.workflow.maps.polygons import write_zone_package


def zone_settings(shown: RunLayers) -> None:
    """The settings are the study's, so every page, download and report follows them."""
    settings, layers = shown.study.settings.zones, shown.prepared.layers
    fields = ["method", "breaks" if settings.breaks else "classes", "min_area_m2"]
    fields += (
        ["confidence"] if settings.used_method == "landslides_captured" and not shown.run.is_earlier else []
    )
    fields += ["reach_angle_deg"] if layers and layers.dem else []
    settings = replace(settings, method=settings.used_method)
    with st.expander("Change how the zones are cut"):
        settings_form(settings, partial(_save, shown.zoned.breaks), "zones", only=fields)
        st.caption("The zones are redrawn at once, here and on every other page. No model is trained again.")


def zone_tables(shown: list[RunLayers]) -> None:
    st.caption(
        "*Unseen* landslides were each scored by a model that had not learnt from them, and are the figures to go "
        "by; *fitted* ones flatter. A density of 2 means twice as many landslides as on average ground."
    )
    for one in shown:
        if len(shown) > 1:
            st.markdown(f"**{plain(run_name_title(one.run.name))}.** {plain(one.zoned.finding)}")
        _zone_table(one)


def _zone_table(shown: RunLayers) -> None:
    zoned, stem = shown.zoned, file_name(shown.run.name)
    show_table(zoned.table, f"{stem}-zones", columns=MAP_COLUMNS)

    def package() -> bytes:
        overlays = {"debris_reach": shown.reach, "unsearched_ground": shown.unsearched}
        key = zoned.key, [marked and marked.layer.path.name for marked in overlays.values()]
        write = partial(write_zone_package, zoned=zoned, overlays=overlays)
        return shown.study.cache.file("zone package", key, make=write, suffix=".gpkg").read_bytes()

    if notes := [*zoned.drawing_notes, *shown.run.notes, *filter(None, [shown.study.settings.credit])]:
        st.caption(bullets(notes))
    with st.container(horizontal=True):
        download("Score GeoTIFF", zoned.scores, f"{stem}-{results.SUSCEPTIBILITY}")
        download("Zones GeoTIFF", zoned.path, f"{stem}-{results.ZONES}")
        download("Zone polygons", package, f"{stem}-zones.gpkg")
        if shown.is_made("uncertainty"):
            spread = doubts.uncertainty(shown.study, shown.run, shown.prepared)
            download("Uncertainty GeoTIFF", spread.path, f"{stem}-uncertainty.tif")


def _save(shown_breaks: tuple[float, ...], name: str, value: Any) -> None:
    """Typed breaks start from those on the map, and go when another method is picked."""
    changes = {name: value}
    if name == "method":
        start = sorted({float(f"{score:.3g}") for score in shown_breaks} - {0, 1})
        changes["breaks"] = () if value != "typed" else tuple(start) if len(start) > 1 else (0.3, 0.6)
    try:
        session.update(lambda study: study.changed(zones=vars(replace(study.settings.zones, **changes))))
    except ValueError as error:
        raise InputError(f"Not saved: {error}.") from None
