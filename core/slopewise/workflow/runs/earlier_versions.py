"""The samples and folds of a run that an earlier method made, which the study no longer gives by itself."""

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
from slopewise.study.runs.reading import Run
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import prepare


@dataclass(frozen=True)
class _Restored(Prepared):
    stored_folds: Folds

    @property
    def folds(self) -> Folds:
        return self.stored_folds


def restore_prepared(study: Study, run: Run, prepared: Prepared) -> Prepared:
    """Return the study with the layers, samples and folds that a run was trained on. It must not be stale.

    For a run of today's method that is `prepared` itself. An earlier one gets the defaults and the factors of its
    time. Should its samples still differ, it has stored the place, label and fold of each.
    """
    return _of_earlier(study, run) if run.is_from_earlier_version else prepared


def prepare_for_run(study: Study, run: Run, report: Reporter = silent) -> Prepared:
    """Prepare a study as a run was trained on it. An earlier run opens even if today's method refuses the data."""
    return _of_earlier(study, run) if run.is_from_earlier_version else prepare(study, report)


def _of_earlier(study: Study, run: Run) -> Prepared:
    restored = _restored(study, run)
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
def _restored(study: Study, run: Run) -> Prepared:
    from slopewise.pipelines.pipeline import load_encoder  # loads torch, which today's runs do not need here

    folder = run.folder(study.results)
    factors = frozenset(factor.name for factor in load_encoder(folder / reading.MODEL_DIR).factors)
    prepared = prepare(
        replace(
            study, settings=settings_for_method_version(run.method, study.settings), factors_in_use=factors
        )
    )
    with open_arrays(folder / reading.HELD_OUT_FILE) as saved:
        stored = dict(saved)
    samples = prepared.samples
    if not (np.array_equal(samples.landslides, stored["landslides"]) and _has_places(samples, stored["xy"])):
        samples = _stored_samples(run, prepared, stored)
    folds = Folds(run.scheme, stored["fold"], stored["block"])
    return _Restored(**{**vars(prepared), "samples": samples}, stored_folds=folds)


def _has_places(samples: Samples, xy: NDArray[np.float64]) -> bool:
    return samples.xy is None or np.array_equal(samples.xy, xy)


def _stored_samples(run: Run, prepared: Prepared, stored: Mapping[str, NDArray[Any]]) -> Samples:
    landslides, fold, xy = stored["landslides"], stored["fold"], stored["xy"]
    ids = _units_at(run, prepared, xy)
    hit = np.flatnonzero(landslides)
    tested_apart = run.scheme in ("temporal", "test_inventory")
    return replace(
        prepared.samples,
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
    """Find each stored sample among today's units."""
    units, unit_map = prepared.mapped_units, prepared.study_units.unit_map
    if units and units.grid == run.grid:
        if unit_map is None:
            return units.grid.cells_at(xy)
        distance_m, ids = KDTree(unit_map.centres).query(xy)
        if distance_m.max() < units.grid.cell_m / 2:
            return ids
    raise InputError(
        f"An earlier version of Slopewise made the run '{run.name}' on samples that today's cannot find again. "
        "Train it again."
    )
