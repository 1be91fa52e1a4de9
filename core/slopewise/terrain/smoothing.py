"""Gaussian smoothing of a DEM, on its own grid."""

import math
from pathlib import Path

import numpy as np

from slopewise.arrays import Values
from slopewise.geodata.grid import STRIP_CELLS
from slopewise.geodata.layer import Layer, write_layer
from slopewise.storage.cache import Cache
from slopewise.terrain.window import extrapolate_dem

_RADIUS_SIGMAS = 4  # a kernel that is cut shorter lets fine detail through, which curvature then magnifies


def smooth_dem(dem: Layer, sigma_m: float, cache: Cache) -> Layer:
    """Smooth a DEM with a Gaussian of this standard deviation. Voids stay, and slopes run on to the edges."""
    grid, sigma = dem.grid, sigma_m / dem.grid.cell_m
    radius = math.ceil(_RADIUS_SIGMAS * sigma)
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    kernel /= kernel.sum()

    def smoothed(rows: slice) -> Values:
        from scipy.signal import oaconvolve  # slow to load

        padded = dem.read(rows, 2 * radius)
        ground = extrapolate_dem(padded, 2 * radius)[radius:-radius, radius:-radius].astype(np.float64)
        ground = oaconvolve(np.nan_to_num(ground), kernel[:, None], "valid", axes=0)
        ground = oaconvolve(ground, kernel[None], "valid", axes=1)
        return np.where(np.isnan(dem.read(rows)), np.nan, ground).astype(np.float32)

    def write(path: Path) -> None:
        strips = grid.strips(max(STRIP_CELLS, 4 * radius * grid.width))
        write_layer(path, grid, ((rows, smoothed(rows)) for rows in strips), unit=dem.unit)

    return Layer.open(cache.file("smoothed", dem.path.name, sigma_m, make=write))
