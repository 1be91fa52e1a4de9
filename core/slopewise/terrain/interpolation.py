"""A surface through gauge readings, by inverse distance weighting or ordinary kriging."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

from slopewise.arrays import Floats
from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, write_layer
from slopewise.terrain.threads import map_strips
from slopewise.terrain.variogram import fit_variogram

MAX_GAUGES = 3000
MIN_GAUGES = {"idw": 2, "kriging": 6}

_MOST_PAIRS = 1 << 28  # of cells and gauges; beyond it the surface is worked out on a coarser lattice
_CHUNK_PAIRS = 1 << 16

# From the squared distances of some places to every gauge, which it may overwrite, to their values.
Estimator = Callable[[Floats], Floats]


def interpolate_gauges(
    xy: ArrayLike, values: ArrayLike, grid: Grid, out: Path, method: Literal["idw", "kriging"]
) -> Layer:
    """Spread the `values` read at `xy`, in the grid's CRS, over the grid. Gauges off the grid count."""
    gauges, readings, notes = _usable(np.asarray(xy, np.float64), np.asarray(values, np.float64))
    if len(gauges) < MIN_GAUGES[method]:
        raise InputError(
            f"Interpolating by {method} needs readings at {MIN_GAUGES[method]} or more places, and there "
            f"are {len(gauges)}. Add gauges{', or use the method idw' if method == 'kriging' else ''}."
        )
    if len(gauges) > MAX_GAUGES:
        raise InputError(
            f"There are {len(gauges):,} gauges, and at most {MAX_GAUGES:,} can be interpolated. "
            "Keep those near the study area, or give the values as a raster."
        )
    if readings.min() == readings.max():
        raise InputError(f"Every gauge reads {readings[0]:g}, which maps nothing. Choose another column.")
    estimate, account = _kriging(gauges, readings) if method == "kriging" else _inverse_distance(readings)
    notes.insert(0, f"Interpolated from {len(gauges)} gauges by {account}.")

    step = math.ceil(math.sqrt(grid.size * len(gauges) / _MOST_PAIRS))
    if step > 1:
        notes.append(f"Worked out every {step * grid.cell_m:,.0f} m, and linearly in between.")
    x = grid.west + (np.arange(0, grid.width + step, step) + 0.5) * grid.cell_m
    across = (x[:, None] - gauges[:, 0]) ** 2
    pieces = np.array_split(across, math.ceil(across.size / _CHUNK_PAIRS))

    def surface(rows: slice) -> Floats:
        first = rows.start // step * step
        y = grid.north - (np.arange(first, rows.stop + step, step) + 0.5) * grid.cell_m
        down = (y[:, None] - gauges[:, 1]) ** 2
        lattice = np.array([np.concatenate([estimate(piece + row) for piece in pieces]) for row in down])
        widened = _between(lattice.T, np.arange(grid.width), step).T
        return _between(widened, np.arange(rows.start, rows.stop) - first, step)

    return write_layer(out, grid, map_strips(surface, grid.strips()), notes=notes)


def _usable(xy: Floats, values: Floats) -> tuple[Floats, Floats, list[str]]:
    """One reading for each place, and an account of the others."""
    complete = np.isfinite(values) & np.isfinite(xy).all(axis=1)
    # To the centimetre: places that differ by rounding alone would make the kriging system singular.
    gauges, place = np.unique(xy[complete].round(2), axis=0, return_inverse=True)
    readings = np.bincount(place, values[complete]) / np.bincount(place)
    notes = []
    if incomplete := len(values) - len(place):
        notes.append(f"Gauges left out for lack of a reading or a position: {incomplete}.")
    if repeated := len(place) - len(gauges):
        notes.append(f"Readings averaged with another at the same place: {repeated}.")
    return gauges, readings, notes


def _inverse_distance(readings: Floats) -> tuple[Estimator, str]:
    """Shepard (1968), with the usual power of two."""
    terms = np.column_stack([readings, np.ones(len(readings))])

    def estimate(squared_m2: Floats) -> Floats:
        squared_m2 += 1e-12
        weighted, total = (np.reciprocal(squared_m2, out=squared_m2) @ terms).T
        return weighted / total

    return estimate, "inverse squared distance"


def _kriging(gauges: Floats, readings: Floats) -> tuple[Estimator, str]:
    """Ordinary kriging in its dual form, which solves one system for all cells together."""
    variogram, count = fit_variogram(gauges, readings), len(gauges)
    system = np.ones((count + 1, count + 1))
    system[:count, :count] = variogram(cdist(gauges, gauges))
    np.fill_diagonal(system, 0)
    weights = np.linalg.solve(system, np.append(readings, 0))

    def estimate(squared_m2: Floats) -> Floats:
        return variogram(np.sqrt(squared_m2, out=squared_m2)) @ weights[:count] + weights[count]

    return estimate, f"ordinary kriging with a {variogram}"


def _between(lattice: Floats, positions: NDArray[np.int64], step: int) -> Floats:
    """Rows at `positions`, linearly between those of a `lattice` that holds every `step`-th."""
    before, offset = np.divmod(positions, step)
    share = (offset / step)[:, None]
    return lattice[before] * (1 - share) + lattice[before + 1] * share
