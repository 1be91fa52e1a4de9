"""The ground around a set of places, which is what they can fairly be compared with.

Against all of the ground, any factor that tells hills from a wide plain would seem to find the landslides.
"""

import numpy as np
from numpy.typing import NDArray

from slopewise.geodata.factor import find_slope
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer
from slopewise.workflow.prepare.layers import AlignedLayers

_RING_M = 100, 400
_RING_CELLS = 3, 10  # on a coarse grid


def slope_layer(layers: AlignedLayers) -> Layer | None:
    """Return the layer of slope angle, if it is among the factors."""
    place = find_slope([layer.as_factor(name) for name, layer in layers.factors.items()])
    return None if place is None else list(layers.factors.values())[place]


def ring_radii_m(grid: Grid) -> tuple[float, float]:
    """Return the inner and the outer radius of the ring that counts as a place's surroundings."""
    inner, outer = np.maximum(_RING_M, np.multiply(_RING_CELLS, grid.cell_m))
    return float(inner), float(outer)


def sample_ring_cells(
    grid: Grid, cells: NDArray[np.int64], count: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Draw `count` cells from the ring around each cell, as one row for each; -1 is off the grid."""
    shape = len(cells), count
    offsets = rng.uniform(*ring_radii_m(grid), shape) * np.exp(2j * np.pi * rng.random(shape))
    xy = grid.centres(cells)[:, None] + np.stack([offsets.real, offsets.imag], axis=-1)
    return grid.cells_at(xy.reshape(-1, 2)).reshape(shape)
