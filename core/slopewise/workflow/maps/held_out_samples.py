"""The held-out scores of a run as it is shown, on which its zones are cut and its map is judged."""

from dataclasses import dataclass
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

from slopewise.arrays import Values
from slopewise.evaluation.curves import weighted_auc
from slopewise.mapping.out_of_fold import out_of_fold_scores, unit_scores_by_model
from slopewise.progress import Reporter, silent
from slopewise.sampling.folds import Folds
from slopewise.study.folder import Study
from slopewise.study.records import open_arrays
from slopewise.study.runs import reading
from slopewise.study.runs.cache_key import run_cache_key
from slopewise.study.runs.reading import Run
from slopewise.units.unit_map import UnitMap
from slopewise.workflow.maps.held_out_cells import held_out_cells, unit_test_folds
from slopewise.workflow.maps.shown_units import shown_units
from slopewise.workflow.prepare.cells_of_units import prepare_cells
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import restore_prepared


@dataclass(frozen=True)
class HeldOutSamples:
    """The samples of `prepared`, with the held-out score of the cell or unit that is shown where each one lies.

    The score is NaN for a sample that has none. `unit_map` is None if cells are shown.
    """

    prepared: Prepared
    folds: Folds
    scores: Values
    unit_map: UnitMap | None

    @property
    def capture(self) -> float | None:
        """The area under the prediction-rate curve, as a mean over the folds, or None if no landslide has a score."""
        samples = self.prepared.samples
        tested = (rows & np.isfinite(self.scores) for rows in self.folds.held_out_masks(samples))
        by_fold = [
            weighted_auc(self.scores[rows], samples.landslides[rows], samples.area_m2[rows])
            for rows in tested
            if samples.label[rows].any()
        ]
        return float(np.mean(by_fold)) if by_fold else None

    @property
    def untested_share(self) -> float:
        """The share of the held-out landslides that have no score."""
        samples = self.prepared.samples
        held_out = samples.landslides * (samples.scorable & (self.folds.fold >= 0))
        return float(held_out[np.isnan(self.scores)].sum() / held_out.sum())


def held_out_samples(study: Study, run: Run, prepared: Prepared, report: Reporter = silent) -> HeldOutSamples:
    """Return the held-out scores of a run as it is shown. The run must not be stale.

    The run has stored those of its own units and of its cells. Other units need `held_out_cells`.
    """
    unit_map, own = shown_units(study, run, prepared), restore_prepared(study, run, prepared)
    if unit_map == prepared.study_units.unit_map:
        return HeldOutSamples(own, own.folds, read_held_out_scores(study, run), unit_map)
    cells = _cells_of_units(study, run, own) if run.averages_cells else own
    if unit_map is None:
        return HeldOutSamples(
            cells, cells.folds, read_held_out_scores(study, run, run.learning_rows_file), None
        )
    samples, folds = cells.samples, unit_test_folds(cells)
    assert samples.xy is not None
    unit = np.fmax(unit_map.labels.at(unit_map.labels.grid.cells_at(samples.xy)), 0).astype(np.int64)
    by_fold = unit_scores_by_model(held_out_cells(study, run, prepared, report), unit_map)
    # Earlier landslides, which are in no fold, are fair to learn from wherever the later ones lie.
    scores = out_of_fold_scores(by_fold, unit, folds.fold, samples.label & (folds.fold >= 0))
    return HeldOutSamples(cells, folds, np.where(samples.scorable, scores, np.float32(np.nan)), unit_map)


@cached(
    LRUCache(4),
    key=lambda study, run, _: (
        run_cache_key(study, run),
        study.fingerprint_digest(),
        study.cache.generation(),
    ),
    lock=Lock(),
)
def _cells_of_units(study: Study, run: Run, prepared: Prepared) -> Prepared:
    """Return the cell samples of a run on units. They are kept, since every new size is tested on them."""
    return prepare_cells(prepared)


def read_held_out_scores(study: Study, run: Run, file: str = reading.HELD_OUT_FILE) -> Values:
    """Read each sample's score from the model that was not trained on it; NaN if it was never held out."""
    with open_arrays(run.folder(study.results) / file) as saved:
        return saved["score"]
