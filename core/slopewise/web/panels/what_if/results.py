"""A scenario's tables and downloads, and all scenarios side by side."""

import tempfile
from pathlib import Path

import pandas as pd
import streamlit as st

from slopewise.display.charts.exposure import plot_scenario_areas
from slopewise.display.map_columns import ASSET_TITLES, MAP_COLUMNS
from slopewise.geodata.layer import Layer
from slopewise.geodata.writing import export_layer
from slopewise.study.folder import Study, safe_file_name
from slopewise.study.runs.reading import Run
from slopewise.study.scenarios import read_scenarios
from slopewise.web.downloads import show_download
from slopewise.web.widgets import charts
from slopewise.web.widgets.notices import show_warnings
from slopewise.web.widgets.progress import page_progress_bar
from slopewise.web.widgets.tables import bullet_list, show_table
from slopewise.workflow.maps.exposure import format_amount
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.scenarios.result import SCENARIO_NOTE, ScenarioResult
from slopewise.workflow.scenarios.run import run_saved_scenarios
from slopewise.workflow.scenarios.tables import compare_scenarios, exposed_before_and_after, exposure_change


def show_scenario_details(study: Study, result: ScenarioResult) -> None:
    """Draw a result's figures, its tables of zones and exposure and its downloads, folded until they are asked for."""
    fold = st.expander("Figures, exposure and downloads", key="what-if details", on_change="rerun")
    if fold.open:
        with fold:
            _show_details(study, result)


def _show_details(study: Study, result: ScenarioResult) -> None:
    exposure = exposure_change(study, result)
    st.markdown(bullet_list([*result.summary[1:], SCENARIO_NOTE]))
    zones, moves = st.columns([3, 2], gap="medium")
    with zones:
        st.subheader("Area by zone")
        show_table(result.zone_table, "scenario_zones", columns=MAP_COLUMNS)
    with moves:
        st.subheader("Ground that changes zone")
        show_table(result.transition_table, "scenario_moves", columns=MAP_COLUMNS)
    if exposure is not None:
        st.subheader("Exposure")
        st.markdown(_describe_exposure(result, exposure))
        show_table(exposure, "scenario_exposure", columns=MAP_COLUMNS)
    stem = safe_file_name(result.scenario.name)
    rasters = {
        "Score": lambda: _compressed_geotiff(result.scores_path),
        "Zones": lambda: result.zones_path.read_bytes(),
        "Difference": lambda: _compressed_geotiff(result.difference_path),
    }
    with st.container(horizontal=True):
        for name, make in rasters.items():
            show_download(f"{name} GeoTIFF", make, f"{stem} {name.lower()}.tif")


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
    show_table(compare_scenarios(study, results), "scenarios", columns=MAP_COLUMNS)
    names = ["Today", *(result.scenario.name for result in results)]
    areas = [results[0].zone_table["before_km2"], *(result.zone_table["after_km2"] for result in results)]
    charts.show_chart(plot_scenario_areas(names, areas, results[0].before.legend_zones), "scenarios")


def _describe_exposure(result: ScenarioResult, exposure: pd.DataFrame | None) -> str:
    return " ".join(
        f"{ASSET_TITLES[name]} exposed: {format_amount(name, new)} ({format_amount(name, new - old, '+')})."
        for name, (old, new) in exposed_before_and_after(result, exposure).items()
    )


def _compressed_geotiff(path: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        export_layer(Layer.open(path), Path(folder, path.name))
        return Path(folder, path.name).read_bytes()
