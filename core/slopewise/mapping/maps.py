"""Writing and reading a map of scores, block by block."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import rasterio
from numpy.typing import NDArray
from rasterio.windows import Window

from slopewise.geodata.grid import Grid
from slopewise.geodata.writing import write_cog
from slopewise.progress import Event, Reporter
from slopewise.units.base import MappedUnits, Strips, Values


def write_susceptibility(
    path: Path, units: MappedUnits, score: Callable[[Values], Values], tags: dict[str, str], report: Reporter
) -> None:
    def strips() -> Strips:
        for rows, strip in units.paint(score):
            report(Event("Mapping", rows.stop / units.grid.height))
            yield rows, strip

    write_cog(path, units.grid, strips(), tags=tags)


def read_strips(path: Path, grid: Grid) -> Iterator[tuple[slice, NDArray[Any]]]:
    """A map's values in the grid's own strips."""
    with rasterio.open(path) as dataset:
        for rows in grid.strips():
            yield rows, dataset.read(1, window=Window.from_slices(rows, (0, grid.width)))
