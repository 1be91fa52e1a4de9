"""A run's uncertainty and its area of applicability. Both need its models, so they are made on demand and cached."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from slopewise.arrays import Values
from slopewise.geodata.layer import Layer, write_layer
from slopewise.mapping.susceptibility import score_strips
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.workflow.maps.lookup import Explainer
from slopewise.workflow.maps.masks import MaskLayer
from slopewise.workflow.maps.zones import open_mapped_run, run_cache_key
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import prepare_for_run

UncertaintyKind = Literal["uncertainty", "applicability"]


_OVERVIEW_CELLS = 90_000  # at least
_SCORING = "Working out how sure the map is"


def map_uncertainty(study: Study | Path | str, run: Run | str, *, report: Reporter = silent) -> Layer:
    """Map how much a run's score at each place depends on the samples that it was trained on.

    The first call takes as long as one map for each fold, and the result is cached.

    Parameters
    ----------
    study : Study, Path or str
        The study, or its file or folder.
    run : Run or str
        A run in the study's results folder, or its name.
    report : callable, optional
        Is given each progress event.

    Returns
    -------
    Layer
        The highest less the lowest score among the fold models and the final model, from 0 to 1. `read()`
        gives the array, and `path` is the GeoTIFF in the cache.

    Raises
    ------
    InputError
        If the study has no such run, or the run is stale or has no map.

    Examples
    --------
    >>> import slopewise
    >>> score_range = slopewise.map_uncertainty("valley", "logistic").read()  # doctest: +SKIP
    """
    return uncertainty(
        *open_mapped_run(study, run, sub_reporter(report, 0, 0.1)), sub_reporter(report, 0.1, 1)
    )


def uncertainty(study: Study, run: Run, prepared: Prepared, report: Reporter = silent) -> Layer:
    """Return the highest less the lowest score that the fold models and the final model give each place."""
    return _cached_layer("uncertainty", study, run, prepared, report)


def uncertainty_overview(study: Study, run: Run, prepared: Prepared, report: Reporter = silent) -> Layer:
    """Return the uncertainty at the middle cell of each block of a large grid, which is all a small figure shows.

    The full layer takes as long as one map for each fold.
    """
    grid = run.grid
    assert grid is not None
    step = min(math.isqrt(grid.size // _OVERVIEW_CELLS), *grid.shape)
    if step < 2 or prepared.study_units.unit_map:
        return uncertainty(study, run, prepared, report)

    def write(path: Path) -> None:
        report(ProgressEvent(_SCORING, 0.0))
        explainer = Explainer.open(study, run, prepared, device="auto")
        blocks = replace(
            grid, cell_m=grid.cell_m * step, width=grid.width // step, height=grid.height // step
        )
        rows, columns = (np.arange(side) * step + step // 2 for side in blocks.shape)
        ids = explainer.units.locate((rows[:, None] * grid.width + columns).ravel())
        score_range = np.full(blocks.size, np.nan, np.float32)
        score_range[ids >= 0] = _score_range(explainer, explainer.units.values(ids[ids >= 0]))
        write_layer(path, blocks, [(slice(0, blocks.height), score_range.reshape(blocks.shape))])

    return Layer.open(study.cache.file("uncertainty overview", run_cache_key(study, run), step, make=write))


def outside_applicability_mask(
    study: Study, run: Run, prepared: Prepared, report: Reporter = silent
) -> MaskLayer:
    """Return the ground outside the model's area of applicability."""
    return MaskLayer(
        _cached_layer("applicability", study, run, prepared, report),
        "Unlike the training ground",
        "This ground is unlike anything that the model learnt from, or lacks a factor, so the model's tested "
        "accuracy may not hold here.",
    )


def is_layer_cached(kind: UncertaintyKind, study: Study, run: Run) -> bool:
    """Return whether a layer is in the cache, so that asking for it loads no model."""
    return study.cache.path(kind, run_cache_key(study, run)).exists()


def compute_uncertainty_layer(kind: UncertaintyKind, study: Study, run: Run, report: Reporter) -> None:
    """Make a layer and leave it in the cache. The dashboard's worker runs this."""
    _cached_layer(kind, study, run, prepare_for_run(study, run), report)


def _cached_layer(
    kind: UncertaintyKind, study: Study, run: Run, prepared: Prepared, report: Reporter
) -> Layer:
    """Open a run's layer of the given kind, scoring every unit first if it is not cached."""
    stage, measure = {
        "uncertainty": (_SCORING, _score_range),
        "applicability": ("Comparing with the training ground", _outside_flags),
    }[kind]

    def write(path: Path) -> None:
        report(ProgressEvent(stage, 0.0))
        explainer = Explainer.open(study, run, prepared, device="auto")
        strips = score_strips(explainer.units, partial(measure, explainer), stage, report)
        with threadpool_limits(1, "blas"):  # every core has a strip of its own
            write_layer(path, explainer.units.grid, strips)

    return Layer.open(study.cache.file(kind, run_cache_key(study, run), make=write))


def _score_range(explainer: Explainer, values: Values) -> Values:
    return np.ptp(explainer.predict_all_models(values), axis=0)


def _outside_flags(explainer: Explainer, values: Values) -> Values:
    return np.where(explainer.is_outside_applicability(values), np.float32(1), np.float32(np.nan))
