"""Writing and reading a map of scores, block by block."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.windows import Window

from slopewise.executor import Executor
from slopewise.geodata.grid import STRIP_CELLS, Grid
from slopewise.geodata.writing import write_cog
from slopewise.progress import Event, Reporter
from slopewise.units.base import MappedUnits, Strips, Values


def write_susceptibility(
    path: Path,
    units: MappedUnits,
    score: Callable[[Values], Values],
    tags: dict[str, str],
    report: Reporter,
    executor: Executor | None = None,
) -> None:
    write_cog(path, units.grid, painted(units, score, "Mapping", report), tags=tags)


def painted(units: MappedUnits, score: Callable[[Values], Values], stage: str, report: Reporter) -> Strips:
    for rows, strip in units.paint(score):
        report(Event(stage, rows.stop / units.grid.height))
        yield rows, strip


def read_strips(path: Path, grid: Grid) -> Iterator[tuple[slice, NDArray[Any]]]:
    """A map's values in the grid's own strips."""
    with rasterio.open(path) as dataset:
        for rows in grid.strips():
            yield rows, dataset.read(1, window=Window.from_slices(rows, (0, grid.width)))


def pooled(marked: NDArray[np.bool_], step: int) -> NDArray[np.bool_]:
    """Whether each block of `step` by `step` cells has a mark.

    >>> pooled(np.array([[False, True, False]]), 2)
    array([[ True, False]])
    """
    for _ in range(2):
        blocks = marked[::step].copy()
        for offset in range(1, step):
            part = marked[offset::step]
            blocks[: len(part)] |= part
        marked = blocks.T
    return marked


def pooled_marks(path: Path, step: int) -> NDArray[np.bool_]:
    """`pooled` for a whole raster, whose marks are its cells with a value."""
    with rasterio.open(path) as dataset:
        rows = step * max(1, STRIP_CELLS // (step * dataset.width))
        windows = (Window(0, top, dataset.width, rows) for top in range(0, dataset.height, rows))
        return np.vstack([pooled(np.isfinite(read_values(dataset, window)), step) for window in windows])


def read_values(dataset: Any, window: Window, shape: tuple[int, int] | None = None) -> Values:
    """A window with NaN for nodata, thinned to `shape` if that is given."""
    values = dataset.read(1, window=window, out_shape=shape).astype(np.float32, copy=False)
    if dataset.nodata is not None and not np.isnan(dataset.nodata):
        values[values == dataset.nodata] = np.nan
    return values
