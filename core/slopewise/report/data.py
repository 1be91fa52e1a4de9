"""The data of a report, collected once from the same workflow steps that the dashboard's pages use."""

import re
from dataclasses import dataclass
from pathlib import PureWindowsPath

import pandas as pd
import tomli_w

from slopewise.evaluation.verdict import PairedComparison
from slopewise.geodata.layer import Layer
from slopewise.progress import ProgressEvent, Reporter, sub_reporter
from slopewise.study.folder import Study, format_settings_toml
from slopewise.study.runs.provenance import Provenance, read_provenance
from slopewise.study.runs.reading import Run
from slopewise.study.settings.study import StudySettings
from slopewise.workflow.maps import masks
from slopewise.workflow.maps.exposure import (
    Exposure,
    compare_cells_and_units,
    count_exposure,
    count_exposure_in_masks,
    rank_units_by_exposure,
)
from slopewise.workflow.maps.masks import MaskLayer
from slopewise.workflow.maps.uncertainty import outside_applicability_mask, uncertainty_overview
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.questions import answer_notes
from slopewise.workflow.runs.comparison import RunComparison, compare_runs, paired_verdict
from slopewise.workflow.runs.earlier_versions import prepare_for_run
from slopewise.workflow.runs.importance import RunExplanation, explain_run
from slopewise.workflow.runs.management import read_run_settings
from slopewise.workflow.scenarios.result import ScenarioResult
from slopewise.workflow.scenarios.run import run_saved_scenarios
from slopewise.workflow.screening import ScreeningResult, screen_factors


@dataclass(frozen=True)
class ReportMapData:
    """The part of a report that only a run with a map has. `scenario_errors` says why a scenario has no result."""

    zones: ZonedMap
    runout: MaskLayer | None
    unsearched: MaskLayer | None
    outside_applicability: MaskLayer
    uncertainty: Layer
    exposure: Exposure | None
    exposure_units_note: str
    mask_exposure: pd.DataFrame | None
    most_exposed: pd.DataFrame | None
    scenario_results: list[ScenarioResult]
    scenario_errors: dict[str, str]

    @property
    def overlays(self) -> dict[str, MaskLayer]:
        """The masks that cover any ground, by the name of their GIS layer."""
        every = {
            "debris_reach": self.runout,
            "unsearched_ground": self.unsearched,
            "unfamiliar_ground": self.outside_applicability,
        }
        return {name: mask for name, mask in every.items() if mask and mask.area_km2}


@dataclass(frozen=True)
class ReportData:
    """All that a report says. `run_settings` and `provenance` date from training, and `study` is as it is now."""

    study: Study
    run: Run
    prepared: Prepared
    comparison: RunComparison
    verdict: PairedComparison
    screening: ScreeningResult
    explanation: RunExplanation
    run_settings: StudySettings
    provenance: Provenance
    map_data: ReportMapData | None

    @property
    def runs(self) -> list[Run]:
        """The reported run, then those that can be ranked with it, from the best down."""
        return sorted(self.comparison.comparable_runs(self.run), key=lambda run: run.name != self.run.name)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.map_data.zones.warnings if self.map_data else self.run.warnings

    @property
    def zone_map_overlays(self) -> tuple[str, ...]:
        """The names of the masks that are drawn on the map of zones."""
        return "debris_reach", "unsearched_ground", *["unfamiliar_ground"] * self.prepared.has_wide_gaps

    @property
    def notes(self) -> list[str]:
        """The run's notes, with any answer that was given since and left it current."""
        return list(dict.fromkeys([*answer_notes(self.prepared), *self.run.notes]))

    @property
    def settings_text(self) -> str:
        """A study file that repeats the run. Inputs have only their names, in numbered folders if those repeat."""
        alike: dict[str, list[str]] = {}

        def without_folder(path: str) -> str:
            name = PureWindowsPath(path).name
            if path not in (paths := alike.setdefault(name, [])):
                paths.append(path)
            return f"{paths.index(path) + 1}/{name}" if paths.index(path) else name

        return format_settings_toml(
            self.run_settings.model_dump(mode="json", exclude_none=True, context=without_folder)
        )

    @property
    def zones_text(self) -> str:
        """The study's present zone settings, as TOML."""
        return tomli_w.dumps(
            self.study.settings.model_dump(mode="json", include={"zones"}, exclude_none=True)
        )


def collect_report_data(study: Study, run: Run, device: str, report: Reporter) -> ReportData:
    """Collect all that the report on a run says. The run must not be stale."""
    provenance = read_provenance(run.folder(study.results))
    prepared = prepare_for_run(study, run, sub_reporter(report, 0, 0.1))
    comparison = compare_runs(study)
    return ReportData(
        study,
        run,
        prepared,
        comparison,
        paired_verdict(comparison.comparable_runs(run), study.results),
        screen_factors(prepared.study, report=sub_reporter(report, 0.1, 0.25)),
        explain_run(
            study, run.name, device=device, keep=not study.read_only, report=sub_reporter(report, 0.25, 0.45)
        ),
        read_run_settings(study, run),
        provenance,
        _collect_map_data(study, run, prepared, sub_reporter(report, 0.45, 1)) if run.grid else None,
    )


def _collect_map_data(study: Study, run: Run, prepared: Prepared, report: Reporter) -> ReportMapData:
    report(ProgressEvent("Zoning", 0.0))
    zones = classify_zones(study, run, prepared)
    runout, unsearched = (
        masks.runout_mask(study, zones, prepared),
        masks.unsearched_mask(study, prepared),
    )
    uncertainty = uncertainty_overview(study, run, prepared, sub_reporter(report, 0.1, 0.4))
    outside_applicability = outside_applicability_mask(study, run, prepared, sub_reporter(report, 0.4, 0.7))
    exposure = count_exposure(study, zones, sub_reporter(report, 0.7, 0.8))
    mask_exposure = count_exposure_in_masks(study, prepared, zones) if exposure else None
    most_exposed = rank_units_by_exposure(study, zones) if exposure else None
    results, refusals = run_saved_scenarios(study, run, prepared, sub_reporter(report, 0.8, 1))
    # A missing file's message names its folder, which the report's readers must not see.
    errors = {name: re.sub(r"(was not found) in .*", r"\1.", why) for name, why in refusals.items()}
    return ReportMapData(
        zones,
        runout,
        unsearched,
        outside_applicability,
        uncertainty,
        exposure,
        compare_cells_and_units(study, run, prepared, zones) if exposure and zones.high_zones else "",
        mask_exposure,
        most_exposed,
        results,
        errors,
    )
