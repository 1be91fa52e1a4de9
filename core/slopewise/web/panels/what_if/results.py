"""A scenario's maps and tables, and all scenarios side by side."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
import shapely
import streamlit as st

from slopewise.display import symbology
from slopewise.display.charts.exposure import plot_scenario_areas
from slopewise.display.map_columns import ASSET_TITLES, MAP_COLUMNS
from slopewise.errors import InputError
from slopewise.geodata.layer import Layer
from slopewise.geodata.writing import export_layer
from slopewise.mapping.what_if import NO_ANSWER, OUT_OF_RANGE
from slopewise.study.folder import Study, safe_file_name
from slopewise.study.runs.reading import Run
from slopewise.study.scenarios import AddRoad, Scenario, read_scenarios
from slopewise.web import session
from slopewise.web.downloads import show_download
from slopewise.web.maps import overlays
from slopewise.web.maps.leaflet import MapPane, show_maps
from slopewise.web.maps.styles import HatchStyle, RampStyle
from slopewise.web.maps.tiles import Overlay
from slopewise.web.markdown import escape_markdown
from slopewise.web.widgets import charts
from slopewise.web.widgets.notices import show_warnings
from slopewise.web.widgets.progress import page_progress_bar
from slopewise.web.widgets.tables import bullet_list, show_table
from slopewise.workflow.maps.exposure import format_amount
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.scenarios import result as workflow
from slopewise.workflow.scenarios.result import ScenarioResult
from slopewise.workflow.scenarios.run import run_saved_scenarios, run_scenario

_STATES = (
    HatchStyle("Values unlike those in training", symbology.OUT_OF_RANGE_HATCHING, OUT_OF_RANGE),
    HatchStyle("No answer", symbology.NO_ANSWER_HATCHING, NO_ANSWER),
)


def show_scenario_result(study: Study, run: Run, prepared: Prepared, scenario: Scenario) -> None:
    """Score a scenario, and draw its summary, its maps before and after, its tables and its downloads."""
    try:
        with page_progress_bar() as report:
            result = run_scenario(study, run, prepared, scenario, report=report)
    except InputError as error:
        session.show_input_error(error)
        return
    exposure = workflow.exposure_change(study, result)
    finding, *details = result.summary
    st.markdown(
        f"**{escape_markdown(finding)}** {_describe_exposure(result, exposure)} :gray[{workflow.SCENARIO_CAVEAT}]"
    )
    show_warnings(result.warnings)
    _show_maps(prepared, result)
    st.markdown(bullet_list([*details, workflow.SCENARIO_NOTE]))
    show_warnings(result.before.warnings)

    zones, moves = st.columns([3, 2], gap="medium")
    with zones:
        st.subheader("Area by zone")
        show_table(result.zone_table, "scenario_zones", columns=MAP_COLUMNS)
    with moves:
        st.subheader("Ground that changes zone")
        show_table(result.transition_table, "scenario_moves", columns=MAP_COLUMNS)
    if exposure is not None:
        st.subheader("Exposure")
        show_table(exposure, "scenario_exposure", columns=MAP_COLUMNS)
    with st.container(horizontal=True):
        stem = safe_file_name(scenario.name)
        show_download("Score GeoTIFF", partial(_compressed_geotiff, result.scores_path), f"{stem} score.tif")
        show_download("Zones GeoTIFF", result.zones_path, f"{stem} zones.tif")
        show_download(
            "Difference GeoTIFF",
            partial(_compressed_geotiff, result.difference_path),
            f"{stem} difference.tif",
        )


def show_scenario_comparison(study: Study, run: Run, prepared: Prepared) -> None:
    """Draw all saved scenarios side by side, if the user asks: on a slow model, each may take a while."""
    if len(read_scenarios(study)) < 2 or not st.toggle("Compare all scenarios"):
        return
    with page_progress_bar() as report:
        results, refusals = run_saved_scenarios(study, run, prepared, report)
    show_warnings([f"{name}: {reason}" for name, reason in refusals.items()])
    if not results:
        return
    st.caption("The columns of changes refer to the high zones.")
    show_table(workflow.compare_scenarios(study, results), "scenarios", columns=MAP_COLUMNS)
    names = ["Today", *(result.scenario.name for result in results)]
    areas = [results[0].zone_table["before_km2"], *(result.zone_table["after_km2"] for result in results)]
    charts.show_chart(plot_scenario_areas(names, areas, results[0].before.legend_zones), "scenarios")


def _describe_exposure(result: ScenarioResult, exposure: pd.DataFrame | None) -> str:
    return " ".join(
        f"{ASSET_TITLES[name]} exposed: {format_amount(name, new)} ({format_amount(name, new - old, '+')})."
        for name, (old, new) in workflow.exposed_before_and_after(result, exposure).items()
    )


def _show_maps(prepared: Prepared, result: ScenarioResult) -> None:
    before, touched = result.before, result.stats.touched
    limit = max(float(f"{touched.largest_change:.1g}"), 0.05)  # a tiny change must not look alarming
    ramp = RampStyle(symbology.difference_ramp(limit))
    difference = [Overlay(result.difference_path, before.grid, ramp, "Change of score", 0.85)]
    for state, area_m2 in zip(_STATES, (touched.beyond_range_m2, touched.no_answer_m2), strict=True):
        difference += [Overlay(result.states_path, before.grid, state, "", 0.6)] if area_m2 else []
    describe = partial(_describe_place, result)
    panes = [
        MapPane("Before", [replace(overlays.zone_overlay(before, 0.7), title=None)], describe),
        MapPane("After", [overlays.zone_overlay(before, 0.7, result.zones_path)], describe),
        MapPane("Difference", difference, describe),
    ]
    show_maps(
        before.grid,
        overlays.hillshade_overlay(prepared),
        panes,
        "what-if",
        420,
        shapes=_drawings(result.scenario),
    )


def _drawings(scenario: Scenario) -> list[shapely.Geometry]:
    """Return the outlines, points and lines that were drawn for a scenario's changes."""
    areas = [change.area for change in scenario.changes if change.area]
    return [
        *(shapely.LineString([*area.polygon, area.polygon[0]]) for area in areas if area.polygon),
        *(shapely.MultiPoint(area.units_at) for area in areas if area.units_at),
        *(shapely.LineString(one.line) for one in scenario.changes if isinstance(one, AddRoad) and one.line),
    ]


def _describe_place(result: ScenarioResult, x: float, y: float) -> list[tuple[str, str]]:
    """Return the rows of the popup at a place: its zone and score before and after, and any warning."""

    def value(path: Path) -> float:
        with rasterio.open(path) as raster:
            return next(raster.sample([(x, y)]))[0].item()

    before, rows = result.before, []
    names = {zone.code: zone.name for zone in before.zones}
    for when, zones, scores in (
        ("Before", before.path, before.scores_path),
        ("After", result.zones_path, result.scores_path),
    ):
        zone, score = names.get(int(value(zones)), "Not mapped"), value(scores)
        rows.append((when, zone if np.isnan(score) else f"{zone}, {score:.3f}"))
    return rows + [("Warning", state.name) for state in _STATES if state.code == value(result.states_path)]


def _compressed_geotiff(path: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        export_layer(Layer.open(path), Path(folder, path.name))
        return Path(folder, path.name).read_bytes()
