"""The Units page's parts."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from slopewise.display.charts import data as data_charts
from slopewise.display.names import format_area, format_rounded
from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer
from slopewise.study.folder import Study
from slopewise.study.settings.study import UnitSettings
from slopewise.units.scale import scale_quality, suggested_thresholds
from slopewise.units.settings import SlopeUnitSettings
from slopewise.units.slope_units import cut_slope_units
from slopewise.units.unit_map import UnitMap
from slopewise.web import session
from slopewise.web.downloads import show_download
from slopewise.web.maps import overlays, popups
from slopewise.web.maps.leaflet import show_map
from slopewise.web.widgets import charts
from slopewise.web.widgets.forms import show_bound_widget, show_settings_form
from slopewise.web.widgets.progress import page_progress_bar
from slopewise.web.widgets.tables import bullet_list
from slopewise.workflow.inputs.editing import validate_and_save
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.slope_units import write_study_units, write_unit_raster

_KINDS = {"cells": "Grid cells", "slope_units": "Slope units", "polygons": "My polygons"}
_MEANINGS = {"Aspect variance": "How much the ground within a unit faces different ways, from 0 to 1."}
_SCALE_FIELDS = ("threshold_m2", "count")
_SLIDER_STOPS = 16


def show_unit_kind_selector(study: Study) -> None:
    settings = study.settings
    possible = {"cells": True, "slope_units": settings.dem, "polygons": settings.units.path}
    show_bound_widget(
        st.segmented_control,
        "The study is modelled on",
        settings.units.kind,
        lambda kind: apply_unit_settings(kind=kind),
        "unit_kind",
        options=[kind for kind in _KINDS if possible[kind]],
        format_func=_KINDS.get,
        required=True,
    )


def show_current_units(prepared: Prepared) -> None:
    if prepared.study_units.unit_map:
        _own_polygons(prepared, prepared.study_units.unit_map)
    elif prepared.grid:
        _cells(prepared.grid)
    else:
        _rows(prepared)


def _cells(grid: Grid) -> None:
    st.write(
        f"The ground is cut into squares of {format_rounded(grid.cell_m)} m, and each gets its own score. This gives the "
        "finest map and suits most studies."
    )
    _metrics({"Cell size": f"{format_rounded(grid.cell_m)} m", "Grid": f"{grid.width:,} by {grid.height:,}"})


def _rows(prepared: Prepared) -> None:
    slides = int(prepared.samples.label.sum())
    st.write("In a table of samples, each row is a unit, so there is nothing to choose here.")
    _metrics({"With a landslide": f"{slides:,}", "Without": f"{len(prepared.samples) - slides:,}"})
    st.caption(
        "Rows are scored but not mapped. A map needs the rows as polygons, or a study of rasters; slope units "
        "need an elevation model and the landslides' places."
    )


def preview_unit_settings(study: Study) -> UnitSettings:
    """Return the settings that were last tried out and could be cut. The study keeps its own until they are adopted."""
    return replace(study.settings.units, **_trial().accepted)


@dataclass
class _Trial:
    """Changes to the study's unit settings: those that units were cut with, and those that wait for their cut."""

    accepted: dict[str, Any] = field(default_factory=dict)
    pending: dict[str, Any] = field(default_factory=dict)


def _trial() -> _Trial:
    return st.session_state.setdefault(f"{session.study_id()}/tried", _Trial())


def _try(**changes: Any) -> None:
    study, trial = session.current_study(), _trial()
    study.changed(
        units=replace(preview_unit_settings(study), **trial.pending | changes)
    )  # refuses a bad value
    trial.pending = trial.pending | changes


def apply_unit_settings(**changes: Any) -> None:
    """Adopt what is being tried out, with these changes on top. Other keys stay as they are on disk."""
    validate_and_save(
        session.current_study(), lambda now: now.changed(units=replace(preview_unit_settings(now), **changes))
    )
    st.session_state.pop(f"{session.study_id()}/tried", None)


def _cut(study: Study, dem: Layer, settings: UnitSettings) -> UnitMap:
    """Cut the units that are being tried out. A change that the DEM does not allow is refused and taken back."""
    trial = _trial()
    pending = trial.pending
    try:
        with page_progress_bar() as report:
            unit_map = cut_slope_units(dem, settings.slope_unit_settings(), study.cache, report)
    except InputError as error:
        if not pending:
            raise
        session.defer_input_error(error)
        trial.pending = {}
        st.rerun()
    if trial.pending is pending:  # or the user has changed another setting during the cut
        trial.accepted, trial.pending = trial.accepted | pending, {}
    return unit_map


def show_slope_unit_explorer(study: Study, prepared: Prepared, dem: Layer) -> None:
    settings = replace(preview_unit_settings(study), **_trial().pending)
    st.caption("A slope unit is one face of a hill, from a valley line up to the ridge, and gets one score.")
    left, right = st.columns([3, 2])
    with right:
        scale, figures = st.container(), st.container()
        with st.expander("How units are cut"):
            others = [one.name for one in fields(SlopeUnitSettings) if one.name not in _SCALE_FIELDS]
            show_settings_form(
                settings, lambda name, value: _try(**{name: value}), "units", only=others, columns=2
            )
    with scale:
        slider, exact = st.container(), st.container()
    with exact:
        show_settings_form(
            settings, _try_scale, "units", only=_SCALE_FIELDS, columns=2, placeholder="Automatic"
        )
    with figures:
        unit_map = _cut(study, dem, settings)
    with slider:
        stops = sorted({*suggested_thresholds(dem, study.cache, _SLIDER_STOPS), unit_map.threshold_m2 or 0})
        help_text = (
            "The catchment area at which a stream begins. Clear both boxes below for the automatic scale."
        )
        save = partial(_try_scale, "threshold_m2")
        show_bound_widget(
            st.select_slider,
            "Scale",
            unit_map.threshold_m2,
            save,
            "scale",
            options=stops,
            format_func=format_area,
            help=help_text,
        )
    wanted = replace(settings, kind="slope_units")
    with figures:
        is_in_use = wanted == study.settings.units
        label = "These units are in use" if is_in_use else "Use these units"
        st.button(
            label,
            type="primary",
            disabled=is_in_use or study.read_only,
            on_click=session.guard_callback(
                lambda: apply_unit_settings(**_trial().pending, kind="slope_units")
            ),
        )
        _figures(unit_map, {"Aspect variance": f"{scale_quality(dem, unit_map, study.cache).variance:.3f}"})
    with left:
        _outline_map(prepared, unit_map)
        _downloads(prepared if is_in_use else None, unit_map)


def _try_scale(name: str, value: float | None) -> None:
    _try(**dict.fromkeys(_SCALE_FIELDS) | {name: value})


def _own_polygons(prepared: Prepared, unit_map: UnitMap) -> None:
    left, right = st.columns([3, 2])
    with left:
        _outline_map(prepared, unit_map)
        _downloads(prepared, unit_map)
    with right:
        _figures(unit_map, {})


def _outline_map(prepared: Prepared, unit_map: UnitMap) -> None:
    outlines = overlays.unit_outline_overlay(unit_map, "#b3261e", plains=unit_map.has_plains)
    show_map(
        unit_map.labels.grid,
        overlays.hillshade_overlay(prepared),
        [outlines],
        partial(popups.describe_unit_at, unit_map),
        "units",
        460,
    )


def _figures(unit_map: UnitMap, more: dict[str, str]) -> None:
    figures = {
        "Units": f"{unit_map.count:,}",
        "Median area": format_area(float(np.median(unit_map.area_m2))),
    } | more
    _metrics(figures)
    charts.show_chart(data_charts.plot_unit_sizes(unit_map.area_m2), "unit sizes")
    st.caption(bullet_list(unit_map.notes))


def _metrics(figures: dict[str, str]) -> None:
    with st.container(horizontal=True, gap="medium"):
        for name, figure in figures.items():
            st.metric(name, figure, help=_MEANINGS.get(name), width="content")


def _downloads(prepared: Prepared | None, unit_map: UnitMap) -> None:
    def content(name: str, write: Callable[[Path], None]) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, name))
            return Path(folder, name).read_bytes()

    with st.container(horizontal=True, vertical_alignment="center"):
        show_download(
            "GeoTIFF",
            partial(content, "units.tif", partial(write_unit_raster, unit_map=unit_map)),
            "units.tif",
        )
        if prepared:
            write = partial(write_study_units, prepared=prepared)
            show_download("GeoPackage with factors", partial(content, "units.gpkg", write), "units.gpkg")
        else:
            st.caption("Use these units to download them as polygons with their factors.")
