"""Map layers that show the folds and the training samples."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, mask_from_cells, write_layer
from slopewise.sampling.draw import sample_training_rows
from slopewise.sampling.folds import Folds
from slopewise.sampling.settings import SamplingSettings
from slopewise.units.base import Strips
from slopewise.workflow.prepare.prepared import Prepared

_FOLD_MAP_CELLS = 250_000


@dataclass(frozen=True)
class TrainingSampleLayers:
    """Masks of the landslides and non-landslides drawn for training, with the count of each and the draw's notes."""

    landslides: Layer
    non_landslides: Layer
    counts: tuple[int, int]
    notes: tuple[str, ...]


def display_grid(prepared: Prepared) -> Grid | None:
    """Return the study's grid, one drawn around a table's points, or None if the samples have no coordinates."""
    xy = prepared.samples.xy
    if prepared.grid or xy is None:
        return prepared.grid
    cell_m = max(float(np.ptp(xy, axis=0).max()), 1) / 400
    (west, south), (east, north) = xy.min(axis=0) - 10 * cell_m, xy.max(axis=0) + 10 * cell_m
    return Grid(
        None,
        float(west),
        float(north),
        cell_m,
        round((east - west) / cell_m),
        round((north - south) / cell_m),
    )


def training_sample_layers(
    prepared: Prepared, grid: Grid, settings: SamplingSettings
) -> TrainingSampleLayers:
    """Draw the samples that a final model would be trained on, and return them as masks."""
    samples, everything = prepared.samples, np.ones(len(prepared.samples), bool)
    prepared.require_buffer_fits(settings)
    draw = sample_training_rows(samples, everything, settings, prepared.study.settings.seed)
    assert samples.xy is not None
    cells, label = grid.cells_at(samples.xy[draw.rows]), samples.label[draw.rows]
    slides, stable = (mask_from_cells(grid, cells[rows], prepared.study.cache) for rows in (label, ~label))
    return TrainingSampleLayers(slides, stable, (int(label.sum()), int((~label).sum())), draw.notes)


def fold_layer(prepared: Prepared, folds: Folds, grid: Grid) -> Layer:
    """Return a coarse layer that gives each place the fold of its nearest sample, where one is near."""
    samples = prepared.samples
    assert samples.xy is not None
    shown = np.flatnonzero(samples.scorable | samples.label)
    step = max(1, round((grid.size / _FOLD_MAP_CELLS) ** 0.5))
    coarse = Grid(
        grid.crs, grid.west, grid.north, grid.cell_m * step, -(-grid.width // step), -(-grid.height // step)
    )
    xy = samples.xy[shown]

    def strips() -> Strips:
        tree = KDTree(xy)
        max_distance_m = max(3 * float(np.quantile(tree.query(xy, 2)[0][:, 1], 0.9)), coarse.cell_m)
        nearest = tree.query(coarse.centres(np.arange(coarse.size)), distance_upper_bound=max_distance_m)[1]
        yield (
            slice(None),
            np.append(folds.fold[shown] % len(names), np.nan)[nearest]
            .reshape(coarse.shape)
            .astype(np.float32),
        )

    names = (
        [f"Fold {number + 1}" for number in range(folds.count)]
        if folds.count > 1
        else ["Held out", "Training only"]
    )
    make = partial(write_layer, grid=coarse, strips=strips(), scale="categorical", classes=names)
    return Layer.open(
        prepared.study.cache.file("folds", prepared.study.fingerprint_digest(), folds.scheme, make=make)
    )
