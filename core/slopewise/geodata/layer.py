"""A raster on the study's grid, stored as one GeoTIFF with its metadata in a tag."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.windows import Window

from slopewise.geodata.factor import Factor, MeasurementScale
from slopewise.geodata.grid import Grid
from slopewise.storage.cache import Cache
from slopewise.storage.digests import digest

Strips = Iterable[tuple[slice, NDArray[Any]]]

_TAG = "SLOPEWISE"
# A layer is opened again for every strip, so GDAL skips its block cache, sidecars and the CRS registry.
_QUICK_READS = {
    "GTIFF_VIRTUAL_MEM_IO": "IF_ENOUGH_RAM",  # maps the file where the system can
    "GTIFF_DIRECT_IO": True,
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GTIFF_SRS_SOURCE": "GEOKEYS",
}


@dataclass(frozen=True)
class Layer:
    """A float32 raster on the study's grid, with NaN for missing values (see `Factor`).

    `codes` are the numbers that stood for `classes` in the user's file, if it had any. `notes` tell the user what
    was done to the file. `coverage` is the share of the grid's cells that have a value.
    """

    path: Path
    grid: Grid
    scale: MeasurementScale = "continuous"
    unit: str = ""
    classes: tuple[str, ...] = ()
    codes: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()
    coverage: float = 1.0

    @classmethod
    def open(cls, path: Path) -> "Layer":
        """Read the metadata of a layer that `layer_writer` wrote. Its values are read only on demand."""
        with rasterio.Env(**_QUICK_READS), rasterio.open(path, driver="GTiff") as dataset:
            metadata = json.loads(dataset.tags()[_TAG])
        grid = Grid(**metadata.pop("grid"))
        metadata.update({key: tuple(value) for key, value in metadata.items() if isinstance(value, list)})
        return cls(path, grid, **metadata)

    def as_factor(self, name: str) -> Factor:
        return Factor(name, self.scale, self.classes, self.unit)

    def read(self, rows: slice = slice(None), halo: int = 0) -> NDArray[np.float32]:
        """Read a strip of whole rows, with `halo` more cells on every side, which are NaN off the grid."""
        start, stop, _ = rows.indices(self.grid.height)
        top, bottom = max(start - halo, 0), min(stop + halo, self.grid.height)
        with rasterio.Env(**_QUICK_READS), rasterio.open(self.path, driver="GTiff") as dataset:
            values = dataset.read(1, window=Window(0, top, self.grid.width, bottom - top))
        if not halo:
            return values
        return np.pad(
            values, ((top - start + halo, stop + halo - bottom), (halo, halo)), constant_values=np.nan
        )

    def strips(self) -> Iterator[tuple[slice, NDArray[np.float32]]]:
        """Read the layer strip by strip, as pairs of rows and values."""
        return ((rows, self.read(rows)) for rows in self.grid.strips())

    def at(self, cells: NDArray[np.int64]) -> NDArray[np.float32]:
        """Read the value of each cell, given by its number. Cell -1 gives NaN."""
        values = np.full(len(cells), np.nan, np.float32)
        order, width = np.argsort(cells, kind="stable"), self.grid.width
        ordered = cells[order]
        for strip in self.grid.strips():
            start, stop = np.searchsorted(ordered, [strip.start * width, strip.stop * width])
            if start < stop:
                first, last = int(ordered[start] // width), int(ordered[stop - 1] // width)
                read = self.read(slice(first, last + 1)).ravel()
                values[order[start:stop]] = read[ordered[start:stop] - first * width]
        return values


class LayerWriter:
    """A layer that is being written, strip by strip in any order.

    `metadata` holds the other fields of the `Layer`, and may be changed until the writer is closed.
    """

    def __init__(self, dataset: Any, metadata: dict[str, Any]) -> None:
        self._dataset = dataset
        self.metadata = metadata
        self._known_in_row = np.zeros(dataset.height, np.int64)

    @property
    def coverage(self) -> float:
        """The share of the grid's cells that have been given a value so far."""
        return float(self._known_in_row.mean() / self._dataset.width)

    def write(self, rows: slice, values: NDArray[Any]) -> None:
        window = Window(0, rows.start or 0, values.shape[1], values.shape[0])
        values = values.astype(np.float32, copy=False)
        self._dataset.write(values[None], window=window)
        # Row by row is several times faster than counting along an axis.
        known = [window.width - np.count_nonzero(row) for row in np.isnan(values)]
        self._known_in_row[window.row_off : window.row_off + window.height] = known


@contextmanager
def layer_writer(path: Path, grid: Grid, **metadata: Any) -> Iterator[LayerWriter]:
    """Open a new layer for writing. It is uncompressed: layers are read far more often than they are made."""
    with rasterio.open(
        path, "w", "GTiff", count=1, dtype="float32", nodata=np.nan, **grid.profile
    ) as dataset:
        writer = LayerWriter(dataset, metadata)
        yield writer
        metadata = {"grid": asdict(grid), **writer.metadata, "coverage": writer.coverage}
        dataset.update_tags(**{_TAG: json.dumps(metadata)})


def write_layer(path: Path, grid: Grid, strips: Strips, **metadata: Any) -> Layer:
    """Write a layer from its strips; a whole array is the one strip ``(slice(None), array)``."""
    with layer_writer(path, grid, **metadata) as writer:
        for rows, values in strips:
            writer.write(rows, values)
    return Layer.open(path)


def cached_layer(*key: object, grid: Grid, cache: Cache, strips: Strips, **metadata: Any) -> Layer:
    """Return the cached layer made from `key`, and write it from `strips` if it is not there yet.

    Give `strips` as a generator, so that no work is done when the layer is cached.
    """
    return Layer.open(cache.file(*key, make=lambda path: write_layer(path, grid, strips, **metadata)))


def mask_from_cells(grid: Grid, cells: NDArray[np.int64], cache: Cache) -> Layer:
    """Return a layer that is 1 on the given cells, and NaN elsewhere."""
    row, column = np.divmod(cells[cells >= 0], grid.width)

    def strips() -> Strips:
        for rows in grid.strips():
            mask = np.full((rows.stop - rows.start, grid.width), np.nan, np.float32)
            here = (row >= rows.start) & (row < rows.stop)
            mask[row[here] - rows.start, column[here]] = 1
            yield rows, mask

    return cached_layer("marks", grid, digest(cells.tobytes()), grid=grid, cache=cache, strips=strips())
