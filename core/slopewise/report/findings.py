"""All that a hand-over says, asked once of the same workflow steps that the dashboard's pages use."""

import re
from dataclasses import dataclass
from pathlib import PureWindowsPath

import pandas as pd
import tomli_w

from slopewise.evaluation.verdict import Verdict
from slopewise.geodata.layer import Layer
from slopewise.progress import Event, Reporter, share
from slopewise.study.folder import Study, settings_text
from slopewise.study.provenance import Provenance, read_provenance
from slopewise.study.results import Run
from slopewise.study.settings import StudySettings
from slopewise.workflow.comparison import Comparison, compare_runs, verdict
from slopewise.workflow.earlier_runs import prepare_for
from slopewise.workflow.importance import Explanation, explain_run
from slopewise.workflow.maps import doubts, marks
from slopewise.workflow.maps.exposure import Exposure, count_exposure, exposure_beside_zones, rank_units
from slopewise.workflow.maps.marks import Marked
from slopewise.workflow.maps.zoned import ZonedMap, zoned
from slopewise.workflow.preparation import Prepared
from slopewise.workflow.questions import answer_notes
from slopewise.workflow.runs import settings_of
from slopewise.workflow.screening import Screening, screen_factors
from slopewise.workflow.what_if.outcome import Outcome
from slopewise.workflow.what_if.trial import try_saved


@dataclass(frozen=True)
class Mapped:
    """What only a run with a map has. `unanswered` says, by name, why a saved scenario has no outcome."""

    zones: ZonedMap
    reach: Marked | None
    unsearched: Marked | None
    unfamiliar: Marked
    uncertainty: Layer
    exposure: Exposure | None
    beside_zones: pd.DataFrame | None
    most_exposed: pd.DataFrame | None
    outcomes: list[Outcome]
    unanswered: dict[str, str]

    @property
    def overlays(self) -> dict[str, Marked]:
        """Those that mark any ground, by the name of their GIS layer."""
        every = {
            "debris_reach": self.reach,
            "unsearched_ground": self.unsearched,
            "unfamiliar_ground": self.unfamiliar,
        }
        return {name: marked for name, marked in every.items() if marked and marked.area_km2}


@dataclass(frozen=True)
class Findings:
    """`made_with` and `provenance` are from the time of training; `study` is as it is now."""

    study: Study
    run: Run
    prepared: Prepared
    comparison: Comparison
    verdict: Verdict
    screening: Screening
    explanation: Explanation
    made_with: StudySettings
    provenance: Provenance
    mapped: Mapped | None

    @property
    def runs(self) -> list[Run]:
        """The reported run, then those that can be ranked with it, from the best down."""
        return sorted(self.comparison.peers(self.run), key=lambda run: run.name != self.run.name)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.mapped.zones.warnings if self.mapped else self.run.warnings

    @property
    def on_zones(self) -> tuple[str, ...]:
        """The overlays that the map of zones shows."""
        return "debris_reach", "unsearched_ground", *["unfamiliar_ground"] * self.prepared.has_wide_gaps

    @property
    def notes(self) -> list[str]:
        """The run's notes, with any answer that was given since and left it current."""
        return list(dict.fromkeys([*answer_notes(self.prepared), *self.run.notes]))

    @property
    def settings_text(self) -> str:
        """A study file that repeats the run. Inputs have only their names, in numbered folders if those repeat."""
        alike: dict[str, list[str]] = {}

        def unplaced(path: str) -> str:
            name = PureWindowsPath(path).name
            if path not in (paths := alike.setdefault(name, [])):
                paths.append(path)
            return f"{paths.index(path) + 1}/{name}" if paths.index(path) else name

        return settings_text(self.made_with.model_dump(mode="json", exclude_none=True, context=unplaced))

    @property
    def zones_text(self) -> str:
        return tomli_w.dumps(
            self.study.settings.model_dump(mode="json", include={"zones"}, exclude_none=True)
        )


def gather(study: Study, run: Run, device: str, report: Reporter) -> Findings:
    """Collect all that the report on a run says. The run must not be stale."""
    provenance = read_provenance(run.folder(study.results))
    prepared = prepare_for(study, run, share(report, 0, 0.1))
    comparison = compare_runs(study)
    return Findings(
        study,
        run,
        prepared,
        comparison,
        verdict(comparison.peers(run), study.results),
        screen_factors(prepared.study, report=share(report, 0.1, 0.25)),
        explain_run(
            study, run.name, device=device, keep=not study.read_only, report=share(report, 0.25, 0.45)
        ),
        settings_of(study, run),
        provenance,
        _mapped(study, run, prepared, share(report, 0.45, 1)) if run.grid else None,
    )


def _mapped(study: Study, run: Run, prepared: Prepared, report: Reporter) -> Mapped:
    report(Event("Zoning", 0.0))
    zones = zoned(study, run, prepared)
    reach, unsearched = (
        marks.debris_reach(study, zones, prepared),
        marks.unsearched_ground(study, prepared),
    )
    uncertainty = doubts.uncertainty_overview(study, run, prepared, share(report, 0.1, 0.4))
    unfamiliar = doubts.unfamiliar_ground(study, run, prepared, share(report, 0.4, 0.7))
    exposure = count_exposure(study, zones, share(report, 0.7, 0.8))
    beside = exposure_beside_zones(study, prepared, zones) if exposure else None
    most_exposed = rank_units(study, prepared, zones) if exposure else None
    outcomes, refusals = try_saved(study, run, prepared, share(report, 0.8, 1))
    # A missing file's message names its folder, which is nobody else's business.
    unanswered = {name: re.sub(r"(was not found) in .*", r"\1.", why) for name, why in refusals.items()}
    return Mapped(
        zones,
        reach,
        unsearched,
        unfamiliar,
        uncertainty,
        exposure,
        beside,
        most_exposed,
        outcomes,
        unanswered,
    )
