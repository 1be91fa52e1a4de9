"""How sure a run is: the layers that take its models to make. They are made on demand, and cached."""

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
from slopewise.progress import ProgressEvent, Reporter, silent
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.workflow.maps.lookup import Explainer
from slopewise.workflow.maps.masks import MaskLayer
from slopewise.workflow.maps.zones import run_cache_key
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import prepare_for_run

UncertaintyKind = Literal["uncertainty", "applicability"]


_OVERVIEW_CELLS = 90_000  # at least
_SCORING = "Working out how sure the map is"


def uncertainty(study: Study, run: Run, prepared: Prepared, report: Reporter = silent) -> Layer:
    """The highest less the lowest score that the fold models and the final one give each place."""
    return _layer("uncertainty", study, run, prepared, report)


def uncertainty_overview(study: Study, run: Run, prepared: Prepared, report: Reporter = silent) -> Layer:
    """`uncertainty` at the middle cell of each block of a large grid: all that a small picture can show.

    In full, it takes as long as one map for each fold.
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
        spread = np.full(blocks.size, np.nan, np.float32)
        spread[ids >= 0] = _spread(explainer, explainer.units.values(ids[ids >= 0]))
        write_layer(path, blocks, [(slice(0, blocks.height), spread.reshape(blocks.shape))])

    return Layer.open(study.cache.file("uncertainty overview", run_cache_key(study, run), step, make=write))


def outside_applicability_mask(
    study: Study, run: Run, prepared: Prepared, report: Reporter = silent
) -> MaskLayer:
    """The ground outside the area of applicability."""
    return MaskLayer(
        _layer("applicability", study, run, prepared, report),
        "Unlike the training ground",
        "This ground is unlike anything that the model learnt from, or lacks a factor, so the held-out scores do "
        "not vouch for it.",
    )


def is_layer_cached(doubt: UncertaintyKind, study: Study, run: Run) -> bool:
    """Whether the layer is in the cache, so that asking for it loads no model."""
    return study.cache.path(doubt, run_cache_key(study, run)).exists()


def compute_uncertainty_layer(doubt: UncertaintyKind, study: Study, run: Run, report: Reporter) -> None:
    """For the dashboard's worker."""
    _layer(doubt, study, run, prepare_for_run(study, run), report)


def _layer(doubt: UncertaintyKind, study: Study, run: Run, prepared: Prepared, report: Reporter) -> Layer:
    stage, measure = {
        "uncertainty": (_SCORING, _spread),
        "applicability": ("Comparing with the training ground", _unfamiliar),
    }[doubt]

    def write(path: Path) -> None:
        report(ProgressEvent(stage, 0.0))
        explainer = Explainer.open(study, run, prepared, device="auto")
        strips = score_strips(explainer.units, partial(measure, explainer), stage, report)
        with threadpool_limits(1, "blas"):  # every core has a strip of its own
            write_layer(path, explainer.units.grid, strips)

    return Layer.open(study.cache.file(doubt, run_cache_key(study, run), make=write))


def _spread(explainer: Explainer, values: Values) -> Values:
    return np.ptp(explainer.predict_all_models(values), axis=0)


def _unfamiliar(explainer: Explainer, values: Values) -> Values:
    return np.where(explainer.is_outside_applicability(values), np.float32(1), np.float32(np.nan))
