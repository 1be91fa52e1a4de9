"""The one grid that every layer of a study is aligned to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from affine import Affine
from numpy.typing import ArrayLike, NDArray

STRIP_CELLS = 1 << 20


@dataclass(frozen=True)
class Grid:
    """North-up square cells, in ground metres. A cell's number is ``row * width + column``.

    `crs` is an authority code or WKT, or None when no file of the study states one.
    """

    crs: str | None
    west: float
    north: float
    cell_m: float
    width: int
    height: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def size(self) -> int:
        return self.height * self.width

    @property
    def transform(self) -> Affine:
        return Affine(self.cell_m, 0, self.west, 0, -self.cell_m, self.north)

    @property
    def profile(self) -> dict[str, Any]:
        """The arguments that rasterio needs to write a raster on this grid."""
        return {"width": self.width, "height": self.height, "crs": self.crs, "transform": self.transform}

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """The west, south, east and north edges."""
        south, east = self.north - self.height * self.cell_m, self.west + self.width * self.cell_m
        return self.west, south, east, self.north

    def centres(self, cells: ArrayLike) -> NDArray[np.float64]:
        """Return the x and y of each cell's centre, as an ``(n, 2)`` array."""
        row, column = np.divmod(np.asarray(cells), self.width)
        return np.column_stack(
            [self.west + (column + 0.5) * self.cell_m, self.north - (row + 0.5) * self.cell_m]
        )

    def cells_at(self, xy: ArrayLike) -> NDArray[np.int64]:
        """Return the number of the cell under each of the ``(n, 2)`` points, or -1 off the grid.

        >>> Grid(None, west=0, north=20, cell_m=10, width=3, height=2).cells_at([[25, 5], [35, 5]])
        array([ 5, -1])
        """
        x, y = np.asarray(xy, dtype=np.float64).T
        column, row = np.floor((x - self.west) / self.cell_m), np.floor((self.north - y) / self.cell_m)
        inside = (column >= 0) & (column < self.width) & (row >= 0) & (row < self.height)
        return np.where(inside, row * self.width + column, -1).astype(np.int64)

    def strips(self, cells: int = STRIP_CELLS) -> Iterator[slice]:
        """Yield runs of whole rows of about `cells` cells each, in which a large grid is processed."""
        rows = max(1, cells // self.width)
        for start in range(0, self.height, rows):
            yield slice(start, min(start + rows, self.height))

    def subgrid(self, rows: slice) -> "Grid":
        """Return the grid of one strip of rows."""
        return replace(self, north=self.north - rows.start * self.cell_m, height=rows.stop - rows.start)

    def coarser(self, times: int) -> "Grid":
        """Return the grid that covers this one with blocks of `times` by `times` cells."""
        width, height = -(-self.width // times), -(-self.height // times)
        return replace(self, cell_m=self.cell_m * times, width=width, height=height)
