"""Writing and reading a map of scores, block by block."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.windows import Window

from slopewise.arrays import Values
from slopewise.executor import Executor
from slopewise.geodata.grid import STRIP_CELLS, Grid
from slopewise.geodata.writing import write_cog
from slopewise.progress import ProgressEvent, Reporter
from slopewise.units.base import MappedUnits, Strips

_BLOCK_ROWS = 1 << 17  # sent to a worker at once: half a megabyte for each factor


def write_susceptibility(
    path: Path,
    units: MappedUnits,
    score: Callable[[Values], Values],
    tags: dict[str, str],
    report: Reporter,
    executor: Executor | None = None,
) -> None:
    """Score every unit, and write the scores as a cloud-optimised GeoTIFF."""
    with distributed_scorer(executor, score) as score:
        write_cog(path, units.grid, score_strips(units, score, "Mapping", report), tags=tags)


@contextmanager
def distributed_scorer(
    executor: Executor | None, score: Callable[[Values], Values]
) -> Iterator[Callable[[Values], Values]]:
    """Yield a version of `score` that runs on the executor's workers, or `score` itself if there is no executor.

    Only the strips that are being scored are cut into blocks, so a larger cluster takes no more memory here.
    """
    if executor is None:
        yield score
        return
    with (
        ThreadPoolExecutor(2 * executor.worker_count) as pool,
        executor.remote_function(score) as remote_score,
    ):

        def score_in_blocks(values: Values) -> Values:
            blocks = np.split(values, range(_BLOCK_ROWS, len(values), _BLOCK_ROWS))
            return np.concatenate(list(pool.map(lambda block: remote_score(block.copy("K")), blocks)))

        yield score_in_blocks


def score_strips(
    units: MappedUnits, score: Callable[[Values], Values], stage: str, report: Reporter
) -> Strips:
    """Yield the map of scores strip by strip, reporting progress under the name `stage`."""
    for rows, strip in units.rasterize(score):
        report(ProgressEvent(stage, rows.stop / units.grid.height))
        yield rows, strip


def read_strips(path: Path, grid: Grid) -> Iterator[tuple[slice, NDArray[Any]]]:
    """Yield a raster's values in the grid's own strips of rows."""
    with rasterio.open(path) as dataset:
        for rows in grid.strips():
            yield rows, dataset.read(1, window=Window.from_slices(rows, (0, grid.width)))


def downsample_mask(mask: NDArray[np.bool_], step: int) -> NDArray[np.bool_]:
    """Return whether any cell is set in each block of `step` by `step` cells.

    >>> downsample_mask(np.array([[False, True, False]]), 2)
    array([[ True, False]])
    """
    for _ in range(2):
        blocks = mask[::step].copy()
        for offset in range(1, step):
            part = mask[offset::step]
            blocks[: len(part)] |= part
        mask = blocks.T
    return mask


def read_downsampled_mask(path: Path, step: int) -> NDArray[np.bool_]:
    """Read a raster as the mask of its cells that have a value, reduced as by `downsample_mask`."""
    with rasterio.open(path) as dataset:
        rows = step * max(1, STRIP_CELLS // (step * dataset.width))
        windows = (Window(0, top, dataset.width, rows) for top in range(0, dataset.height, rows))
        return np.vstack(
            [downsample_mask(np.isfinite(read_float_window(dataset, window)), step) for window in windows]
        )


def read_float_window(dataset: Any, window: Window, shape: tuple[int, int] | None = None) -> Values:
    """Read a window as float32 with NaN for nodata, resampled to `shape` if that is given."""
    values = dataset.read(1, window=window, out_shape=shape).astype(np.float32, copy=False)
    if dataset.nodata is not None and not np.isnan(dataset.nodata):
        values[values == dataset.nodata] = np.nan
    return values
