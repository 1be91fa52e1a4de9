"""Simulated terrain for the tests of units."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import ndimage

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import write_layer

CELL_M = 30.0
CELL_M2 = CELL_M**2


def make_layer(values, folder, **metadata):
    values = np.asarray(values, np.float32)
    grid = Grid("EPSG:32643", 300_000.0, 3_800_000.0, CELL_M, values.shape[1], values.shape[0])
    unique = Path(tempfile.mkdtemp(dir=folder))
    return write_layer(unique / f"{unique.name}.tif", grid, [(slice(None), values)], **metadata)


def hills_dem(seed, shape=(120, 140), size_cells=4):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), size_cells)
    return 1000 + 60 * noise / noise.std()


def v_valley_dem(height=40, width=21):
    """Drains north along its middle column."""
    row, column = np.indices((height, width))
    return 100.0 + 2 * row + 15 * np.abs(column - width // 2)
