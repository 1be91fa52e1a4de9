"""Trying a scenario on a trained run. Nothing is trained again, and each outcome is cached."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
from cachetools import LRUCache, cached
from pydantic import TypeAdapter

from slopewise.errors import InputError
from slopewise.mapping.training_domain import ClassSupport, TrainingDomain
from slopewise.mapping.what_if import SCORES, ZONES, Rescorer, write_scenario_rasters, write_scenario_zones
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.study.folder import Study
from slopewise.study.records import open_arrays
from slopewise.study.runs.reading import HELD_OUT_FILE, Run
from slopewise.study.scenarios import Scenario, read_scenarios
from slopewise.workflow.maps.zones import ZonedMap, classify_zones, run_cache_key
from slopewise.workflow.prepare.model_inputs import with_context_factors
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import restore_prepared
from slopewise.workflow.scenarios.factors import apply_changes
from slopewise.workflow.scenarios.result import ScenarioResult, ScenarioStats

if TYPE_CHECKING:
    from slopewise.workflow.runs.trained import TrainedRun

_FIGURES = "figures.json"


def run_scenario(
    study: Study,
    run: Run,
    prepared: Prepared,
    scenario: Scenario,
    *,
    device: str = "auto",
    report: Reporter = silent,
) -> ScenarioResult:
    """`prepared` is the study's own. A question that the run cannot answer raises InputError, saying why."""
    before = classify_zones(study, run, prepared)
    if not before.breaks:
        raise InputError(" ".join(["No answer.", *before.zoning.warnings]))
    changes = [
        (change.model_dump_json(), [study.source(file).key() for file in change.files()])
        for change in scenario.changes
    ]
    make = partial(_work_out, study, run, prepared, scenario, before, device, report)
    folder = study.cache.file(
        "scenario", before.key, study.fingerprint_digest(), changes, make=make, suffix=""
    )
    figures = TypeAdapter(ScenarioStats).validate_json((folder / _FIGURES).read_bytes())
    return ScenarioResult(scenario, before, folder, figures)


def run_saved_scenarios(
    study: Study, run: Run, prepared: Prepared, report: Reporter = silent
) -> tuple[list[ScenarioResult], dict[str, str]]:
    """The outcome of each saved scenario that has one and, by name, why each of the others has none."""
    scenarios, outcomes, refusals = read_scenarios(study), [], {}
    for done, scenario in enumerate(scenarios):
        part = sub_reporter(report, done / len(scenarios), (done + 1) / len(scenarios))
        try:
            outcomes.append(run_scenario(study, run, prepared, scenario, report=part))
        except InputError as error:
            refusals[scenario.name] = str(error)
    return outcomes, refusals


def class_support(study: Study, run: Run, prepared: Prepared) -> dict[str, Sequence[ClassSupport]]:
    """Per class factor, the training samples that stand behind each class. No model is opened."""
    with open_arrays(run.folder(study.results) / HELD_OUT_FILE) as saved:
        rows = saved["final_rows"]
    return dict(
        TrainingDomain.from_samples(restore_prepared(study, run, prepared).samples, rows).class_support
    )


@cached(
    LRUCache(2),
    key=lambda study, run, _: (
        run_cache_key(study, run),
        study.fingerprint_digest(),
        study.cache.generation(),
    ),
    lock=Lock(),
)
def _open(study: Study, run: Run, prepared: Prepared) -> "TrainedRun":
    """Remembered, since opening a run of trees takes as long as the scenario itself."""
    from slopewise.workflow.runs.trained import load_trained_run

    return load_trained_run(study, run, prepared)


def _work_out(
    study: Study,
    run: Run,
    prepared: Prepared,
    scenario: Scenario,
    before: ZonedMap,
    device: str,
    report: Reporter,
    folder: Path,
) -> None:
    report(ProgressEvent("Opening the run", 0))
    from slopewise.device import choose_device

    trained, chosen = _open(study, run, prepared), choose_device(device)
    evidence = TrainingDomain.from_samples(trained.prepared.samples, trained.training_rows)
    prepared = restore_prepared(study, run, prepared)
    changed = apply_changes(study, prepared, scenario.changes, evidence, sub_reporter(report, 0, 0.2))
    # Whatever the model derives from a factor is derived again from the changed one.
    old, new = trained.prepared.mapped_units, with_context_factors(changed, run.model).mapped_units
    assert old is not None and new is not None and old.factors == new.factors

    rescorer = Rescorer(evidence, partial(trained.final.predict, device=chosen))
    folder.mkdir()
    touched = write_scenario_rasters(
        folder, before.scores_path, before.grid, rescorer.rescore(old, new), sub_reporter(report, 0.2, 0.9)
    )
    report(ProgressEvent("Zoning", 0.9))
    moves = write_scenario_zones(
        folder / ZONES, folder / SCORES, before.path, before.scores_path, before.zoning, before.grid
    )
    ranges = {
        factor.name: (float(low), float(high))
        for factor, low, high in zip(evidence.factors, evidence.lowest, evidence.highest, strict=True)
    }
    figures = ScenarioStats(
        touched=touched,
        moves=moves,
        fold_changes=rescorer.mean_changes(
            [partial(one.predict, device=chosen) for one in trained.fold_pipelines]
        ),
        beyond={name: (area_m2, *ranges[name]) for name, area_m2 in rescorer.out_of_range_m2.most_common()},
        classes=evidence.class_support,
        notes=_notes(prepared, scenario, evidence),
    )
    (folder / _FIGURES).write_bytes(TypeAdapter(ScenarioStats).dump_json(figures))


def _notes(prepared: Prepared, scenario: Scenario, evidence: TrainingDomain) -> tuple[str, ...]:
    """Why a change may do less than it seems to ask for."""
    notes = []
    if prepared.study_units.unit_map and any(
        change.factor in evidence.class_support for change in scenario.changes
    ):
        notes.append(
            "A unit is scored by its commonest class, so a change to a small part of it does not show."
        )
    if any(change.kind == "add_road" for change in scenario.changes):
        notes.append(
            "A new road changes the distance to roads alone: its cuts, fills and drains are not modelled."
        )
    changed = {change.factor for change in scenario.changes}
    for factor, values in zip(prepared.samples.factors, prepared.samples.values.T, strict=True):
        if factor.name in changed and factor.scale != "circular" and np.isnan(values).any():
            notes.append(f"Where {factor.name} has no value, nothing changes.")
    return tuple(notes)
