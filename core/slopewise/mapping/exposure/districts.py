"""The districts that exposure is counted by."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.columns.values import as_classes, as_numbers, match_name
from slopewise.geodata.extent import no_overlap_error
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, write_layer
from slopewise.geodata.rasterize import rasterize_shapes
from slopewise.geodata.read.vectors import read_features
from slopewise.geodata.source import Source
from slopewise.storage.cache import Cache


@dataclass(frozen=True)
class Districts:
    """Named polygons. `shapes` come largest first: where two overlap the smaller counts, so nothing counts twice."""

    names: tuple[str, ...]
    shapes: NDArray[np.object_]
    numbers: NDArray[np.int32]  # each shape's index into `names`
    notes: tuple[str, ...]

    def at(self, xy: NDArray[np.floating]) -> NDArray[np.int32]:
        """Return the district of each point, or -1 for a point in none."""
        shape, point = shapely.STRtree(shapely.points(xy)).query(self.shapes, "intersects")
        smallest = np.full(len(xy), -1)
        np.maximum.at(smallest, point, shape)
        return np.append(self.numbers, np.int32(-1))[smallest]


def read_districts(source: Source, column: str | None, grid: Grid) -> Districts:
    """Read districts from a file of polygons, named by `column` or by the column that seems to hold names.

    Polygons of one name are one district. A polygon with no name is called by its position in the file.
    """
    features = read_features(source, grid)
    frame = features.frame[features.frame.area > 0]
    if frame.empty:
        raise InputError(
            f"{source.name} holds no polygons, but districts must be polygons. Choose another file."
        )
    column = match_name(frame.columns, column, source.name) if column else _guess_name_column(frame)
    numbers, names = as_classes(frame[column]) if column else (np.full(len(frame), np.nan), [])
    unnamed = np.flatnonzero(np.isnan(numbers))
    numbers[unnamed] = len(names) + np.arange(len(unnamed))
    names += [f"Polygon {place + 1}" for place in frame.index[unnamed]]
    order = np.argsort(-frame.area.to_numpy(), kind="stable")
    notes = (*features.notes, *([f'The districts are named by the column "{column}".'] if column else []))
    return Districts(tuple(names), frame.geometry.to_numpy()[order], numbers[order].astype(np.int32), notes)


def _guess_name_column(frame: pd.DataFrame) -> str | None:
    """Return the text column that best tells the polygons apart, preferring one with "name" in its heading."""
    texts = [name for name in frame.columns if name != "geometry" and as_numbers(frame[name]) is None]
    return max(texts, key=lambda name: (frame[name].nunique(), "name" in name.lower()), default=None)


def district_layer(source: Source, column: str | None, grid: Grid, cache: Cache) -> Layer:
    """Rasterize the districts by the cells' centres, into a cached layer whose classes are their names."""

    def make(path: Path) -> None:
        districts = read_districts(source, column, grid)
        strips = rasterize_shapes(districts.shapes, districts.numbers, grid)
        metadata = {"scale": "categorical", "classes": districts.names, "notes": districts.notes}
        if not write_layer(path, grid, strips, **metadata).coverage:
            raise no_overlap_error(source.name)

    return Layer.open(cache.file("districts", source.key(), column, grid, make=make))
