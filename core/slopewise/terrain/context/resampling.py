"""Resampling a layer to cells several times as wide, and back."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from slopewise.arrays import Values
from slopewise.geodata.grid import STRIP_CELLS
from slopewise.geodata.layer import Layer, write_layer


def downsample_layer(layer: Layer, times: int, path: Path) -> Layer:
    """Write the mean of the known values in each block of `times` by `times` cells to `path`."""
    grid = layer.grid.coarser(times)

    def strips() -> Iterator[tuple[slice, Values]]:
        for rows in grid.strips(STRIP_CELLS // times**2):
            values = layer.read(slice(rows.start * times, rows.stop * times))
            values = np.pad(values, [(0, -side % times) for side in values.shape], constant_values=np.nan)
            blocks = values.reshape(-1, times, grid.width, times)
            with np.errstate(invalid="ignore"):
                yield rows, np.nansum(blocks, (1, 3), np.float64) / np.isfinite(blocks).sum((1, 3))

    return write_layer(path, grid, strips(), unit=layer.unit)


def upsample_layer(layer: Layer, like: Layer, path: Path) -> Layer:
    """Interpolate a downsampled layer bilinearly, from its known cells, to each cell where `like` has a value."""
    times = round(layer.grid.cell_m / like.grid.cell_m)

    def strips() -> Iterator[tuple[slice, Values]]:
        for coarse_rows in layer.grid.strips(STRIP_CELLS // times**2):
            rows = slice(coarse_rows.start * times, min(coarse_rows.stop * times, like.grid.height))
            padded, missing = layer.read(coarse_rows, halo=1), np.isnan(like.read(rows))
            total, weight = (
                _upsample_rows(_upsample_rows(part.T, times, like.grid.width).T, times, len(missing))
                for part in (np.nan_to_num(padded), np.isfinite(padded).astype(np.float32))
            )
            weight[missing] = np.nan
            yield rows, total / weight

    return write_layer(path, like.grid, strips(), unit=layer.unit)


def _upsample_rows(padded: Values, times: int, count: int) -> Values:
    """Interpolate `count` rows, `times` as close together as those of `padded`, which has a halo of one row."""
    past, before = np.modf((np.arange(count) + 0.5) / times + 0.5)
    past, before = past.astype(np.float32)[:, None], before.astype(np.intp)
    return padded[before] * (1 - past) + padded[before + 1] * past
