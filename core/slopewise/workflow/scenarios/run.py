"""Running a scenario through a trained run's model. Nothing is trained again, and each result is cached."""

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
from slopewise.workflow.maps.zones import ZonedMap, classify_zones, open_mapped_run, run_cache_key
from slopewise.workflow.prepare.model_inputs import with_context_factors
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import restore_prepared
from slopewise.workflow.scenarios.factors import apply_changes
from slopewise.workflow.scenarios.result import ScenarioResult, ScenarioStats

if TYPE_CHECKING:
    from slopewise.workflow.runs.trained import TrainedRun

_STATS_FILE = "figures.json"


def map_scenario(
    study: Study | Path | str,
    run: Run | str,
    scenario: Scenario | str,
    *,
    device: str = "auto",
    report: Reporter = silent,
) -> ScenarioResult:
    """Map a what-if scenario: change some factors, then score and zone the ground again with a run's model.

    The result is a pattern in the data, not a causal forecast. Nothing is trained again or saved in the study.

    Parameters
    ----------
    study : Study, Path or str
        The study, or its file or folder.
    run : Run or str
        A run in the study's results folder, or its name.
    scenario : Scenario or str
        The changes to make, or the name of a scenario that is saved in the study.
    device : str
        "auto", "cuda", "mps" or "cpu".
    report : callable, optional
        Is given each progress event.

    Returns
    -------
    ScenarioResult
        The `summary` and `warnings` in sentences, the `zone_table` of areas before and after, and the GeoTIFFs
        at `scores_path`, `zones_path` and `difference_path`. `before` is the map without the changes.

    Raises
    ------
    InputError
        If the study has no such run or scenario, the run is stale or has no zones, or the model cannot answer
        for a change.

    Examples
    --------
    >>> import slopewise
    >>> wetter = slopewise.Scenario(name="Wetter", changes=[slopewise.Scale(factor="rainfall", percent=20)])
    >>> print(slopewise.map_scenario("valley", "logistic", wetter).zone_table)  # doctest: +SKIP
    """
    study, run, prepared = open_mapped_run(study, run, sub_reporter(report, 0, 0.1))
    if isinstance(scenario, str):
        saved = {one.name: one for one in read_scenarios(study)}
        if scenario not in saved:
            raise InputError(
                f"The study has no scenario '{scenario}'. It has: {', '.join(saved) or 'none yet'}."
            )
        scenario = saved[scenario]
    return run_scenario(study, run, prepared, scenario, device=device, report=sub_reporter(report, 0.1, 1))


def run_scenario(
    study: Study,
    run: Run,
    prepared: Prepared,
    scenario: Scenario,
    *,
    device: str = "auto",
    report: Reporter = silent,
) -> ScenarioResult:
    """Score and zone the ground under a scenario, or return the cached result.

    `prepared` is the study without the changes. A scenario that the run cannot answer raises an InputError that
    says why.
    """
    before = classify_zones(study, run, prepared)
    if not before.breaks:
        raise InputError(" ".join(["No answer.", *before.zoning.warnings]))
    changes = [
        (change.model_dump_json(), [study.source(file).key() for file in change.files()])
        for change in scenario.changes
    ]
    make = partial(_compute_scenario, study, run, prepared, scenario, before, device, report)
    folder = study.cache.file(
        "scenario", before.key, study.fingerprint_digest(), changes, make=make, suffix=""
    )
    stats = TypeAdapter(ScenarioStats).validate_json((folder / _STATS_FILE).read_bytes())
    return ScenarioResult(scenario, before, folder, stats)


def run_saved_scenarios(
    study: Study, run: Run, prepared: Prepared, report: Reporter = silent
) -> tuple[list[ScenarioResult], dict[str, str]]:
    """Run every saved scenario. Return the results and, by name, why each of the others has none."""
    scenarios, results, refusals = read_scenarios(study), [], {}
    for done, scenario in enumerate(scenarios):
        part = sub_reporter(report, done / len(scenarios), (done + 1) / len(scenarios))
        try:
            results.append(run_scenario(study, run, prepared, scenario, report=part))
        except InputError as error:
            refusals[scenario.name] = str(error)
    return results, refusals


def class_support(study: Study, run: Run, prepared: Prepared) -> dict[str, Sequence[ClassSupport]]:
    """Count the training samples in each class of each categorical factor, without loading a model."""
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
def _load_trained_run(study: Study, run: Run, prepared: Prepared) -> "TrainedRun":
    """Load a run's models, and keep them in memory: loading trees takes as long as the scenario itself."""
    from slopewise.workflow.runs.trained import load_trained_run  # loads torch; a cached result needs none

    return load_trained_run(study, run, prepared)


def _compute_scenario(
    study: Study,
    run: Run,
    prepared: Prepared,
    scenario: Scenario,
    before: ZonedMap,
    device: str,
    report: Reporter,
    folder: Path,
) -> None:
    """Write a scenario's rasters and statistics to a new folder."""
    report(ProgressEvent("Opening the run", 0))
    from slopewise.device import choose_device

    trained, chosen = _load_trained_run(study, run, prepared), choose_device(device)
    domain = TrainingDomain.from_samples(trained.prepared.samples, trained.training_rows)
    prepared = restore_prepared(study, run, prepared)
    changed = apply_changes(study, prepared, scenario.changes, domain, sub_reporter(report, 0, 0.2))
    # Whatever the model derives from a factor is derived again from the changed one.
    old, new = trained.prepared.mapped_units, with_context_factors(changed, run.model).mapped_units
    assert old is not None and new is not None and old.factors == new.factors

    rescorer = Rescorer(domain, partial(trained.final.predict, device=chosen))
    folder.mkdir()
    touched = write_scenario_rasters(
        folder, before.scores_path, before.grid, rescorer.rescore(old, new), sub_reporter(report, 0.2, 0.9)
    )
    report(ProgressEvent("Zoning", 0.9))
    transitions = write_scenario_zones(
        folder / ZONES, folder / SCORES, before.path, before.scores_path, before.zoning, before.grid
    )
    ranges = {
        factor.name: (float(low), float(high))
        for factor, low, high in zip(domain.factors, domain.lowest, domain.highest, strict=True)
    }
    stats = ScenarioStats(
        touched=touched,
        moves=transitions,
        fold_changes=rescorer.mean_changes(
            [partial(one.predict, device=chosen) for one in trained.fold_pipelines]
        ),
        beyond={name: (area_m2, *ranges[name]) for name, area_m2 in rescorer.out_of_range_m2.most_common()},
        classes=domain.class_support,
        notes=_notes(prepared, scenario, domain),
    )
    (folder / _STATS_FILE).write_bytes(TypeAdapter(ScenarioStats).dump_json(stats))


def _notes(prepared: Prepared, scenario: Scenario, domain: TrainingDomain) -> tuple[str, ...]:
    """Return notes on why a change may do less than it seems to ask for."""
    notes = []
    if prepared.study_units.unit_map and any(
        change.factor in domain.class_support for change in scenario.changes
    ):
        notes.append(
            "A unit is scored by its commonest class, so a change to a small part of it does not show."
        )
    if any(change.kind == "add_road" for change in scenario.changes):
        notes.append(
            "A new road changes only the distance to roads: its cuts, fills and drains are not modelled."
        )
    changed = {change.factor for change in scenario.changes}
    for factor, values in zip(prepared.samples.factors, prepared.samples.values.T, strict=True):
        if factor.name in changed and factor.scale != "circular" and np.isnan(values).any():
            notes.append(f"Where {factor.name} has no value, nothing changes.")
    return tuple(notes)
