"""Running a scenario through a trained run's model. Nothing is trained again.

The model and today's map stay in memory, and so do the latest results, so that a page can ask again at every click.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Condition, Lock

import numpy as np
import rasterio
import shapely
from cachetools import LRUCache, cached, cachedmethod
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.mapping.rescoring import CellRescorer, Rescorer, Rescoring, ScoreFunction, UnitRescorer
from slopewise.mapping.training_domain import TrainingDomain
from slopewise.mapping.what_if import CellMask, LayerEdit, TodayMap, apply_edits, edited_rows
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.storage.digests import digest
from slopewise.study.folder import Study
from slopewise.study.runs.cache_key import run_cache_key
from slopewise.study.runs.reading import Run
from slopewise.study.scenarios import AddRoad, DesignDem, Reclass, Replace, Scenario, Shift, read_scenarios
from slopewise.text import join_with_and
from slopewise.units.cells import CellUnits
from slopewise.units.regions import RegionUnits
from slopewise.workflow.maps.exposure import read_assets
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.maps.zones import classify_zones, open_mapped_run
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import restore_prepared
from slopewise.workflow.scenarios.areas import area_cells, area_outline, trace_outline
from slopewise.workflow.scenarios.earthworks import Earthworks, plan_earthworks
from slopewise.workflow.scenarios.factors import (
    ChangeableFactor,
    changeable_factors,
    factor_edit,
    new_roads,
    require_possible_values,
)
from slopewise.workflow.scenarios.outcome import Outcome
from slopewise.workflow.scenarios.result import ScenarioResult

_KEPT_CELLS = 30_000_000  # in the rows of all remembered results, at up to 8 bytes each
_SMALLEST_RESULT_CELLS = 500_000  # what a result's sample for the fold models weighs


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
        The `headline`, `summary` and `warnings` in sentences, the `zone_table` of areas before and after, the
        table of `changed_units`, and the GeoTIFFs at `scores_path`, `zones_path` and `difference_path`. `before`
        is the map without the changes, on the cells or units that the study's zone settings name.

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
    """Score and zone the ground under a scenario, or return the remembered result.

    `prepared` is the study without the changes. A scenario that the run cannot answer raises an InputError that
    says why.
    """
    before = classify_zones(study, run, prepared)
    if not before.breaks:
        raise InputError(" ".join(["No answer.", *before.zoning.warnings]))
    files = [study.source(file).key() for file in scenario.files()]
    asked = scenario.model_dump_json(exclude={"name"}), files, study.settings.zones.unit_threshold_m2
    report(ProgressEvent("Opening the run", 0))
    engine = _open_engine(study, run, prepared, before, device)
    key = digest(before.key, engine.fingerprint, asked)
    return ScenarioResult(study, scenario, before, key, engine.outcome(key, study, before, scenario, report))


def warm_up(study: Study, run: Run, prepared: Prepared) -> None:
    """Load a run's model, its map and the study's assets ahead of time, to make the first scenario quick."""
    _open_engine(study, run, prepared, classify_zones(study, run, prepared), "auto").warm_up()
    if study.settings.exposure.has_assets and run.grid:
        read_assets(study, run.grid)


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


@dataclass(frozen=True)
class _RunModels:
    """A run's final model and its folds' models. `inputs` is the prepared study with the factors that they take."""

    inputs: Prepared
    domain: TrainingDomain
    final: ScoreFunction
    folds: tuple[ScoreFunction, ...]


@dataclass(eq=False)
class _Engine:
    """All that the scenarios on one map share. `prepared` is the study as the run was trained on it."""

    prepared: Prepared
    fingerprint: str
    models: _RunModels
    changeable: dict[str, ChangeableFactor]
    rescorer: Rescorer
    _outcomes: LRUCache[str, Outcome] = field(default_factory=lambda: LRUCache(_KEPT_CELLS, _weight_in_cells))
    _earthworks: LRUCache[object, Earthworks] = field(default_factory=lambda: LRUCache(2))
    _lock: Lock = field(default_factory=Lock)
    _is_warm: bool = False

    def warm_up(self) -> None:
        if not self._is_warm:
            self._is_warm = True
            self.rescorer.warm_up()

    @cachedmethod(lambda self: self._outcomes, key=lambda self, key, *_: key, lock=lambda self: self._lock)
    def outcome(
        self, key: str, study: Study, before: ZonedMap, scenario: Scenario, report: Reporter
    ) -> Outcome:
        """Make a scenario's changes in order, and score the ground that they change. `key` identifies the scenario."""
        report(ProgressEvent("Changing the layers", 0.1))
        areas = [scenario.area_of(change) for change in scenario.changes]
        cells = {area: area_cells(study, before, self.prepared, area) for area in areas if area}
        shapes = [area_outline(study, before, self.prepared, area) for area in cells]
        edits, designs = [], []
        notes: tuple[str, ...] = ()
        for change, area in zip(scenario.changes, areas, strict=True):
            inside = cells[area] if area else None
            if isinstance(change, DesignDem):
                designs.append((change, inside))
                continue
            edits.append(factor_edit(study, change, inside, self.changeable, self.models.domain))
            if isinstance(change, AddRoad):
                shapes += new_roads(study, before.grid, change, inside)
        self._require_possible(scenario, edits)
        if designs:
            earthworks = self._plan_earthworks(study, designs, sub_reporter(report, 0.1, 0.7))
            edits += earthworks.edits
            shapes.append(trace_outline(earthworks.cells, before.grid))
            notes = earthworks.notes
        rescoring = self.rescorer.rescore(edits, sub_reporter(report, 0.7 if designs else 0.2, 1))
        return Outcome(
            self.rescorer.today,
            before.zoning,
            self.models.domain,
            self.models.folds,
            rescoring,
            list(cells.values()),
            list(shapely.get_parts(shapes)) if shapes else [],
            (*notes, *_notes(self.prepared, scenario, rescoring)),
        )

    def _require_possible(self, scenario: Scenario, edits: Sequence[LayerEdit]) -> None:
        """Refuse impossible values. Only a file, or an amount that is taken away, can give them."""
        for name in {
            change.factor
            for change in scenario.changes
            if isinstance(change, Replace) or (isinstance(change, Shift) and change.by < 0)
        }:
            today = self.rescorer.today
            rows = edited_rows([edit for edit in edits if edit.factor == name], today.grid)
            values = apply_edits(edits, name, rows, self.rescorer.read(name, rows))
            require_possible_values(self.changeable[name], values[today.scored[rows]])

    @cachedmethod(
        lambda self: self._earthworks,
        key=lambda self, study, designs, _: tuple(
            (repr(study.source(one.file).key()), area) for one, area in designs
        ),
        lock=lambda self: self._lock,
    )
    def _plan_earthworks(
        self, study: Study, designs: Sequence[tuple[DesignDem, CellMask | None]], report: Reporter
    ) -> Earthworks:
        return plan_earthworks(study, self.models.inputs, designs, report)


def _weight_in_cells(outcome: Outcome) -> int:
    return (outcome.rows.stop - outcome.rows.start) * outcome.today.grid.width + _SMALLEST_RESULT_CELLS


def _run_key(study: Study, run: Run, device: str) -> tuple[str, ...]:
    return run_cache_key(study, run), study.fingerprint_digest(), study.cache.generation(), device


@cached(
    LRUCache(2),
    key=lambda study, run, prepared, before, device: (before.key, *_run_key(study, run, device)),
    condition=Condition(),
)
def _open_engine(study: Study, run: Run, prepared: Prepared, before: ZonedMap, device: str) -> _Engine:
    """Read today's map, and set up the rescorer that suits what the run learnt on."""
    models, prepared = _load_models(study, run, prepared, device), restore_prepared(study, run, prepared)
    scores, cell_path, unit_map = _read(before.scores_path), before.cell_scores_path, before.unit_map
    today = TodayMap(
        before.grid,
        scores,
        _read(before.path),
        scores if cell_path == before.scores_path else _read(cell_path) if cell_path else None,
        unit_map.numbers() if unit_map else None,
        unit_map.count if unit_map else 0,
    )
    units = models.inputs.mapped_units
    rescorer: Rescorer
    if isinstance(units, CellUnits):
        rescorer = CellRescorer(today, models.domain, models.final, units)
    else:
        assert isinstance(units, RegionUnits)
        layers = prepared.layers.factors if prepared.layers else {}
        rescorer = UnitRescorer(today, models.domain, models.final, units, layers)
    return _Engine(prepared, study.fingerprint_digest(), models, changeable_factors(prepared), rescorer)


@cached(LRUCache(2), key=lambda study, run, _, device: _run_key(study, run, device), condition=Condition())
def _load_models(study: Study, run: Run, prepared: Prepared, device: str) -> _RunModels:
    """Load a run's models, and keep them for any units that it is shown on."""
    from slopewise.device import choose_device  # these load torch, which the page's first draw does not need
    from slopewise.workflow.runs.trained import load_trained_run

    trained, chosen = load_trained_run(study, run, prepared), choose_device(device)
    final, *folds = (partial(one.predict, device=chosen) for one in (trained.final, *trained.fold_pipelines))
    domain = TrainingDomain.from_samples(trained.prepared.samples, trained.training_rows)
    return _RunModels(trained.prepared, domain, final, tuple(folds))


def _read(path: Path) -> NDArray:
    with rasterio.open(path) as raster:
        return raster.read(1)


def _notes(prepared: Prepared, scenario: Scenario, rescoring: Rescoring) -> Iterator[str]:
    """Yield notes on how the answer was reached, and on why a change may do less than it seems to ask for."""
    if rescoring.changed.is_empty and rescoring.withheld.is_empty:
        for change in scenario.changes:
            if isinstance(change, Reclass) and (
                classes := [one for one in change.classes if one != change.to]
            ):
                yield f"There is no ground of {join_with_and(classes)} to change here."
    if rescoring.sampled_cells:
        yield (
            f"So much ground changes that each unit's change was estimated from up to {rescoring.sampled_cells:,} of "
            "its cells. A unit near the edge of a zone may therefore be shown one zone off. To have all of a unit's "
            "cells scored, choose a smaller area."
        )
    if any(isinstance(change, AddRoad) for change in scenario.changes):
        yield "A new road changes only the distance to roads: its cuts, fills and drains are not modelled."
    if any(isinstance(change, DesignDem) for change in scenario.changes):
        yield (
            "Earthworks are scored like natural ground of the same shape. The model knows nothing of fill, walls or "
            "drains, so this is no check of a design's stability."
        )
    changed = {change.factor for change in scenario.changes if not isinstance(change, DesignDem)}
    for factor, values in zip(prepared.samples.factors, prepared.samples.values.T, strict=True):
        if factor.name in changed and factor.scale != "circular" and np.isnan(values).any():
            yield f"Where {factor.name} has no value, nothing changes."
