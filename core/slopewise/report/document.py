"""The report: one HTML file that needs no network and no script."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from slopewise.display.names import run_name_title
from slopewise.display.scenarios import describe_change
from slopewise.mapping.zones.choose_breaks import CAPTURE_TARGETS
from slopewise.models.registry import MODELS
from slopewise.optimizers import OPTIMIZERS
from slopewise.report import charts, maps
from slopewise.report.data import ReportData
from slopewise.report.drawing import to_jpeg_data_url, to_svg_data_url
from slopewise.report.maps import MapRenderer, PrintColourRamp
from slopewise.report.print_map import ZONES_NOTE, describe_grid_crs
from slopewise.report.tables import ReportTable
from slopewise.report.templates import render_template
from slopewise.workflow.maps import exposure
from slopewise.workflow.runs.comparison import describe_latest_period_test, ranking_score
from slopewise.workflow.scenarios import result as scenario_outcome

_PAIR_MM = 85, 92


def render_report(findings: ReportData, tables: dict[str, ReportTable], painter: MapRenderer | None) -> str:
    run, explanation = findings.run, findings.explanation
    figures = {
        "curves": to_svg_data_url(charts.held_out_curves_figure(findings.runs)),
        "importances": to_svg_data_url(charts.importance_figure(explanation)),
        "responses": to_svg_data_url(charts.response_curves_figure(explanation)),
    }
    return render_template(
        "report.html",
        **vars(findings),
        **(_of_map(painter) if painter else {}),
        findings=findings,
        settings=findings.study.settings,
        tables=tables,
        figures=figures,
        today=datetime.now(UTC),
        model=MODELS[run.model],
        optimizer=OPTIMIZERS.get(run.optimizer or ""),
        ranking_score=ranking_score,
        latest_sentence=describe_latest_period_test([run], run_name_title),
        verdict_sentences=findings.verdict.sentences(run_name_title),
    )


def _of_map(painter: MapRenderer) -> dict[str, Any]:
    mapped, zones = painter.map_data, painter.map_data.zones

    def small(path: Path, ramp: PrintColourRamp, *overlays: str) -> dict[str, Any]:
        image = to_jpeg_data_url(
            painter.figure(partial(painter.render_continuous, path, ramp), overlays, *_PAIR_MM)
        )
        return {"image": image, "ramp": ramp}

    return {
        "zone_map": to_jpeg_data_url(
            painter.figure(painter.render_zones, painter.data.zone_map_overlays, charts.WIDTH_MM, 200)
        ),
        "zone_shares": to_svg_data_url(charts.zone_shares_figure(zones)) if zones.breaks else None,
        "score_map": small(zones.scores_path, maps.SCORE_RAMP),
        "uncertainty_map": small(mapped.uncertainty.path, maps.UNCERTAINTY_RAMP, "unfamiliar_ground"),
        "scenario_maps": [
            small(outcome.difference_path, maps.DIFFERENCE_RAMP) for outcome in mapped.scenario_results
        ],
        "zone_colours": {zone.name: zone.colour for zone in zones.zones},
        "captured": CAPTURE_TARGETS.get(len(zones.scored_zones) + zones.zoning.unsupported, ())[
            : len(zones.breaks)
        ],
        "hatchings": maps.HATCHINGS,
        "lines": {name: maps.LINE_STYLES[name] for name in painter.reference_lines},
        "crs": describe_grid_crs(zones.grid),
        "map_meaning": ZONES_NOTE,
        "exposure_meaning": exposure.EXPOSURE_NOTE,
        "square_m": exposure.RANKING_SQUARE_M,
        "scenario_meaning": f"{scenario_outcome.SCENARIO_NOTE} {scenario_outcome.SCENARIO_CAVEAT}",
        "describe_change": describe_change,
    }
