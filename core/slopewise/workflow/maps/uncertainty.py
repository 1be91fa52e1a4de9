"""A run's uncertainty and its area of applicability. Both need its models, so they are made on demand and cached."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from slopewise.arrays import Values
from slopewise.geodata.layer import Layer, Strips, cached_layer, write_layer
from slopewise.mapping.susceptibility import score_strips
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.study.folder import Study
from slopewise.study.runs.cache_key import run_cache_key
from slopewise.study.runs.reading import Run
from slopewise.terrain.threads import map_strips
from slopewise.units.cells import COMPLETE, CellUnits
from slopewise.units.unit_map import UnitMap
from slopewise.units.unit_scores import odds, score_from_odds, unit_strips
from slopewise.workflow.maps.lookup import UNFAMILIAR_SHARE, Explainer
from slopewise.workflow.maps.masks import MaskLayer
from slopewise.workflow.maps.shown_units import cell_scores_path, shown_units
from slopewise.workflow.maps.zones import open_mapped_run
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import prepare_for_run

UncertaintyKind = Literal["uncertainty", "applicability"]

_OVERVIEW_CELLS = 90_000  # at least
_SCORING = "Working out how sure the map is"


def map_uncertainty(study: Study | Path | str, run: Run | str, *, report: Reporter = silent) -> Layer:
    """Map how much a run's score at each place depends on the samples that it was trained on.

    The first call takes as long as one map for each fold, and the result is cached. It is of the cells or units
    that the study's zone settings show the run on.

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
    if step < 2 or shown_units(study, run, prepared):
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
    """Return the ground outside the model's area of applicability, on the cells or units that are shown."""
    layer = _cached_layer("applicability", study, run, prepared, report)
    if unit_map := _averaged_units(study, run, prepared):
        key = "units mostly in", layer.path.name, unit_map.labels.path.name
        layer = cached_layer(
            *key, grid=layer.grid, cache=study.cache, strips=_units_mostly_in(layer, unit_map)
        )
    return MaskLayer(
        layer,
        "Unlike the training ground",
        "This ground is unlike anything that the model learnt from, or lacks a factor, so the model's tested "
        "accuracy may not hold here.",
    )


def is_layer_cached(kind: UncertaintyKind, study: Study, run: Run, prepared: Prepared) -> bool:
    """Return whether a layer is in the cache, so that asking for it loads no model."""
    return study.cache.path(*_layer_key(kind, study, run, prepared)).exists()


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
        if kind == "uncertainty" and (unit_map := _averaged_units(study, run, prepared)):
            strips = _unit_score_ranges(explainer, unit_map, report)
        else:
            strips = score_strips(explainer.units, partial(measure, explainer), stage, report)
        with threadpool_limits(1, "blas"):  # every core has a strip of its own
            write_layer(path, explainer.units.grid, strips)

    return Layer.open(study.cache.file(*_layer_key(kind, study, run, prepared), make=write))


def _layer_key(kind: UncertaintyKind, study: Study, run: Run, prepared: Prepared) -> list[str]:
    """Return a layer's cache key. The applicability of any units follows from that of the cells, so it has one."""
    unit_map = _averaged_units(study, run, prepared) if kind == "uncertainty" else None
    return [kind, run_cache_key(study, run), *([unit_map.labels.path.name] if unit_map else [])]


def _averaged_units(study: Study, run: Run, prepared: Prepared) -> UnitMap | None:
    """Return the units that are shown, if they take their scores from their cells."""
    return shown_units(study, run, prepared) if cell_scores_path(study, run) else None


def _unit_score_ranges(explainer: Explainer, unit_map: UnitMap, report: Reporter) -> Strips:
    """Yield the range of each unit's score over the models. It is less than its cells', whose errors partly cancel."""
    cells, bins = explainer.units, unit_map.count + 1
    assert isinstance(cells, CellUnits)

    def sum_strip(rows: slice) -> NDArray[np.float64]:
        """Return each unit's number of cells, and then the sum of their odds by each model."""
        numbers = np.fmax(unit_map.labels.read(rows), 0).astype(np.intp)
        scored = (cells.states.read(rows) >= COMPLETE) & (numbers > 0)
        values = np.stack([layer.read(rows)[scored] for layer in cells.layers.values()]).T
        weights = [None, *odds(explainer.predict_all_models(values))]
        return np.array([np.bincount(numbers[scored], weight, bins)[1:] for weight in weights], np.float64)

    sums = np.zeros((1, unit_map.count))
    for rows, part in map_strips(sum_strip, cells.grid.strips()):
        report(ProgressEvent(_SCORING, rows.stop / cells.grid.height))
        sums = sums + part
    scores = score_from_odds(sums[1:] / np.where(sums[0], sums[0], np.nan))
    yield from unit_strips(np.ptp(scores, axis=0), unit_map)


def _units_mostly_in(mask: Layer, unit_map: UnitMap) -> Strips:
    """Yield the mask of the units that have at least `UNFAMILIAR_SHARE` of their cells in a mask."""
    inside, cells = np.zeros((2, unit_map.count + 1))
    for rows, labels in unit_map.labels.strips():
        numbers = np.fmax(labels, 0).astype(np.intp).ravel()
        inside += np.bincount(numbers, np.isfinite(mask.read(rows)).ravel(), len(inside))
        cells += np.bincount(numbers, minlength=len(cells))
    yield from unit_strips(np.where(inside >= UNFAMILIAR_SHARE * cells, np.float32(1), np.nan)[1:], unit_map)


def _score_range(explainer: Explainer, values: Values) -> Values:
    return np.ptp(explainer.predict_all_models(values), axis=0)


def _outside_flags(explainer: Explainer, values: Values) -> Values:
    return np.where(explainer.is_outside_applicability(values), np.float32(1), np.float32(np.nan))
