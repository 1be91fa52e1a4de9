"""The metadata of one dataset, and a preview of its content."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import shapely
from rasterio.enums import ColorInterp
from rasterio.windows import Window

from slopewise.geodata.crs import crs_name
from slopewise.geodata.rasterize import explode_shapes
from slopewise.geodata.read.class_names import read_class_names
from slopewise.geodata.read.raster_file import Raster, open_raster
from slopewise.geodata.read.tables import read_table
from slopewise.geodata.read.vector_file import feature_count, read_vector
from slopewise.geodata.source import Source
from slopewise.text import format_metres, pluralize

DatasetType = Literal["raster", "points", "lines", "polygons", "table"]
DatasetRole = Literal[
    "dem",
    "inventory",
    "area",
    "non_landslides",
    "factor",
    "units",
    "table",
    "test_inventory",
    "test_area",
    "buildings",
    "roads",
    "population",
    "districts",
    "unused",
]
Kind = Literal["continuous", "categorical", "circular", "distance", "interpolated"]

_SAMPLE_FEATURES = 2_000
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 48, 4_096


@dataclass(frozen=True)
class DatasetMetadata:
    """A description of a dataset and, from `role` on, a proposal for its use. One with a `problem` is unused.

    `bands` are a raster's band names. When the file cannot be read, `dataset_type` is only what its suffix
    suggests.
    """

    source: Source
    dataset_type: DatasetType
    columns: tuple[str, ...] = ()
    bands: tuple[str, ...] = ()
    crs: str | None = None
    summary: str = ""
    problem: str | None = None
    role: DatasetRole = "unused"
    name: str = ""
    kind: Kind | None = None
    column: str | None = None
    date: str | None = None
    label: str | None = None
    x: str | None = None
    y: str | None = None


@dataclass(frozen=True)
class DatasetPreview:
    """A dataset's metadata, with the sample from which its role is proposed: rows of attributes, or cell values."""

    metadata: DatasetMetadata
    count: int = 0
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    values: np.ndarray = field(default_factory=lambda: np.empty(0))
    has_class_names: bool = False
    is_rgb: bool = False


def preview_dataset(source: Source) -> DatasetPreview:
    """Read the header of a dataset and a sample of its content. A table is read whole."""
    kind = source.kind()
    if kind == "raster":
        with open_raster(source) as raster:
            return _preview_raster(raster)
    if kind == "table":
        rows = read_table(source)
        summary = f"{pluralize(len(rows), 'row')}, {pluralize(rows.shape[1], 'column')}"
        return DatasetPreview(
            DatasetMetadata(source, "table", tuple(rows.columns), summary=summary), len(rows), rows
        )
    frame, crs = read_vector(source, _SAMPLE_FEATURES)
    parts, _ = explode_shapes(frame.geometry.dropna().to_numpy())
    types: tuple[DatasetType, ...] = ("points", "lines", "polygons")
    dataset_type = types[np.bincount(shapely.get_dimensions(parts)).argmax()]
    rows, count = pd.DataFrame(frame.drop(columns="geometry")), feature_count(source)
    summary = f"{pluralize(count, dataset_type.removesuffix('s'))}, {crs_name(crs)}"
    return DatasetPreview(
        DatasetMetadata(source, dataset_type, tuple(rows.columns), crs=crs, summary=summary), count, rows
    )


def _preview_raster(raster: Raster) -> DatasetPreview:
    """Describe a raster, and sample the values of some evenly spaced rows."""
    dataset = raster.dataset
    width = min(dataset.width, _SAMPLE_COLUMNS)
    # The last row is among them, so a file that is cut short shows here.
    rows = np.unique(np.linspace(0, dataset.height - 1, _SAMPLE_ROWS).astype(int))
    values = np.hstack([raster.read(Window((dataset.width - width) // 2, row, width, 1)) for row in rows])
    size_m = np.sqrt(np.prod(raster.cell_sides_m()))
    size = f" of {format_metres(size_m)}" if raster.crs and np.isfinite(size_m) else ""
    bands = tuple(name or f"band {number}" for number, name in enumerate(dataset.descriptions, 1))
    several = f", {len(bands)} bands" if len(bands) > 1 else ""
    summary = f"{dataset.width:,} x {dataset.height:,} cells{size}{several}, {crs_name(raster.crs)}"
    return DatasetPreview(
        DatasetMetadata(raster.source, "raster", bands=bands, crs=raster.crs, summary=summary),
        values=values[~np.isnan(values)],
        has_class_names=bool(read_class_names(raster)) or dataset.colorinterp[0] == ColorInterp.palette,
        is_rgb=ColorInterp.red in dataset.colorinterp,
    )
