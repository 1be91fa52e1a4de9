"""The Units page's choice of mapping units, and its preview of slope units at any scale."""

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
from slopewise.web.controls import choice_title, require_control
from slopewise.web.downloads import show_download
from slopewise.web.maps import overlays, popups
from slopewise.web.maps.leaflet import show_map
from slopewise.web.widgets import charts
from slopewise.web.widgets.controlled import refuse_last_edit
from slopewise.web.widgets.forms import show_bound_widget, show_settings_form
from slopewise.web.widgets.progress import page_progress_bar
from slopewise.web.widgets.tables import bullet_list
from slopewise.workflow.inputs.editing import validate_and_save
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.slope_units import write_study_units, write_unit_raster

_MEANINGS = {
    "Aspect variance": "From 0, if the ground within each unit faces one way, to 1, if it faces every way."
}
_SCALE_FIELDS = ("threshold_m2", "count")
_SLIDER_STOPS = 16


def show_unit_kind_selector(study: Study) -> None:
    """Draw the choice between cells, slope units and the user's polygons, as far as the study allows them."""
    settings = study.settings
    possible = {"cells": True, "slope_units": settings.dem, "polygons": settings.units.path}
    show_bound_widget(
        st.segmented_control,
        require_control("kind", "units").label,
        settings.units.kind,
        lambda kind: apply_unit_settings(kind=kind),
        "unit_kind",
        options=[kind for kind in possible if possible[kind]],
        format_func=choice_title,
        required=True,
    )


def show_current_units(prepared: Prepared) -> None:
    """Describe the units that the study uses: its polygons, its cells or its table's rows."""
    if prepared.study_units.unit_map:
        _show_own_polygons(prepared, prepared.study_units.unit_map)
    elif prepared.grid:
        _show_cells(prepared.grid)
    else:
        _show_rows(prepared)


def _show_cells(grid: Grid) -> None:
    st.write(
        f"The ground is cut into squares of {format_rounded(grid.cell_m)} m, and each gets its own score. "
        "This gives the finest map and suits most studies."
    )
    _show_metrics(
        {"Cell size": f"{format_rounded(grid.cell_m)} m", "Grid": f"{grid.width:,} by {grid.height:,}"}
    )


def _show_rows(prepared: Prepared) -> None:
    landslides = int(prepared.samples.label.sum())
    st.write("In a table of samples, each row is a unit, so there is nothing to choose here.")
    _show_metrics(
        {
            "With a landslide": f"{landslides:,}",
            "Without a landslide": f"{len(prepared.samples) - landslides:,}",
        }
    )
    st.caption(
        "Rows get scores but no map. To make a map, give the rows as polygons, or start a study from rasters. "
        "Slope units need an elevation model and the locations of the landslides."
    )


def preview_unit_settings(study: Study) -> UnitSettings:
    """Return the last previewed settings that gave units. The study keeps its own until these are applied."""
    return replace(study.settings.units, **_preview().accepted)


@dataclass
class _UnitPreview:
    """Unsaved changes to the unit settings: those that gave units, and those that are yet to be tried."""

    accepted: dict[str, Any] = field(default_factory=dict)
    pending: dict[str, Any] = field(default_factory=dict)


def _preview() -> _UnitPreview:
    return st.session_state.setdefault(f"{session.study_id()}/unit preview", _UnitPreview())


def _preview_settings(**changes: Any) -> None:
    """Add changes to the preview, without saving them."""
    study, preview = session.current_study(), _preview()
    units = replace(preview_unit_settings(study), **preview.pending | changes)
    study.changed(units=units)  # refuses a bad value
    preview.pending = preview.pending | changes


def apply_unit_settings(**changes: Any) -> None:
    """Save the previewed unit settings, with these changes on top. Other keys stay as they are on disk."""
    validate_and_save(
        session.current_study(), lambda now: now.changed(units=replace(preview_unit_settings(now), **changes))
    )
    st.session_state.pop(f"{session.study_id()}/unit preview", None)


def _delineate(study: Study, dem: Layer, settings: UnitSettings) -> UnitMap:
    """Delineate the previewed slope units. A change that the DEM does not allow is refused and taken back."""
    preview = _preview()
    pending = preview.pending
    try:
        with page_progress_bar() as report:
            unit_map = cut_slope_units(dem, settings.slope_unit_settings(), study.cache, report)
    except InputError as error:
        if not pending:
            raise
        refuse_last_edit(error)
        preview.pending = {}
        st.rerun()
    if preview.pending is pending:  # or the user has changed another setting during the cut
        preview.accepted, preview.pending = preview.accepted | pending, {}
    return unit_map


def show_slope_unit_explorer(study: Study, prepared: Prepared, dem: Layer) -> None:
    """Draw slope units at the scale that the user chooses, with their statistics and a button to use them."""
    settings = replace(preview_unit_settings(study), **_preview().pending)
    st.caption("A slope unit is one face of a hill, from a valley line up to the ridge, and gets one score.")
    left, right = st.columns([3, 2])
    with right:
        scale, figures = st.container(), st.container()
        with st.expander("How units are cut"):
            others = [one.name for one in fields(SlopeUnitSettings) if one.name not in _SCALE_FIELDS]
            show_settings_form(
                settings,
                lambda name, value: _preview_settings(**{name: value}),
                "units",
                only=others,
                columns=2,
            )
    with scale:
        slider, exact = st.container(), st.container()
    with exact:
        show_settings_form(
            settings, _preview_scale, "units", only=_SCALE_FIELDS, columns=2, placeholder="Automatic"
        )
    with figures:
        unit_map = _delineate(study, dem, settings)
    with slider:
        stops = sorted({*suggested_thresholds(dem, study.cache, _SLIDER_STOPS), unit_map.threshold_m2 or 0})
        help_text = (
            "The catchment area at which a stream begins. A larger one gives fewer and larger units. Clear both "
            "boxes below for the automatic scale."
        )
        save = partial(_preview_scale, "threshold_m2")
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
                lambda: apply_unit_settings(**_preview().pending, kind="slope_units")
            ),
        )
        _show_unit_statistics(
            unit_map, {"Aspect variance": f"{scale_quality(dem, unit_map, study.cache).variance:.3f}"}
        )
    with left:
        _show_outline_map(prepared, unit_map)
        _show_downloads(prepared if is_in_use else None, unit_map)


def _preview_scale(name: str, value: float | None) -> None:
    """Preview a scale that is given by a threshold or by a count of units, and clear the other of the two."""
    _preview_settings(**dict.fromkeys(_SCALE_FIELDS) | {name: value})


def _show_own_polygons(prepared: Prepared, unit_map: UnitMap) -> None:
    left, right = st.columns([3, 2])
    with left:
        _show_outline_map(prepared, unit_map)
        _show_downloads(prepared, unit_map)
    with right:
        _show_unit_statistics(unit_map, {})


def _show_outline_map(prepared: Prepared, unit_map: UnitMap) -> None:
    outlines = overlays.unit_outline_overlay(unit_map, "#b3261e", plains=unit_map.has_plains)
    show_map(
        unit_map.labels.grid,
        overlays.hillshade_overlay(prepared),
        [outlines],
        partial(popups.describe_unit_at, unit_map),
        "units",
        460,
    )


def _show_unit_statistics(unit_map: UnitMap, more: dict[str, str]) -> None:
    figures = {
        "Units": f"{unit_map.count:,}",
        "Median area": format_area(float(np.median(unit_map.area_m2))),
    } | more
    _show_metrics(figures)
    charts.show_chart(data_charts.plot_unit_sizes(unit_map.area_m2), "unit sizes")
    st.caption(bullet_list(unit_map.notes))


def _show_metrics(figures: dict[str, str]) -> None:
    with st.container(horizontal=True, gap="medium"):
        for name, figure in figures.items():
            st.metric(name, figure, help=_MEANINGS.get(name), width="content")


def _show_downloads(prepared: Prepared | None, unit_map: UnitMap) -> None:
    """Draw the units' downloads. `prepared` is None for previewed units, which have no factors yet."""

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
            st.caption("Press Use these units first to download them as polygons with their factors.")
