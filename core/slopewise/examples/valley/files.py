"""Saving the county as ordinary GIS files, each marked as simulated."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from numpy.typing import ArrayLike, NDArray
from rasterio.features import shapes

from slopewise.examples.valley import CREDIT
from slopewise.geodata.grid import Grid

CRS = "EPSG:32647"

# Tracing one polygon that spans a huge grid takes more than linear time, so maps are traced in sheets.
_SHEET_CELLS = 512


def write_simulated_raster(path: Path, grid: Grid, values: NDArray[Any], unit: str = "") -> None:
    """Write a float32 GeoTIFF whose description says that it is simulated."""
    packing = {"tiled": True, "compress": "deflate", "predictor": 3, "zlevel": 1}
    with rasterio.open(path, "w", "GTiff", count=1, dtype="float32", **grid.profile, **packing) as dataset:
        dataset.write(values.reshape(1, *grid.shape).astype(np.float32, copy=False))
        dataset.update_tags(TIFFTAG_IMAGEDESCRIPTION=CREDIT)
        dataset.units = [unit]


def write_simulated_features(path: Path, geometries: ArrayLike, kind: str, **columns: NDArray[Any]) -> None:
    """Write geometries of one `kind`, with their columns, as a layer whose description says that it is simulated."""
    pyogrio.raw.write(
        path,
        shapely.to_wkb(geometries),
        list(columns.values()),
        list(columns),
        geometry_type=kind,
        crs=CRS,
        layer_metadata={"DESCRIPTION": CREDIT},
    )


def write_class_polygons(
    path: Path, grid: Grid, codes: NDArray[np.uint8], column: str, names: ArrayLike
) -> None:
    """Save a map of indices into `names` as polygons."""
    polygons, labels = polygonize_classes(grid, codes)
    write_simulated_features(path, polygons, "Polygon", **{column: np.array(names, object)[labels]})


def polygonize_classes(grid: Grid, codes: NDArray[Any]) -> tuple[NDArray[np.object_], NDArray[np.int64]]:
    """Return the outline and the code of every patch of equal codes."""
    polygons, labels = [], []
    for top in range(0, grid.height, _SHEET_CELLS):
        for left in range(0, grid.width, _SHEET_CELLS):
            sheet = codes[top : top + _SHEET_CELLS, left : left + _SHEET_CELLS]
            corner = replace(grid, west=grid.west + left * grid.cell_m, north=grid.north - top * grid.cell_m)
            for outline, code in shapes(sheet, transform=corner.transform):
                shell, *holes = map(np.array, outline["coordinates"])
                polygons.append(shapely.Polygon(shell, holes))
                labels.append(int(code))
    return np.array(polygons), np.array(labels)
