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
    """`shapes` come largest first: where two overlap the smaller one counts, so nothing counts twice."""

    names: tuple[str, ...]
    shapes: NDArray[np.object_]
    numbers: NDArray[np.int32]  # each shape's index into `names`
    notes: tuple[str, ...]

    def at(self, xy: NDArray[np.floating]) -> NDArray[np.int32]:
        """The district of each point, or -1."""
        shape, point = shapely.STRtree(shapely.points(xy)).query(self.shapes, "intersects")
        smallest = np.full(len(xy), -1)
        np.maximum.at(smallest, point, shape)
        return np.append(self.numbers, np.int32(-1))[smallest]


def read_districts(source: Source, column: str | None, grid: Grid) -> Districts:
    """Polygons of one name are one district. One with no name is called by its place in the file."""
    features = read_features(source, grid)
    frame = features.frame[features.frame.area > 0]
    if frame.empty:
        raise InputError(f"{source.name} holds no polygons, and districts are polygons. Pick another file.")
    column = match_name(frame.columns, column, source.name) if column else _likeliest_names(frame)
    numbers, names = as_classes(frame[column]) if column else (np.full(len(frame), np.nan), [])
    unnamed = np.flatnonzero(np.isnan(numbers))
    numbers[unnamed] = len(names) + np.arange(len(unnamed))
    names += [f"Polygon {place + 1}" for place in frame.index[unnamed]]
    order = np.argsort(-frame.area.to_numpy(), kind="stable")
    notes = (*features.notes, *([f'Named by the column "{column}".'] if column else []))
    return Districts(tuple(names), frame.geometry.to_numpy()[order], numbers[order].astype(np.int32), notes)


def _likeliest_names(frame: pd.DataFrame) -> str | None:
    """The text column that best tells the polygons apart, preferring one that is called a name."""
    texts = [name for name in frame.columns if name != "geometry" and as_numbers(frame[name]) is None]
    return max(texts, key=lambda name: (frame[name].nunique(), "name" in name.lower()), default=None)


def district_layer(source: Source, column: str | None, grid: Grid, cache: Cache) -> Layer:
    """Each cell's district, by its centre; the layer's classes are the districts' names."""

    def make(path: Path) -> None:
        districts = read_districts(source, column, grid)
        strips = rasterize_shapes(districts.shapes, districts.numbers, grid)
        facts = {"scale": "categorical", "classes": districts.names, "notes": districts.notes}
        if not write_layer(path, grid, strips, **facts).coverage:
            raise no_overlap_error(source.name)

    return Layer.open(cache.file("districts", source.key(), column, grid, make=make))
