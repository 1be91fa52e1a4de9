"""Mountains in balance between uplift and river erosion."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from slopewise.arrays import Values
from slopewise.examples.valley.mesh import JitteredMesh, Nodes
from slopewise.examples.valley.noise import spectral_noise
from slopewise.progress import ProgressEvent, Reporter

_COARSEST_M = 450
_VALLEY_SPACING_M = 16_000
_BASE_LEVEL_M = 620
_INFLOW_M2 = 1e8
_ROUNDS = 3


@dataclass(frozen=True)
class ErodedTerrain:
    """Heights and drainage, as arrays by node of the `mesh`. All water leaves by the `outlets` in the south."""

    mesh: JitteredMesh
    height_m: Values
    downhill: Nodes
    catchment_m2: Values
    outlets: Nodes


def simulate_erosion(
    rng: np.random.Generator, hardness: Values, spacing_m: float, report: Reporter
) -> ErodedTerrain:
    """Carve the square that `hardness` covers; ground of hardness 1.2 stands 1.2 times as steep.

    In balance, a channel's gradient falls as a power of its catchment (Flint 1974), and height is the least
    total climb from an outlet. Heights and catchments are found from each other in turn, first on a coarse
    mesh, which settles the main valleys, then on finer ones, which add their branches.
    """
    finest = len(hardness)
    sides = [finest]
    while spacing_m * finest / sides[0] < _COARSEST_M and sides[0] > 10:
        sides.insert(0, round(sides[0] / 1.5))
    courses = _main_courses(rng, finest, spacing_m)
    height = 300 * spectral_noise(rng, sides[0], 4, smoothness=2.5)

    for side in sides:
        report(ProgressEvent("Eroding mountains", side**2 / finest**2 / 2))
        mesh = JitteredMesh(rng, side, spacing_m * finest / side)
        row, column = (courses * side).astype(np.int32)
        main_rivers = row * side + column
        outlets = main_rivers[:, -1]
        strength = _resized(hardness, side)
        # Climbing the rough ground from the outlets, at no cost for going down, leaves it without pits.
        gradients = np.maximum(mesh.gradients(_resized(height, side, _bends(rng, side))), 0.003)
        gradients[main_rivers] = np.minimum(gradients[main_rivers], 0.003)
        heights, _ = mesh.least_cost_paths(mesh.length_m * gradients, outlets)
        for remaining in reversed(range(_ROUNDS)):
            catchment_m2 = mesh.catchment_m2(mesh.downhill(heights))
            catchment_m2[main_rivers] += _INFLOW_M2
            gradient = strength * _balanced_gradient(catchment_m2)
            if side == finest and not remaining:
                gradient *= _flood_plains(catchment_m2.reshape(side, side))
            heights, _ = mesh.least_cost_paths(mesh.length_m * gradient[mesh.links], outlets)
        height = heights.reshape(side, side)
    downhill = mesh.downhill(heights)
    return ErodedTerrain(mesh, heights + _BASE_LEVEL_M, downhill, mesh.catchment_m2(downhill), outlets)


def _main_courses(rng: np.random.Generator, side: int, spacing_m: float) -> NDArray[np.float64]:
    """Draw winding rivers from north to south, as ``(2, rivers, points)`` rows and columns in shares of the side."""
    count = max(1, round(side * spacing_m / _VALLEY_SPACING_M))
    row = np.linspace(0, 0.99999, 4 * side)
    column = np.arange(count)[:, None] + 0.5
    for bend_m, swing in (3600, 0.1), (1400, 0.06), (560, 0.03), (230, 0.012):
        turns = row * side * spacing_m / bend_m * rng.uniform(0.8, 1.2, (count, 1))
        column = column + swing * np.sin(turns + rng.uniform(0, 2 * np.pi, (count, 1)))
    return np.stack(np.broadcast_arrays(row, column / count))


def _balanced_gradient(catchment_m2: Values) -> Values:
    """Return the steady-state gradient: near the angle of repose on hillsides, under 1° on the main river."""
    return (0.68 * (1 + (catchment_m2 / 130_000) ** 1.5) ** -0.37).astype(np.float32, copy=False)


def _flood_plains(catchment_m2: Values) -> Values:
    """Return the share of the gradient to keep: little beside large rivers, and all of it elsewhere."""
    rivers = np.sqrt(np.minimum(catchment_m2, 1e8) / 1e8) * (catchment_m2 > 6e6)
    return np.exp(-(np.minimum(10 * ndimage.gaussian_filter(rivers, 2.2), 1.5) ** 2)).ravel()


def _bends(rng: np.random.Generator, side: int) -> Values:
    """Draw small shifts that make valleys wind, rather than follow the lines of the coarser mesh."""
    return np.stack([0.8 * spectral_noise(rng, side, 5, smoothness=4) for _ in "yx"])


def _resized(square: Values, side: int, shifts: Values | float = 0) -> Values:
    """Resample a square bilinearly to `side` nodes a side, displaced by `shifts`, as a flat array."""
    places = (np.indices((side, side), np.float32) + 0.5 + shifts) * (len(square) / side) - 0.5
    return ndimage.map_coordinates(square, places, order=1, mode="nearest").ravel()
