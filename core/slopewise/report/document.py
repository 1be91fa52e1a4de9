"""The report: one HTML file that needs no network and no script."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from slopewise.display.scenarios import describe_change
from slopewise.display.text import run_name_title
from slopewise.mapping.zones import CAPTURED
from slopewise.models import MODELS
from slopewise.optimizers import OPTIMIZERS
from slopewise.report import charts, maps
from slopewise.report.drawing import as_jpeg, as_svg
from slopewise.report.findings import Findings
from slopewise.report.maps import Painter, Ramp
from slopewise.report.print_map import MEANING, crs_text
from slopewise.report.tables import Table
from slopewise.report.templates import render
from slopewise.workflow.comparison import latest_sentence, standing
from slopewise.workflow.maps import exposure
from slopewise.workflow.what_if import outcome as scenario_outcome

_PAIR_MM = 85, 92


def document(findings: Findings, tables: dict[str, Table], painter: Painter | None) -> str:
    run, explanation = findings.run, findings.explanation
    figures = {
        "curves": as_svg(charts.held_out_curves(findings.runs)),
        "importances": as_svg(charts.importances(explanation)),
        "responses": as_svg(charts.responses(explanation)),
    }
    return render(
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
        standing=standing,
        latest_sentence=latest_sentence([run], run_name_title),
        verdict_sentences=findings.verdict.sentences(run_name_title),
    )


def _of_map(painter: Painter) -> dict[str, Any]:
    mapped, zones = painter.mapped, painter.mapped.zones

    def small(path: Path, ramp: Ramp, *overlays: str) -> dict[str, Any]:
        image = as_jpeg(painter.figure(partial(painter.ramp, path, ramp), overlays, *_PAIR_MM))
        return {"image": image, "ramp": ramp}

    return {
        "zone_map": as_jpeg(painter.figure(painter.zones, painter.findings.on_zones, charts.WIDTH_MM, 200)),
        "zone_shares": as_svg(charts.zone_shares(zones)) if zones.breaks else None,
        "score_map": small(zones.scores, maps.SCORE),
        "uncertainty_map": small(mapped.uncertainty.path, maps.UNCERTAINTY, "unfamiliar_ground"),
        "scenario_maps": [small(outcome.difference, maps.DIFFERENCE) for outcome in mapped.outcomes],
        "zone_colours": {zone.name: zone.colour for zone in zones.zones},
        "captured": CAPTURED.get(len(zones.scored) + zones.zoning.unsupported, ())[: len(zones.breaks)],
        "hatchings": maps.HATCHINGS,
        "lines": {name: maps.LINES[name] for name in painter.lines},
        "crs": crs_text(zones.grid),
        "map_meaning": MEANING,
        "exposure_meaning": exposure.MEANING,
        "square_m": exposure.SQUARE_M,
        "scenario_meaning": f"{scenario_outcome.MEANING} {scenario_outcome.CAVEAT}",
        "describe_change": describe_change,
    }
