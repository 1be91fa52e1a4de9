"""A surface through gauge readings, by inverse distance weighting or ordinary kriging."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import nnls
from scipy.spatial.distance import cdist, pdist

from slopewise.arrays import Floats
from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, write_layer
from slopewise.terrain.threads import map_strips

MAX_GAUGES = 3000
MIN_GAUGES = {"idw": 2, "kriging": 6}

_MAX_PAIRS = 1 << 28  # of cells and gauges; beyond it the surface is worked out on a coarser lattice
_CHUNK_PAIRS = 1 << 16
_LAGS = 12  # classes of distance in the empirical variogram

# Estimates the values at some places from their squared distances to every gauge, which it may overwrite.
Estimator = Callable[[Floats], Floats]


def interpolate_gauges(
    xy: ArrayLike, values: ArrayLike, grid: Grid, out: Path, method: Literal["idw", "kriging"]
) -> Layer:
    """Interpolate the `values` read at `xy`, in the grid's CRS, and write the surface to `out`.

    Gauges off the grid are used too.
    """
    gauges, readings, notes = _clean_readings(np.asarray(xy, np.float64), np.asarray(values, np.float64))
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
        raise InputError(
            f"Every gauge reads {readings[0]:g}, so the map would be the same everywhere. Choose another column."
        )
    estimate, method_note = _kriging(gauges, readings) if method == "kriging" else _inverse_distance(readings)
    notes.insert(0, f"Interpolated from {len(gauges)} gauges by {method_note}.")

    step = math.ceil(math.sqrt(grid.size * len(gauges) / _MAX_PAIRS))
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
        widened = _interpolate_rows(lattice.T, np.arange(grid.width), step).T
        return _interpolate_rows(widened, np.arange(rows.start, rows.stop) - first, step)

    return write_layer(out, grid, map_strips(surface, grid.strips()), notes=notes)


def _clean_readings(xy: Floats, values: Floats) -> tuple[Floats, Floats, list[str]]:
    """Return the gauges' positions, one mean reading for each, and notes on the rows dropped or averaged."""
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
    """Return an inverse distance estimator (Shepard 1968) with the usual power of two, and its name."""
    terms = np.column_stack([readings, np.ones(len(readings))])

    def estimate(squared_m2: Floats) -> Floats:
        squared_m2 += 1e-12
        weighted, total = (np.reciprocal(squared_m2, out=squared_m2) @ terms).T
        return weighted / total

    return estimate, "inverse squared distance"


def _kriging(gauges: Floats, readings: Floats) -> tuple[Estimator, str]:
    """Return an ordinary kriging estimator and its description.

    The dual form is used, which solves one system for all cells together.
    """
    variogram, count = fit_variogram(gauges, readings), len(gauges)
    system = np.ones((count + 1, count + 1))
    system[:count, :count] = variogram(cdist(gauges, gauges))
    np.fill_diagonal(system, 0)
    weights = np.linalg.solve(system, np.append(readings, 0))

    def estimate(squared_m2: Floats) -> Floats:
        return variogram(np.sqrt(squared_m2, out=squared_m2)) @ weights[:count] + weights[count]

    return estimate, f"ordinary kriging with a {variogram}"


@dataclass(frozen=True)
class Variogram:
    """A spherical variogram: how much two readings differ, as a function of the distance between them.

    The semivariance is `nugget` just above no distance, and `partial_sill` more from `range_m` on.
    """

    nugget: float
    partial_sill: float
    range_m: float

    def __call__(self, distance_m: NDArray[Any]) -> NDArray[Any]:
        relative = np.minimum(distance_m / self.range_m, 1)
        return self.nugget + self.partial_sill * relative * (1.5 - 0.5 * relative * relative)

    def __str__(self) -> str:
        return (
            f"spherical variogram (nugget {self.nugget:.4g}, partial sill {self.partial_sill:.4g}, "
            f"range {self.range_m:,.0f} m)"
        )


def fit_variogram(xy: NDArray[np.floating], values: NDArray[np.floating]) -> Variogram:
    """Fit a spherical variogram by weighted least squares on classes of distance.

    Short distances steer kriging, so their classes are finest and weigh most.

    For a given range the model is linear in its other two values, so trying ranges needs no starting guess.
    """
    distance_m, semivariance = pdist(xy), pdist(values[:, None], "sqeuclidean") / 2
    ends = np.geomspace(len(xy) // 2, len(distance_m), min(_LAGS, len(xy) // 2)).astype(int)
    lags = np.split(np.argsort(distance_m), ends[:-1])
    lag_m = np.array([distance_m[pairs].mean() for pairs in lags])
    observed = np.array([semivariance[pairs].mean() for pairs in lags])
    weight = np.sqrt([len(pairs) for pairs in lags]) / lag_m
    fits = []
    for range_m in np.geomspace(lag_m[1], 2 * distance_m.max(), 60).tolist():
        terms = np.column_stack([np.ones(len(lags)), Variogram(0, 1, range_m)(lag_m)])
        (nugget, partial_sill), misfit = nnls(terms * weight[:, None], observed * weight)
        fits.append((misfit, Variogram(float(nugget), float(partial_sill), range_m)))
    return min(fits, key=lambda fit: fit[0])[1]


def _interpolate_rows(lattice: Floats, positions: NDArray[np.int64], step: int) -> Floats:
    """Interpolate the rows at `positions` linearly, from a `lattice` that holds every `step`-th row."""
    before, offset = np.divmod(positions, step)
    share = (offset / step)[:, None]
    return lattice[before] * (1 - share) + lattice[before + 1] * share
