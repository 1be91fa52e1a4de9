"""The samples and folds of a run that an earlier method made, which the study no longer gives by itself."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from slopewise.errors import InputError
from slopewise.sampling.folds import Folds
from slopewise.sampling.samples import Landslides
from slopewise.study import results
from slopewise.study.folder import Study
from slopewise.study.records import open_arrays
from slopewise.study.results import Run
from slopewise.units.base import Ids
from slopewise.workflow.preparation import Prepared, prepare


@dataclass(frozen=True)
class _Restored(Prepared):
    stored_folds: Folds

    @property
    def folds(self) -> Folds:
        return self.stored_folds


def as_trained(study: Study, run: Run, prepared: Prepared) -> Prepared:
    """Return the study with the factors, samples and folds that a run was trained on. It must not be stale.

    For a run of today's method that is `prepared` itself. An earlier one has stored each sample's place, label
    and fold, and the factors are read again at those places.
    """
    if not run.is_earlier:
        return prepared
    folder = run.folder(study.results)
    prepared = _with_factors_of(run, study, prepared)
    with open_arrays(folder / results.HELD_OUT) as saved:
        stored = dict(saved)
    landslides, fold, xy = stored["landslides"], stored["fold"], stored["xy"] if len(stored["xy"]) else None
    ids = _units_of(run, prepared, xy, landslides)
    hit = np.flatnonzero(landslides)
    tested_apart = run.scheme in ("temporal", "test_inventory")
    samples = replace(
        prepared.samples,
        values=prepared.built.units.values(ids),
        xy=xy,
        landslides=landslides,
        area_m2=stored["area_m2"],
        group=np.arange(len(ids)),
        trainable=(fold < 0) | (not tested_apart),
        scorable=np.isfinite(stored["score"]) | ((fold < 0) & (not tested_apart)),
        sites=Landslides(ids[hit], np.arange(len(hit)), landslides[hit], None if xy is None else xy[hit]),
        site_rows=hit,
    )
    folds = Folds(run.scheme, fold, stored["block"])
    return _Restored(
        prepared.study, prepared.layers, prepared.built, samples, prepared.accounts, prepared.warnings, folds
    )


def _with_factors_of(run: Run, study: Study, prepared: Prepared) -> Prepared:
    from slopewise.pipelines.pipeline import load_encoder  # loads torch, which today's runs do not need here

    learnt = {factor.name for factor in load_encoder(run.folder(study.results) / results.MODEL).factors}
    offered = frozenset(factor.name for factor in prepared.built.offered if factor.name in learnt)
    if offered == {factor.name for factor in prepared.samples.factors}:
        return prepared
    return prepare(replace(study, factors_in_use=offered))


def _units_of(
    run: Run, prepared: Prepared, xy: NDArray[np.float64] | None, landslides: NDArray[np.float64]
) -> Ids:
    """Find each stored sample among today's units: by its place, or in a plain table by its order."""
    units, samples = prepared.mapped, prepared.samples
    if units is None or prepared.layers is None:
        if np.array_equal(samples.landslides, landslides):
            hit = np.unique(samples.sites.unit)
            return np.concatenate([hit, np.setdiff1d(np.arange(len(samples)), hit)])
    elif units.grid == run.grid and xy is not None:
        unit_map = prepared.built.unit_map
        if unit_map is None:
            return units.grid.cells_at(xy)
        distance_m, ids = KDTree(unit_map.centres).query(xy)
        if distance_m.max() < units.grid.cell_m / 2:
            return ids
    raise InputError(
        f"An earlier version of Slopewise made the run '{run.name}' on other units than the study has now. "
        "Train it again."
    )
