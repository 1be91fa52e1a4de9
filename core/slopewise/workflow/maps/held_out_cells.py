"""The odds that each of a run's fold models gives every cell, from which its map on any units is tested and zoned.

Making them needs the models, so it is done once, on demand, and cached. Reading them needs no torch.
"""

from functools import partial
from pathlib import Path

import numpy as np

from slopewise.arrays import Values
from slopewise.geodata.layer import Layer, write_layer
from slopewise.mapping.susceptibility import score_strips
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.sampling.folds import Folds, make_folds
from slopewise.sampling.settings import ValidationSettings
from slopewise.study.folder import Study
from slopewise.study.runs.cache_key import run_cache_key
from slopewise.study.runs.reading import Run
from slopewise.units.unit_scores import odds
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import prepare_for_run

# These schemes hold out single samples, so that every one of their models has seen landslides of most units.
SCATTERED_SCHEMES = "random", "holdout"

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


def held_out_cells(study: Study, run: Run, prepared: Prepared, report: Reporter = silent) -> list[Layer]:
    """Return a layer of the cells' odds by the model of each of the `unit_test_folds`."""
    write = partial(_write_held_out_cells, study, run, prepared, report)
    folder = study.cache.file(*_key(study, run), make=write, suffix="")
    return [Layer.open(path) for path in sorted(folder.glob("*.tif"))]


def _key(study: Study, run: Run) -> tuple[str, str]:
    return "cell odds by fold", run_cache_key(study, run)


def _write_held_out_cells(study: Study, run: Run, prepared: Prepared, report: Reporter, folder: Path) -> None:
    """Map the odds by each fold's model. After a scattered scheme, models of regions are trained first."""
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
    units = cells.mapped_units
    assert units is not None

    def predict_odds(fold: int, values: Values) -> Values:
        return odds(pipelines[fold].predict(values, device)).astype(np.float32)

    folder.mkdir()
    for fold in range(len(pipelines)):
        part = sub_reporter(report, fold / len(pipelines), (fold + 1) / len(pipelines))
        strips = score_strips(units, partial(predict_odds, fold), _STAGE, part)
        write_layer(folder / f"{fold:03d}.tif", units.grid, strips)
