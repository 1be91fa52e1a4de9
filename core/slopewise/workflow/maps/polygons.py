"""Zones and marked ground as polygons, traced from the very rasters that the page shows."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
import rasterio.features
import shapely
from numpy.typing import NDArray

from slopewise.geodata.grid import Grid
from slopewise.storage.atomic import atomic_write
from slopewise.study.folder import Study
from slopewise.workflow.maps.masks import MaskLayer
from slopewise.workflow.maps.zones import ZonedMap


def zone_polygons(zoned: ZonedMap, *, dissolve: bool = True) -> gpd.GeoDataFrame:
    """One row a zone, or else a patch: `code`, `zone`, `colour` and `area_km2`.

    Outlines follow the cells, unsmoothed, so that their areas are exactly those of the zone table.
    """
    with rasterio.open(zoned.path) as dataset:
        polygons, codes = _trace(dataset.read(1), zoned.grid)
    if dissolve:  # patches of one zone touch at corners at most, so collecting them is their union
        codes, index = np.unique(codes, return_inverse=True)
        polygons = shapely.multipolygons(polygons, indices=index)
    zones = [{zone.code: zone for zone in zoned.zones}[code] for code in codes]
    columns = {
        "code": codes,
        "zone": [zone.name for zone in zones],
        "colour": [zone.colour for zone in zones],
    }
    return _frame(columns, polygons, zoned.grid)


def mask_polygons(marked: MaskLayer) -> gpd.GeoDataFrame:
    """One row a patch of marked ground."""
    grid = marked.layer.grid
    mask = np.vstack([np.isfinite(marked.layer.read(rows)) for rows in grid.strips()])
    polygons, _ = _trace(mask.view(np.uint8), grid)
    return _frame({"name": [marked.name] * len(polygons)}, polygons, grid)


def write_zone_geopackage(path: Path, zoned: ZonedMap, overlays: Mapping[str, MaskLayer | None]) -> None:
    """A GeoPackage with the layer `zones`, one row a patch, and a layer for each of the overlays."""
    frames = {name: mask_polygons(marked) for name, marked in overlays.items() if marked and marked.area_km2}
    about = {"NOTES": " ".join(zoned.warnings + zoned.notes)}
    with atomic_write(path) as scratch:
        for name, frame in ({"zones": zone_polygons(zoned, dissolve=False)} | frames).items():
            frame.to_file(scratch, layer=name, driver="GPKG", layer_metadata=about)


def cached_zone_geopackage(study: Study, zoned: ZonedMap, overlays: Mapping[str, MaskLayer | None]) -> Path:
    """Return the path of the zones' GeoPackage in the study's cache, and write it first if it is not there."""
    key = zoned.key, [mask and mask.layer.path.name for mask in overlays.values()]
    return study.cache.file(
        "zone package", key, make=lambda path: write_zone_geopackage(path, zoned, overlays), suffix=".gpkg"
    )


def _trace(codes: NDArray[np.uint8], grid: Grid) -> tuple[NDArray[np.object_], NDArray[np.int64]]:
    """The patches of cells that share a side and a code other than 0, in order of code."""
    traced = sorted(
        rasterio.features.shapes(codes, codes > 0, transform=grid.transform), key=lambda one: one[1]
    )
    rings = [ring for outline, _ in traced for ring in outline["coordinates"]]
    ring_ends = np.cumsum([0, *map(len, rings)])
    polygon_ends = np.cumsum([0, *(len(outline["coordinates"]) for outline, _ in traced)])
    points = np.fromiter(chain.from_iterable(chain.from_iterable(rings)), np.float64).reshape(-1, 2)
    polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, (ring_ends, polygon_ends))
    return polygons, np.array([code for _, code in traced], np.int64)


def _frame(columns: Mapping[str, object], polygons: NDArray[np.object_], grid: Grid) -> gpd.GeoDataFrame:
    return gpd.GeoDataFrame(
        {**columns, "area_km2": shapely.area(polygons) / 1e6}, geometry=polygons, crs=grid.crs
    )
