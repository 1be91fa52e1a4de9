"""Compiling the terrain kernels before the user needs them."""

import tempfile
from pathlib import Path

import numpy as np

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import write_layer
from slopewise.storage.cache import Cache
from slopewise.terrain.derive import derive_terrain
from slopewise.units.settings import SlopeUnitSettings
from slopewise.units.slope_units import cut_slope_units
from slopewise.units.zonal import zonal_statistics


def compile_kernels() -> None:
    """Run every kernel on a tiny simulated valley. Numba keeps what it compiles on disk, for any process."""
    grid = Grid(None, west=0.0, north=0.0, cell_m=10.0, width=16, height=16)
    row, column = np.indices(grid.shape)
    # Windows will not delete a file that is still mapped into memory.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        dem = write_layer(Path(folder, "dem.tif"), grid, [(slice(None), 1 + row + 3 * np.abs(column - 8))])
        cache = Cache(Path(folder))
        layers = derive_terrain(dem, ["height_above_drainage"], cache)
        zonal_statistics(cut_slope_units(dem, SlopeUnitSettings(), cache), layers, cache)
