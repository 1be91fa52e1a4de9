"""The vegetation index from two satellite bands."""

from pathlib import Path

import numpy as np

from slopewise.arrays import Values
from slopewise.geodata.layer import Layer, write_layer


def ndvi(red: Layer, nir: Layer, out: Path) -> Layer:
    """Write the index (NIR - red) / (NIR + red) (Rouse et al. 1974). It is missing where both bands are zero.

    Atmospheric correction leaves slightly negative reflectances in shadow and water. They count as zero,
    which keeps the index between -1 and 1.
    """

    def index(rows: slice) -> Values:
        visible, infrared = np.maximum(red.read(rows), 0), np.maximum(nir.read(rows), 0)
        with np.errstate(invalid="ignore"):
            return (infrared - visible) / (infrared + visible)

    strips = ((rows, index(rows)) for rows in red.grid.strips())
    return write_layer(out, red.grid, strips, notes=["NDVI from the red and near-infrared bands."])
