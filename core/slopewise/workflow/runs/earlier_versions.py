"""Restoring the samples and folds of a run that an earlier version of the method made."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray
from scipy.spatial import KDTree

from slopewise.arrays import Ids
from slopewise.errors import InputError
from slopewise.progress import Reporter, silent
from slopewise.sampling.folds import Folds
from slopewise.sampling.samples import LandslideSites, Samples
from slopewise.study.folder import Study
from slopewise.study.records import open_arrays
from slopewise.study.runs import reading
from slopewise.study.runs.migration import settings_for_method_version
from slopewise.study.runs.provenance import read_provenance
from slopewise.study.runs.reading import Run
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import prepare


@dataclass(frozen=True)
class _RestoredPrepared(Prepared):
    """A prepared study whose folds are those that a run stored, and are not drawn again."""

    stored_folds: Folds

    @property
    def folds(self) -> Folds:
        return self.stored_folds


def restore_prepared(study: Study, run: Run, prepared: Prepared) -> Prepared:
    """Return the study with the layers, samples and folds that a run was trained on. The run must not be stale.

    For a run of the present method that is `prepared` itself. An earlier run gets the defaults and the factors
    of its time. If its samples still differ, they are rebuilt from the location, label and fold that it stored
    for each.
    """
    return _prepare_earlier_run(study, run) if run.is_from_earlier_version else prepared


def prepare_for_run(study: Study, run: Run, report: Reporter = silent) -> Prepared:
    """Prepare a study as a run was trained on it. An earlier run opens even if today's method refuses the data."""
    return _prepare_earlier_run(study, run) if run.is_from_earlier_version else prepare(study, report)


def _prepare_earlier_run(study: Study, run: Run) -> Prepared:
    """Return the cached restoration of a run, with the study's present settings wherever they do not affect it."""
    restored = _restore(study, run)
    return replace(
        restored,
        study=replace(restored.study, settings=settings_for_method_version(run.method, study.settings)),
    )


@cached(
    LRUCache(4),
    key=lambda study, run: (
        run.folder(study.results),
        run.finished,
        study.fingerprint_digest(),
        study.cache.generation(),
    ),
    lock=Lock(),
)
def _restore(study: Study, run: Run) -> Prepared:
    """Prepare the study as an earlier method did, with the run's own factors, scale of slope units and stored folds."""
    from slopewise.pipelines.pipeline import load_encoder  # loads torch, which today's runs do not need here

    folder = run.folder(study.results)
    factors = frozenset(factor.name for factor in load_encoder(folder / reading.MODEL_DIR).factors)
    prepared = prepare(
        replace(
            study,
            settings=settings_for_method_version(run.method, study.settings),
            factors_in_use=factors,
            stored_threshold_m2=read_provenance(folder).threshold_m2,
        )
    )
    with open_arrays(folder / reading.HELD_OUT_FILE) as saved:
        stored = dict(saved)
    samples = prepared.samples
    if not (
        np.array_equal(samples.landslides, stored["landslides"]) and _has_coordinates(samples, stored["xy"])
    ):
        samples = _stored_samples(run, prepared, stored)
    folds = Folds(run.scheme, stored["fold"], stored["block"])
    return _RestoredPrepared(**{**vars(prepared), "samples": samples}, stored_folds=folds)


def _has_coordinates(samples: Samples, xy: NDArray[np.float64]) -> bool:
    return samples.xy is None or np.array_equal(samples.xy, xy)


def _stored_samples(run: Run, prepared: Prepared, stored: Mapping[str, NDArray[Any]]) -> Samples:
    """Rebuild a run's samples from its stored locations and labels, with the factor values of the units there."""
    landslides, fold, xy = stored["landslides"], stored["fold"], stored["xy"]
    ids = _units_at(run, prepared, xy)
    hit = np.flatnonzero(landslides)
    tested_apart = run.scheme in ("temporal", "test_inventory")
    return replace(
        prepared.samples,
        ids=ids,
        values=prepared.study_units.units.values(ids),
        xy=xy,
        landslides=landslides,
        area_m2=stored["area_m2"],
        group=np.arange(len(ids)),
        trainable=(fold < 0) | (not tested_apart),
        scorable=np.isfinite(stored["score"]) | ((fold < 0) & (not tested_apart)),
        on_plain=np.zeros(len(ids), bool),
        sites=LandslideSites(ids[hit], np.arange(len(hit)), landslides[hit], xy[hit]),
        site_rows=hit,
    )


def _units_at(run: Run, prepared: Prepared, xy: NDArray[np.float64]) -> Ids:
    """Find the mapping unit at each stored sample's location, or refuse if the units are no longer the same."""
    units, unit_map = prepared.mapped_units, prepared.study_units.unit_map
    if units and units.grid == run.grid:
        if unit_map is None:
            return units.grid.cells_at(xy)
        distance_m, ids = KDTree(unit_map.centres).query(xy)
        if distance_m.max() < units.grid.cell_m / 2:
            return ids
    raise InputError(
        f"An earlier version of Slopewise made the run '{run.name}', on samples that this version cannot "
        "find again. Train the run again."
    )
