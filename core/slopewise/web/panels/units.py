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
from slopewise.display.text import area, number
from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer
from slopewise.study.folder import Study
from slopewise.study.settings import UnitSettings
from slopewise.units.scale import scale_quality, suggested_thresholds
from slopewise.units.settings import SlopeUnitSettings
from slopewise.units.slope_units import cut_slope_units
from slopewise.units.unit_map import UnitMap
from slopewise.web import charts, session
from slopewise.web.downloads import download
from slopewise.web.forms import bound, settings_form
from slopewise.web.maps import overlays, popups
from slopewise.web.maps.leaflet import show_map
from slopewise.web.progress import progress_bar
from slopewise.web.tables import bullets
from slopewise.workflow.intake import adopt
from slopewise.workflow.preparation import Prepared
from slopewise.workflow.unit_export import write_study_units, write_unit_raster

_KINDS = {"cells": "Grid cells", "slope_units": "Slope units", "polygons": "My polygons"}
_MEANINGS = {"Aspect variance": "How much the ground within a unit faces different ways, from 0 to 1."}
_SCALE_FIELDS = ("threshold_m2", "count")
_SLIDER_STOPS = 16


def kind_picker(study: Study) -> None:
    settings = study.settings
    possible = {"cells": True, "slope_units": settings.dem, "polygons": settings.units.path}
    bound(
        st.segmented_control,
        "The study is modelled on",
        settings.units.kind,
        lambda kind: use_units(kind=kind),
        "unit_kind",
        options=[kind for kind in _KINDS if possible[kind]],
        format_func=_KINDS.get,
        required=True,
    )


def in_use(prepared: Prepared) -> None:
    if prepared.built.unit_map:
        _own_polygons(prepared, prepared.built.unit_map)
    elif prepared.grid:
        _cells(prepared.grid)
    else:
        _rows(prepared)


def _cells(grid: Grid) -> None:
    st.write(
        f"The ground is cut into squares of {number(grid.cell_m)} m, and each gets its own score. This gives the "
        "finest map and suits most studies."
    )
    _metrics({"Cell size": f"{number(grid.cell_m)} m", "Grid": f"{grid.width:,} by {grid.height:,}"})


def _rows(prepared: Prepared) -> None:
    slides = int(prepared.samples.label.sum())
    st.write("In a table of samples, each row is a unit, so there is nothing to choose here.")
    _metrics({"With a landslide": f"{slides:,}", "Without": f"{len(prepared.samples) - slides:,}"})
    st.caption(
        "Rows are scored but not mapped. A map needs the rows as polygons, or a study of rasters; slope units "
        "need an elevation model and the landslides' places."
    )


def tried(study: Study) -> UnitSettings:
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
    study, trial = session.open_study(), _trial()
    study.changed(units=replace(tried(study), **trial.pending | changes))  # refuses a bad value
    trial.pending = trial.pending | changes


def use_units(**changes: Any) -> None:
    """Adopt what is being tried out, with these changes on top. Other keys stay as they are on disk."""
    adopt(session.open_study(), lambda now: now.changed(units=replace(tried(now), **changes)))
    st.session_state.pop(f"{session.study_id()}/tried", None)


def _cut(study: Study, dem: Layer, settings: UnitSettings) -> UnitMap:
    """Cut the units that are being tried out. A change that the DEM does not allow is refused and taken back."""
    trial = _trial()
    pending = trial.pending
    try:
        with progress_bar() as report:
            unit_map = cut_slope_units(dem, settings.for_cutting(), study.cache, report)
    except InputError as error:
        if not pending:
            raise
        session.refuse(error)
        trial.pending = {}
        st.rerun()
    if trial.pending is pending:  # or the user has changed another setting during the cut
        trial.accepted, trial.pending = trial.accepted | pending, {}
    return unit_map


def explorer(study: Study, prepared: Prepared, dem: Layer) -> None:
    settings = replace(tried(study), **_trial().pending)
    st.caption("A slope unit is one face of a hill, from a valley line up to the ridge, and gets one score.")
    left, right = st.columns([3, 2])
    with right:
        scale, figures = st.container(), st.container()
        with st.expander("How units are cut"):
            others = [one.name for one in fields(SlopeUnitSettings) if one.name not in _SCALE_FIELDS]
            settings_form(
                settings, lambda name, value: _try(**{name: value}), "units", only=others, columns=2
            )
    with scale:
        slider, exact = st.container(), st.container()
    with exact:
        settings_form(settings, _try_scale, "units", only=_SCALE_FIELDS, columns=2, unset="Automatic")
    with figures:
        unit_map = _cut(study, dem, settings)
    with slider:
        stops = sorted({*suggested_thresholds(dem, study.cache, _SLIDER_STOPS), unit_map.threshold_m2 or 0})
        help_text = (
            "The catchment area at which a stream begins. Clear both boxes below for the automatic scale."
        )
        save = partial(_try_scale, "threshold_m2")
        bound(
            st.select_slider,
            "Scale",
            unit_map.threshold_m2,
            save,
            "scale",
            options=stops,
            format_func=area,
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
            on_click=session.guarded(lambda: use_units(**_trial().pending, kind="slope_units")),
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
    outlines = overlays.outlines(unit_map, "#b3261e", plains=unit_map.has_plains)
    show_map(
        unit_map.labels.grid,
        overlays.backdrop(prepared),
        [outlines],
        partial(popups.of_unit, unit_map),
        "units",
        460,
    )


def _figures(unit_map: UnitMap, more: dict[str, str]) -> None:
    figures = {"Units": f"{unit_map.count:,}", "Median area": area(float(np.median(unit_map.area_m2)))} | more
    _metrics(figures)
    charts.show(data_charts.unit_sizes(unit_map.area_m2), "unit sizes")
    st.caption(bullets(unit_map.notes))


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
        download(
            "GeoTIFF",
            partial(content, "units.tif", partial(write_unit_raster, unit_map=unit_map)),
            "units.tif",
        )
        if prepared:
            write = partial(write_study_units, prepared=prepared)
            download("GeoPackage with factors", partial(content, "units.gpkg", write), "units.gpkg")
        else:
            st.caption("Use these units to download them as polygons with their factors.")
