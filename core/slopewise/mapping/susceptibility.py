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
    with distributed_scorer(executor, score) as score:
        write_cog(path, units.grid, score_strips(units, score, "Mapping", report), tags=tags)


@contextmanager
def distributed_scorer(
    executor: Executor | None, score: Callable[[Values], Values]
) -> Iterator[Callable[[Values], Values]]:
    """`score`, spread over the executor if there is one.

    Only the strips that are being painted are cut into blocks, so a cluster's size does not add to the memory.
    """
    if executor is None:
        yield score
        return
    with ThreadPoolExecutor(2 * executor.worker_count) as pool, executor.remote_function(score) as elsewhere:

        def spread(values: Values) -> Values:
            blocks = np.split(values, range(_BLOCK_ROWS, len(values), _BLOCK_ROWS))
            return np.concatenate(list(pool.map(lambda block: elsewhere(block.copy("K")), blocks)))

        yield spread


def score_strips(
    units: MappedUnits, score: Callable[[Values], Values], stage: str, report: Reporter
) -> Strips:
    for rows, strip in units.rasterize(score):
        report(ProgressEvent(stage, rows.stop / units.grid.height))
        yield rows, strip


def read_strips(path: Path, grid: Grid) -> Iterator[tuple[slice, NDArray[Any]]]:
    """A map's values in the grid's own strips."""
    with rasterio.open(path) as dataset:
        for rows in grid.strips():
            yield rows, dataset.read(1, window=Window.from_slices(rows, (0, grid.width)))


def downsample_mask(marked: NDArray[np.bool_], step: int) -> NDArray[np.bool_]:
    """Whether each block of `step` by `step` cells has a mark.

    >>> downsample_mask(np.array([[False, True, False]]), 2)
    array([[ True, False]])
    """
    for _ in range(2):
        blocks = marked[::step].copy()
        for offset in range(1, step):
            part = marked[offset::step]
            blocks[: len(part)] |= part
        marked = blocks.T
    return marked


def read_downsampled_mask(path: Path, step: int) -> NDArray[np.bool_]:
    """`pooled` for a whole raster, whose marks are its cells with a value."""
    with rasterio.open(path) as dataset:
        rows = step * max(1, STRIP_CELLS // (step * dataset.width))
        windows = (Window(0, top, dataset.width, rows) for top in range(0, dataset.height, rows))
        return np.vstack(
            [downsample_mask(np.isfinite(read_float_window(dataset, window)), step) for window in windows]
        )


def read_float_window(dataset: Any, window: Window, shape: tuple[int, int] | None = None) -> Values:
    """A window with NaN for nodata, thinned to `shape` if that is given."""
    values = dataset.read(1, window=window, out_shape=shape).astype(np.float32, copy=False)
    if dataset.nodata is not None and not np.isnan(dataset.nodata):
        values[values == dataset.nodata] = np.nan
    return values
