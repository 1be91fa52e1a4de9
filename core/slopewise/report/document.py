"""The HTML report: one file that needs no network and no script."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from slopewise.display.names import run_name_title
from slopewise.display.scenarios import describe_scenario
from slopewise.display.symbology import SCORE_RAMP, UNCERTAINTY_RAMP, ColourRamp
from slopewise.mapping.zones.choose_breaks import CAPTURE_TARGETS
from slopewise.models.registry import MODELS
from slopewise.optimizers import OPTIMIZERS
from slopewise.report import charts, maps, scenario_maps
from slopewise.report.data import ReportData
from slopewise.report.drawing import to_jpeg_data_url, to_svg_data_url
from slopewise.report.maps import MapRenderer
from slopewise.report.print_map import ZONES_NOTE, describe_grid_crs
from slopewise.report.tables import ReportTable
from slopewise.report.templates import render_template
from slopewise.workflow.maps import exposure
from slopewise.workflow.runs.comparison import describe_latest_period_test, ranking_score
from slopewise.workflow.scenarios.result import SCENARIO_CAVEAT, SCENARIO_NOTE, STATE_WARNINGS, ScenarioResult

_PAIR_MM = 85, 92  # the width and height of each of two maps side by side


def render_report(data: ReportData, tables: dict[str, ReportTable], renderer: MapRenderer | None) -> str:
    """Draw the figures, and return the report as HTML. `renderer` is None for a run that has no map."""
    run, explanation = data.run, data.explanation
    figures = {
        "curves": to_svg_data_url(charts.held_out_curves_figure(data.runs)),
        "importances": to_svg_data_url(charts.importance_figure(explanation)),
        "responses": to_svg_data_url(charts.response_curves_figure(explanation)),
    }
    return render_template(
        "report.html",
        **vars(data),
        **(_map_context(renderer) if renderer else {}),
        data=data,
        settings=data.study.settings,
        tables=tables,
        scenario_units=_units_by_scenario(tables),
        figures=figures,
        today=datetime.now(UTC),
        model=MODELS[run.model],
        optimizer=OPTIMIZERS.get(run.optimizer or ""),
        ranking_score=ranking_score,
        latest_sentence=describe_latest_period_test([run], run_name_title),
        verdict_sentences=data.verdict.sentences(run_name_title),
    )


def _map_context(renderer: MapRenderer) -> dict[str, Any]:
    """Draw the report's maps, and return them with the other template values that only a mapped run has."""
    map_data, zones = renderer.map_data, renderer.map_data.zones

    def small_map(path: Path, ramp: ColourRamp, *overlays: str) -> dict[str, Any]:
        image = to_jpeg_data_url(
            renderer.figure(partial(renderer.render_continuous, path, ramp), overlays, *_PAIR_MM)
        )
        return {"image": image, "ramp": ramp}

    return {
        "zone_map": to_jpeg_data_url(
            renderer.figure(renderer.render_zones, renderer.data.zone_map_overlays, charts.WIDTH_MM, 200)
        ),
        "zone_shares": to_svg_data_url(charts.zone_shares_figure(zones)) if zones.breaks else None,
        "score_map": small_map(zones.scores_path, SCORE_RAMP),
        "uncertainty_map": small_map(map_data.uncertainty.path, UNCERTAINTY_RAMP, "unfamiliar_ground"),
        "scenario_maps": [_scenario_images(renderer, result) for result in map_data.scenario_results],
        "scenario_outline_colour": scenario_maps.OUTLINE_COLOUR,
        "scenario_states": [
            (STATE_WARNINGS[state], one) for state, one in scenario_maps.STATE_HATCHINGS.items()
        ],
        "zone_colours": {zone.name: zone.colour for zone in zones.zones},
        "captured": CAPTURE_TARGETS.get(len(zones.scored_zones) + zones.zoning.unsupported, ())[
            : len(zones.breaks)
        ],
        "hatchings": maps.HATCHINGS,
        "lines": {name: maps.LINE_STYLES[name] for name in renderer.reference_lines},
        "crs": describe_grid_crs(zones.grid),
        "map_meaning": ZONES_NOTE,
        "exposure_meaning": exposure.EXPOSURE_NOTE,
        "square_m": exposure.RANKING_SQUARE_M,
        "scenario_meaning": f"{SCENARIO_NOTE} {SCENARIO_CAVEAT}",
        "describe_scenario": describe_scenario,
    }


def _scenario_images(renderer: MapRenderer, result: ScenarioResult) -> dict[str, Any]:
    before, after, image = map(
        to_jpeg_data_url, scenario_maps.draw_scenario_maps(renderer, result, *_PAIR_MM)
    )
    return {
        "before": before,
        "after": after,
        "difference": {"image": image, "ramp": scenario_maps.DIFFERENCE_RAMP},
    }


def _units_by_scenario(tables: dict[str, ReportTable]) -> dict[str, ReportTable]:
    """Return each scenario's table of changed units, with only the columns that fit on a page."""
    if "scenario_units" not in tables:
        return {}
    table = tables["scenario_units"]
    places = ("x", "y") if "latitude" in table.frame else ()
    return table.without("people", "roads_km", *places).split("scenario")
