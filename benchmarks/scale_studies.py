"""Simulated studies of any size for `benchmarks.scale`, made cheaply by mirroring one simulated valley.

Rivers meet their own reflections at the seams, in closed basins that flow routing must breach. The mirrored
ground repeats from one fold to the next, so these studies measure time and memory, and their scores mean nothing.
"""

import math
from dataclasses import replace
from itertools import product
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from rasterio.enums import Resampling
from rasterio.shutil import copy as copy_raster
from rasterio.vrt import WarpedVRT

from benchmarks.simulated import simulated_samples
from slopewise.examples.valley import CREDIT, write_valley
from slopewise.examples.valley.files import CRS, write_simulated_features, write_simulated_raster
from slopewise.examples.valley.landslides import simulate_mapped_area
from slopewise.geodata.grid import Grid
from slopewise.geodata.rasterize import rasterize_shapes
from slopewise.geodata.read.rasters import grid_from_raster
from slopewise.geodata.source import Source
from slopewise.study.folder import write_settings

CELLS_PER_LANDSLIDE = 2000
TABLE_FACTORS = 16
_TILE = 1000

_STUDY = {
    "name": "Simulated valley, mirrored",
    "credit": CREDIT,
    "dem": "dem.tif",
    "inventory": "landslides.gpkg",
    "area": "mapped_area.gpkg",
    "factors": [
        {"name": "lithology", "path": "geology.tif", "kind": "categorical"},
        {"name": "ndvi", "path": "ndvi.tif", "kind": "continuous"},
        {"name": "pga", "path": "pga.tif", "kind": "continuous"},
        {"name": "road_distance", "path": "roads.gpkg", "kind": "distance"},
    ],
}


def grid_study(home: Path, cells: int) -> Path:
    """Return a folder with `cells.toml` and `slope_units.toml` on the same files, writing it unless it is there."""
    folder, valley = home / f"{cells}-cells", home / "valley"
    if (folder / "slope_units.toml").exists():
        return folder
    if not (valley / "study.toml").exists():
        write_valley(valley, size=_TILE)
    folder.mkdir(exist_ok=True)
    tile, side, rng = (
        grid_from_raster(Source(valley / "dem.tif")),
        math.isqrt(cells),
        np.random.default_rng(0),
    )
    grid = replace(tile, width=side, height=side)
    _write_rasters(folder, valley, tile, grid)

    area = simulate_mapped_area(rng, grid)
    slides, roads = (
        _mirrored_shapes(valley / name, tile, grid) for name in ("landslides.gpkg", "roads.gpkg")
    )
    shapely.prepare(area)
    slides = rng.choice(slides[shapely.contains(area, slides)], cells // CELLS_PER_LANDSLIDE, replace=False)
    write_simulated_features(folder / "mapped_area.gpkg", [area], "Polygon")
    write_simulated_features(folder / "landslides.gpkg", slides, "Polygon")
    write_simulated_features(folder / "roads.gpkg", roads, "LineString")
    write_settings(folder / "cells.toml", _STUDY)
    write_settings(folder / "slope_units.toml", {**_STUDY, "units": {"kind": "slope_units"}})
    return folder


def table_study(home: Path, samples: int) -> Path:
    """Return a study of a table of samples with coordinates, about half of them landslides."""
    folder = home / f"{samples}-samples"
    if not (folder / "study.toml").exists():
        folder.mkdir(parents=True, exist_ok=True)
        rows = simulated_samples(samples, TABLE_FACTORS, seed=0)
        x, y = np.random.default_rng(0).uniform(400_000, 500_000, (2, samples))
        table = pd.DataFrame(rows.x).add_prefix("factor_").assign(x=x, y=y, landslide=rows.y.astype(int))
        table.to_csv(folder / "samples.csv", index=False)
        columns = {"table": "samples.csv", "label": "landslide", "x": "x", "y": "y", "crs": CRS}
        write_settings(folder / "study.toml", {"name": "Simulated samples", **columns})
    return folder


def _write_rasters(folder: Path, valley: Path, tile: Grid, grid: Grid) -> None:
    """Write the mirrored rasters. Geology is one of classes, and ground acceleration a coarser one in degrees."""

    def mirrored(values: np.ndarray, side: int) -> np.ndarray:
        return np.pad(values, (0, max(side - len(values), 0)), "symmetric")[:side, :side]

    for name, unit in ("dem.tif", "m"), ("ndvi.tif", ""):
        with rasterio.open(valley / name) as small:
            write_simulated_raster(folder / name, grid, mirrored(small.read(1), grid.width), unit)
    rocks = gpd.read_file(valley / "geology.gpkg")
    [(_, codes)] = rasterize_shapes(rocks.geometry.to_numpy(), 1 + pd.factorize(rocks["rock"])[0], tile)
    write_simulated_raster(folder / "geology.tif", grid, mirrored(codes, grid.width))

    side, metric = (grid.width + 1) // 2, folder / "pga-metric.tif"
    with rasterio.open(valley / "pga.tif") as small:
        coarse = replace(grid, cell_m=2 * grid.cell_m, width=side, height=side)
        write_simulated_raster(metric, coarse, mirrored(small.read(1), side), "g")
    with (
        rasterio.open(metric) as source,
        WarpedVRT(source, crs="EPSG:4326", resampling=Resampling.bilinear, nodata=np.nan) as warped,
    ):
        copy_raster(warped, folder / "pga.tif", driver="GTiff", tiled=True, compress="deflate", zlevel=1)
    metric.unlink()


def _mirrored_shapes(path: Path, tile: Grid, grid: Grid) -> np.ndarray:
    shapes = gpd.read_file(path).geometry.to_numpy()
    corner, span = np.array([tile.west, tile.north]), tile.width * tile.cell_m * np.array([1, -1])
    within, copies = (shapely.get_coordinates(shapes) - corner) / span, []
    for place in map(np.array, product(range(math.ceil(grid.width / tile.width)), repeat=2)):
        xy = corner + span * (place + np.where(place % 2, 1 - within, within))
        copies.append(shapely.set_coordinates(shapes.copy(), xy))
    everywhere = np.concatenate(copies)
    return everywhere[shapely.intersects(shapely.box(*grid.bounds), everywhere)]
