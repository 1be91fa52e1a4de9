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
from slopewise.mapping.what_if.evidence import ClassSupport, Evidence
from slopewise.mapping.what_if.rasters import SCORES, ZONES, write_after
from slopewise.mapping.what_if.rescoring import Rescorer
from slopewise.mapping.what_if.rezoning import write_zones_after
from slopewise.progress import Event, Reporter, share, silent
from slopewise.study.folder import Study
from slopewise.study.records import open_arrays
from slopewise.study.results import HELD_OUT, Run
from slopewise.study.scenarios import Scenario, read_scenarios
from slopewise.workflow.context import inputs_for
from slopewise.workflow.earlier_runs import as_trained
from slopewise.workflow.maps.zoned import ZonedMap, run_key, zoned
from slopewise.workflow.preparation import Prepared
from slopewise.workflow.what_if.factors import with_changes
from slopewise.workflow.what_if.outcome import Figures, Outcome

if TYPE_CHECKING:
    from slopewise.workflow.trained import Trained

_FIGURES = "figures.json"


def try_scenario(
    study: Study,
    run: Run,
    prepared: Prepared,
    scenario: Scenario,
    *,
    device: str = "auto",
    report: Reporter = silent,
) -> Outcome:
    """`prepared` is the study's own. A question that the run cannot answer raises InputError, saying why."""
    before = zoned(study, run, prepared)
    if not before.breaks:
        raise InputError(" ".join(["No answer.", *before.zoning.warnings]))
    changes = [
        (change.model_dump_json(), [study.source(file).key() for file in change.files()])
        for change in scenario.changes
    ]
    make = partial(_work_out, study, run, prepared, scenario, before, device, report)
    folder = study.cache.file("scenario", before.key, study.basis(), changes, make=make, suffix="")
    figures = TypeAdapter(Figures).validate_json((folder / _FIGURES).read_bytes())
    return Outcome(scenario, before, folder, figures)


def try_saved(
    study: Study, run: Run, prepared: Prepared, report: Reporter = silent
) -> tuple[list[Outcome], dict[str, str]]:
    """The outcome of each saved scenario that has one and, by name, why each of the others has none."""
    scenarios, outcomes, refusals = read_scenarios(study), [], {}
    for done, scenario in enumerate(scenarios):
        part = share(report, done / len(scenarios), (done + 1) / len(scenarios))
        try:
            outcomes.append(try_scenario(study, run, prepared, scenario, report=part))
        except InputError as error:
            refusals[scenario.name] = str(error)
    return outcomes, refusals


def class_support(study: Study, run: Run, prepared: Prepared) -> dict[str, Sequence[ClassSupport]]:
    """Per class factor, the training samples that stand behind each class. No model is opened."""
    with open_arrays(run.folder(study.results) / HELD_OUT) as saved:
        rows = saved["final_rows"]
    return dict(Evidence.of(as_trained(study, run, prepared).samples, rows).classes)


@cached(
    LRUCache(2),
    key=lambda study, run, _: (run_key(study, run), study.basis(), study.cache.generation()),
    lock=Lock(),
)
def _open(study: Study, run: Run, prepared: Prepared) -> "Trained":
    """Remembered, since opening a run of trees takes as long as the scenario itself."""
    from slopewise.workflow.trained import open_run  # loads torch, which a cached outcome does not need

    return open_run(study, run, prepared)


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
    report(Event("Opening the run", 0))
    from slopewise.device import choose_device

    trained, chosen = _open(study, run, prepared), choose_device(device)
    evidence = Evidence.of(trained.prepared.samples, trained.rows)
    prepared = as_trained(study, run, prepared)
    changed = with_changes(study, prepared, scenario.changes, evidence, share(report, 0, 0.2))
    # Whatever the model derives from a factor is derived again from the changed one.
    old, new = trained.prepared.mapped, inputs_for(changed, run.model).mapped
    assert old is not None and new is not None and old.factors == new.factors

    rescorer = Rescorer(evidence, partial(trained.final.predict, device=chosen))
    folder.mkdir()
    touched = write_after(
        folder, before.scores, before.grid, rescorer.strips(old, new), share(report, 0.2, 0.9)
    )
    report(Event("Zoning", 0.9))
    moves = write_zones_after(
        folder / ZONES, folder / SCORES, before.path, before.scores, before.zoning, before.grid
    )
    ranges = {
        factor.name: (float(low), float(high))
        for factor, low, high in zip(evidence.factors, evidence.lowest, evidence.highest, strict=True)
    }
    figures = Figures(
        touched=touched,
        moves=moves,
        fold_changes=rescorer.mean_changes([partial(one.predict, device=chosen) for one in trained.of_folds]),
        beyond={name: (area_m2, *ranges[name]) for name, area_m2 in rescorer.beyond_m2.most_common()},
        classes=evidence.classes,
        notes=_notes(prepared, scenario, evidence),
    )
    (folder / _FIGURES).write_bytes(TypeAdapter(Figures).dump_json(figures))


def _notes(prepared: Prepared, scenario: Scenario, evidence: Evidence) -> tuple[str, ...]:
    """Why a change may do less than it seems to ask for."""
    notes = []
    if prepared.built.unit_map and any(change.factor in evidence.classes for change in scenario.changes):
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
