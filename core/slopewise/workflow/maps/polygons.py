"""Zones and masks as polygons, traced from the same rasters that the dashboard shows."""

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
from slopewise.workflow.maps.zoned_map import ZonedMap


def zone_polygons(zoned: ZonedMap, *, dissolve: bool = True) -> gpd.GeoDataFrame:
    """Trace a map's zones as polygons.

    Outlines follow the cells, unsmoothed, so that their areas are exactly those of the zone table.

    Parameters
    ----------
    zoned : ZonedMap
        The zones, as `map_zones` returns them.
    dissolve : bool
        Whether each zone is one row. Otherwise each patch is.

    Returns
    -------
    geopandas.GeoDataFrame
        The columns `code`, `zone`, `colour` and `area_km2`, in the CRS of the study's grid.

    Examples
    --------
    >>> import slopewise
    >>> zones = slopewise.map_zones("valley", "logistic")  # doctest: +SKIP
    >>> slopewise.zone_polygons(zones).to_file("zones.gpkg")  # doctest: +SKIP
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
    return _with_areas(columns, polygons, zoned.grid)


def mask_polygons(mask_layer: MaskLayer) -> gpd.GeoDataFrame:
    """Trace a mask as polygons, with one row for each patch."""
    grid = mask_layer.layer.grid
    mask = np.vstack([np.isfinite(mask_layer.layer.read(rows)) for rows in grid.strips()])
    polygons, _ = _trace(mask.view(np.uint8), grid)
    return _with_areas({"name": [mask_layer.name] * len(polygons)}, polygons, grid)


def write_zone_geopackage(path: Path, zoned: ZonedMap, overlays: Mapping[str, MaskLayer | None]) -> None:
    """Write a GeoPackage with the layer `zones`, one row for each patch, and a layer for each overlay."""
    frames = {
        name: mask_polygons(mask_layer)
        for name, mask_layer in overlays.items()
        if mask_layer and mask_layer.area_km2
    }
    metadata = {"NOTES": " ".join(zoned.warnings + zoned.notes)}
    with atomic_write(path) as scratch:
        for name, frame in ({"zones": zone_polygons(zoned, dissolve=False)} | frames).items():
            frame.to_file(scratch, layer=name, driver="GPKG", layer_metadata=metadata)


def cached_zone_geopackage(study: Study, zoned: ZonedMap, overlays: Mapping[str, MaskLayer | None]) -> Path:
    """Return the path of the zones' GeoPackage in the study's cache, and write it first if it is not there."""
    key = zoned.key, [mask and mask.layer.path.name for mask in overlays.values()]
    return study.cache.file(
        "zone package", key, make=lambda path: write_zone_geopackage(path, zoned, overlays), suffix=".gpkg"
    )


def _trace(codes: NDArray[np.uint8], grid: Grid) -> tuple[NDArray[np.object_], NDArray[np.int64]]:
    """Return the polygon and the code of each patch of cells that share a side and a code other than 0, by code."""
    traced = sorted(
        rasterio.features.shapes(codes, codes > 0, transform=grid.transform), key=lambda one: one[1]
    )
    rings = [ring for outline, _ in traced for ring in outline["coordinates"]]
    ring_ends = np.cumsum([0, *map(len, rings)])
    polygon_ends = np.cumsum([0, *(len(outline["coordinates"]) for outline, _ in traced)])
    points = np.fromiter(chain.from_iterable(chain.from_iterable(rings)), np.float64).reshape(-1, 2)
    polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, (ring_ends, polygon_ends))
    return polygons, np.array([code for _, code in traced], np.int64)


def _with_areas(columns: Mapping[str, object], polygons: NDArray[np.object_], grid: Grid) -> gpd.GeoDataFrame:
    return gpd.GeoDataFrame(
        {**columns, "area_km2": shapely.area(polygons) / 1e6}, geometry=polygons, crs=grid.crs
    )
