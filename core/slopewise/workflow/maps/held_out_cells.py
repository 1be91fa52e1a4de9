"""A run's out-of-fold score of every cell, from which its map on any units is tested and zoned.

Making it needs the run's models, so it is done once, on demand, and cached. Reading it needs no torch.
"""

from functools import partial
from pathlib import Path

import numpy as np

from slopewise.geodata.layer import Layer, Strips, write_layer
from slopewise.mapping.out_of_fold import Regions, fold_regions, out_of_fold_strips
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.sampling.folds import Folds, make_folds
from slopewise.sampling.settings import ValidationSettings
from slopewise.study.folder import Study
from slopewise.study.runs.cache_key import run_cache_key
from slopewise.study.runs.reading import Run
from slopewise.units.cells import CellUnits
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import prepare_for_run

# These schemes hold out single samples, so that every one of their models has seen landslides of most units.
SCATTERED_SCHEMES = "random", "holdout"

_SCORES, _REGIONS = "scores.tif", "regions.npy"
_STAGE = "Scoring the cells by models that have not seen them"


def unit_test_folds(cells: Prepared) -> Folds:
    """Return the folds on which units are tested: the run's own, or regions in the place of scattered samples."""
    if cells.folds.scheme not in SCATTERED_SCHEMES:
        return cells.folds
    return make_folds(cells.samples, ValidationSettings(scheme="spatial"), cells.study.settings.seed)


def has_held_out_cells(study: Study, run: Run) -> bool:
    """Return whether the scores are in the cache, so that asking for them loads no model."""
    return study.cache.path(*_key(study, run), suffix="").exists()


def compute_held_out_cells(study: Study, run: Run, report: Reporter) -> None:
    """Make the scores and leave them in the cache. The dashboard's worker runs this."""
    held_out_cells(study, run, prepare_for_run(study, run), report)


def held_out_cells(
    study: Study, run: Run, prepared: Prepared, report: Reporter = silent
) -> tuple[Layer, Regions]:
    """Return each cell's score by the model that was not trained on its region, and each cell's region."""
    write = partial(_write_held_out_cells, study, run, prepared, report)
    folder = study.cache.file(*_key(study, run), make=write, suffix="")
    return Layer.open(folder / _SCORES), np.load(folder / _REGIONS)


def _key(study: Study, run: Run) -> tuple[str, str]:
    return "held-out cells", run_cache_key(study, run)


def _write_held_out_cells(study: Study, run: Run, prepared: Prepared, report: Reporter, folder: Path) -> None:
    """Score each region by its fold's model. After a scattered scheme, such models are trained first."""
    from slopewise.device import choose_device  # these load torch
    from slopewise.pipelines.fitting import fit_pipelines
    from slopewise.workflow.runs.trained import load_trained_run

    report(ProgressEvent(_STAGE, 0.0))
    trained, device = load_trained_run(study, run, prepared), choose_device("auto")
    cells, pipelines, folds = trained.prepared, trained.fold_pipelines, unit_test_folds(trained.prepared)
    if run.scheme in SCATTERED_SCHEMES:
        [entry] = run.settings(run.folder(study.results)).models
        splits = [folds.fold != fold for fold in range(folds.count)]
        _, [refitted] = fit_pipelines(
            [cells.recipe(entry)],
            cells.samples,
            splits,
            seed=study.settings.seed,
            device=device,
            report=sub_reporter(report, 0, 0.7),
        )
        pipelines, report = tuple(refitted), sub_reporter(report, 0.7, 1)
    units, xy = cells.study_units.units, cells.samples.xy
    assert isinstance(units, CellUnits) and xy is not None
    if folds.scheme == "spatial":
        regions = fold_regions(units.grid, xy, folds.fold, prepared.study_units.unit_map)
    else:  # one model, which saw none of the later or the test landslides, wherever they lie
        regions = np.zeros(units.grid.shape, np.int8)

    def strips() -> Strips:
        predictors = [partial(one.predict, device=device) for one in pipelines]
        for rows, strip in out_of_fold_strips(units, regions, predictors):
            report(ProgressEvent(_STAGE, rows.stop / units.grid.height))
            yield rows, strip

    folder.mkdir()
    np.save(folder / _REGIONS, regions)
    write_layer(folder / _SCORES, units.grid, strips())
