"""Converting a user's polygons to a unit map, and any unit map to polygons."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import shapely
from geopandas import GeoDataFrame
from numpy.typing import NDArray
from rasterio import features
from shapely.geometry.base import BaseGeometry

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.storage.cache import Cache
from slopewise.units.unit_map import UnitMap, UnitMapData, cached_unit_map, unit_table_path


def polygon_units(geometries: Sequence[BaseGeometry], grid: Grid, cache: Cache) -> UnitMap:
    """Rasterize the user's polygons, in the grid's CRS, as units numbered from 1 in the order given.

    A cell goes to the smallest polygon over its centre. A polygon left with none borrows the cell under its
    own centre, unless that is another's last. Areas and outlines stay those of the polygons, not the cells.
    """
    polygons = np.array(list(geometries), dtype=object)
    key = "polygon units", shapely.to_wkb(polygons).tolist(), grid
    return cached_unit_map(*key, grid=grid, cache=cache, make=lambda: _rasterize_polygons(polygons, grid))


def polygonize_units(unit_map: UnitMap) -> GeoDataFrame:
    """Return one valid polygon for each unit, in order, with its `unit` number and `area_m2`."""
    given = _given_outlines(unit_map)
    outlines = _trace_outlines(unit_map) if given is None else given
    columns = {"unit": np.arange(1, unit_map.count + 1), "area_m2": unit_map.area_m2}
    return GeoDataFrame(columns, geometry=outlines, crs=unit_map.labels.grid.crs)


def count_points_per_unit(unit_map: UnitMap, xy: NDArray[np.float64]) -> NDArray[np.int64]:
    """Count the points within each unit's outline. Where polygons overlap, the smallest gets the point."""
    given = _given_outlines(unit_map)
    if given is None:
        numbers = unit_map.labels.at(unit_map.labels.grid.cells_at(xy))
        return np.bincount(numbers[numbers > 0].astype(np.int64) - 1, minlength=unit_map.count)
    point, unit = shapely.STRtree(given).query(shapely.points(xy), "intersects")
    smallest_first = np.argsort(unit_map.area_m2[unit], kind="stable")
    chosen = smallest_first[np.unique(point[smallest_first], return_index=True)[1]]
    return np.bincount(unit[chosen], minlength=unit_map.count)


def _given_outlines(unit_map: UnitMap) -> NDArray[np.object_] | None:
    """Return the user's own polygons, or None for slope units."""
    with np.load(unit_table_path(unit_map.labels.path)) as table:
        given = table.get("outlines_wkb")
    return None if given is None else shapely.get_parts(shapely.from_wkb(given.tobytes()))


def _trace_outlines(unit_map: UnitMap) -> NDArray[np.object_]:
    """Trace each unit's outline along the edges of its cells."""
    labels = unit_map.numbers()
    corners, ring_counts, numbers = [], [], []
    ring_sizes: list[int] = []
    for shape, number in features.shapes(labels, labels > 0, transform=unit_map.labels.grid.transform):
        rings = shape["coordinates"]
        corners.append(np.fromiter(chain.from_iterable(chain.from_iterable(rings)), np.float64))
        ring_sizes.extend(map(len, rings))
        ring_counts.append(len(rings))
        numbers.append(number)
    offsets = np.cumsum([0, *ring_sizes]), np.cumsum([0, *ring_counts])
    xy = np.concatenate(corners).reshape(-1, 2)
    return shapely.from_ragged_array(shapely.GeometryType.POLYGON, xy, offsets)[np.argsort(numbers)]


def _rasterize_polygons(given: NDArray[np.object_], grid: Grid) -> UnitMapData:
    """Repair and rasterize the polygons, with notes on those that are invalid, off the grid or too small."""
    polygons = shapely.force_2d(given)
    broken = ~shapely.is_valid(polygons)
    polygons[broken] = shapely.make_valid(polygons[broken], method="structure", keep_collapsed=False)
    mixed = shapely.get_type_id(polygons) == shapely.GeometryType.GEOMETRYCOLLECTION
    polygons[mixed] = shapely.buffer(polygons[mixed], 0)  # drops the stray lines that clipping leaves
    area_m2 = shapely.area(polygons)
    if (no_area := np.flatnonzero(~(area_m2 > 0))).size:
        raise InputError(
            f"{no_area.size:,} of the {len(polygons):,} unit shapes have no area; the first is number "
            f"{no_area[0] + 1}. Units must be polygons: remove points, lines and empty rows."
        )
    on_grid = shapely.clip_by_rect(polygons, *grid.bounds)
    is_off = ~(shapely.area(on_grid) > 0)
    if is_off.all():
        raise InputError("None of the unit polygons lies on the study's grid. Check their file and its CRS.")
    centres = shapely.get_coordinates(shapely.point_on_surface(np.where(is_off, polygons, on_grid)))

    largest_first = np.argsort(-area_m2, kind="stable")
    shapes = zip(polygons[largest_first], largest_first + 1, strict=True)
    numbers = features.rasterize(shapes, grid.shape, transform=grid.transform, dtype="int32")
    cells = np.bincount(numbers.ravel(), minlength=len(polygons) + 1)
    unseen = np.flatnonzero((cells[1:] == 0) & ~is_off) + 1
    for number, cell in zip(unseen, grid.cells_at(centres[unseen - 1]), strict=True):
        owner = numbers.flat[cell]
        if owner == 0 or cells[owner] > 1:
            numbers.flat[cell] = number
            cells[owner] -= 1
            cells[number] = 1

    hidden = np.count_nonzero(cells[unseen] == 0)
    counted = {
        "were invalid and have been repaired": broken.sum(),
        "lie off the grid, and get no values from its layers": is_off.sum(),
        "are too small or too overlapped to hold a cell's centre, and were given one cell each": (
            unseen.size - hidden
        ),
        "have no cell of their own: they take the values at their centres, and are in no raster": hidden,
    }
    table = {
        "area_m2": area_m2,
        "centres": centres,
        "without_cells": (np.flatnonzero(cells[1:] == 0) + 1).astype(np.int32),
        "outlines_wkb": np.frombuffer(shapely.geometrycollections(polygons).wkb, np.uint8),
    }
    labels = numbers.astype(np.float32)
    labels[numbers == 0] = np.nan
    notes = [f"{count:,} of {len(polygons):,} polygons {what}." for what, count in counted.items() if count]
    return UnitMapData(labels, table, notes)
