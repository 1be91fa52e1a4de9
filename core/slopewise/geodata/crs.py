"""Coordinate reference systems: naming them, measuring in them, and choosing a metric one."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pyproj import CRS, Geod, Transformer
from pyproj.exceptions import ProjError

from slopewise.errors import InputError
from slopewise.geodata.checks.crs_text import crs_references_file
from slopewise.geodata.grid import Grid
from slopewise.geodata.limits import MAX_GRID_CELLS, MAX_GRID_SIDE, check_limit
from slopewise.geodata.source import Source

Bounds = tuple[float, float, float, float]  # west, south, east, north

WGS84 = "EPSG:4326"
MAX_SCALE_ERROR = 0.01
_EARTH = Geod(ellps="WGS84")


@lru_cache(maxsize=256)
def parse_crs(crs: str) -> CRS:
    """Parse a code, WKT or a PROJ string, and cache the result. Pass untrusted text through `resolve_crs` first."""
    return CRS.from_user_input(crs)


@lru_cache(maxsize=256)
def _horizontal_crs(text: str) -> str | None:
    """Return the code of a CRS's horizontal part, or else its WKT; None if it is tied to no place on Earth."""
    if crs_references_file(text) or crs_references_file(parse_crs(text).to_wkt()):
        raise ProjError("It names a file.")
    crs = parse_crs(text)
    crs = crs.sub_crs_list[0] if crs.is_compound else crs
    if not (crs.is_projected or crs.is_geographic) or crs.name.lower().startswith("undefined"):
        return None
    if crs.is_geographic and crs.to_2d().equals(WGS84, ignore_axis_order=True):
        return WGS84
    authority = crs.to_authority()
    name = ":".join(authority) if authority else crs.to_wkt()
    transformer(name, WGS84)  # a damaged CRS, or another planet's, fails here and not halfway through a study
    return name


def resolve_crs(source: Source, stated: str | None) -> str | None:
    """Return the CRS in force for a file: the one set on it, else the one that it states, else the study's."""
    for text in (source.crs, stated, source.assumed_crs):
        try:
            if text and (crs := _horizontal_crs(text)):
                return crs
        except ProjError as error:
            raise InputError(
                f'The CRS of {source.name}, "{text!s:.60}", is not a known CRS, or it refers to another file. '
                "Set `crs` for this file to a code such as EPSG:32643."
            ) from error
    return None


def crs_name(crs: str | None) -> str:
    """Return a short name for messages: the code, or the name given in the WKT."""
    return "no CRS" if crs is None else parse_crs(crs).name if "[" in crs else crs


@lru_cache(maxsize=256)
def transformer(origin: str, target: str) -> Transformer:
    """Return a cached transformer between two CRSs, with x before y in both."""
    return Transformer.from_crs(parse_crs(origin), parse_crs(target), always_xy=True)


def transform_points(xy: NDArray[np.float64], origin: str | None, target: str | None) -> NDArray[np.float64]:
    """Transform ``(n, 2)`` points to another CRS. Those that have no place in it become infinite.

    The points are returned unchanged if either CRS is None.
    """
    if origin is None or target is None or origin == target:
        return xy
    return np.column_stack(transformer(origin, target).transform(*xy.T.copy()))


def bounds_of(xy: ArrayLike) -> Bounds:
    """Return the bounding box of ``(n, 2)`` points."""
    (west, south), (east, north) = np.min(xy, axis=0), np.max(xy, axis=0)
    return float(west), float(south), float(east), float(north)


def bounds_centre(bounds: Bounds) -> NDArray[np.float64]:
    """Return the centre of a bounding box, as a ``(1, 2)`` array."""
    return np.reshape(bounds, (2, 2)).mean(axis=0, keepdims=True)


def grid_points(bounds: Bounds, side: int) -> NDArray[np.float64]:
    """Return `side` by `side` evenly spaced points over the bounds, edges included, as an ``(n, 2)`` array."""
    x, y = np.meshgrid(np.linspace(*bounds[::2], side), np.linspace(*bounds[1::2], side))
    return np.column_stack([x.ravel(), y.ravel()])


def could_be_degrees(bounds: Bounds) -> bool:
    """Return whether these bounds may be longitudes and latitudes, in either order."""
    x, y = np.abs(bounds[::2]).max(), np.abs(bounds[1::2]).max()
    return bool(max(x, y) <= 361 and min(x, y) <= 91)


def lonlat_bounds(bounds: Bounds, crs: str) -> Bounds | None:
    """Return the bounds in longitude and latitude, or None if they are no place on Earth.

    Across the antimeridian, east runs past 180.
    """
    try:
        west, south, east, north = transformer(crs, WGS84).transform_bounds(*bounds)
    except ProjError:
        west = south = east = north = math.inf
    if not np.isfinite([west, south, east, north]).all():
        # The edges of a world map, or one mistyped point, lie off the Earth while the rest is sound.
        points = transform_points(grid_points(bounds, 101), crs, WGS84)
        points = points[np.isfinite(points).all(axis=1)]
        return bounds_of(points) if len(points) else None
    if not (could_be_degrees((west, south, east, north)) and south >= -91 and north <= 91):
        return None
    return west, south, east + 360 * (east < west), north


def ground_distance_m(start: NDArray[np.float64], step: ArrayLike, crs: str | None) -> NDArray[np.float64]:
    """Return the geodesic length of one `step`, given in the units of the CRS, from each point."""
    if crs is None:
        return np.full(len(start), np.linalg.norm(step))
    ends = np.hstack(
        [transform_points(start, crs, WGS84), transform_points(start + np.asarray(step), crs, WGS84)]
    )
    return np.array([_EARTH.inv(*pair)[2] for pair in ends])


def _is_ground_metres(crs: str, bounds: Bounds) -> bool:
    """Return whether one unit of the CRS is a metre on the ground, to within 1%, all over `bounds`."""
    if not parse_crs(crs).is_projected or parse_crs(crs).axis_info[0].unit_conversion_factor != 1:
        return False
    points = grid_points(bounds, 3)
    scales = np.array([ground_distance_m(points, step, crs) for step in ((1, 0), (0, 1), (0.6, 0.8))])
    return bool(np.all(np.abs(scales - 1) < MAX_SCALE_ERROR))


def utm_zone(lonlat: Bounds) -> str:
    """Return the code of the WGS 84 UTM zone at the centre of bounds given in degrees.

    >>> utm_zone((73.2, 34.5, 73.5, 34.8))
    'EPSG:32643'
    """
    longitude, latitude = bounds_centre(lonlat)[0]
    return f"EPSG:{(32601 if latitude >= 0 else 32701) + int((longitude + 180) % 360 // 6)}"


def metric_crs(crs: str | None, bounds: Bounds) -> str | None:
    """Choose a CRS that measures ground metres over `bounds`: `crs` itself, else UTM, else a local stereographic."""
    if crs is None or _is_ground_metres(crs, bounds) or not (box := lonlat_bounds(bounds, crs)):
        return crs
    utm = utm_zone(box)
    if box[1] >= -80 and box[3] <= 84 and _is_ground_metres(utm, reproject_bounds(bounds, crs, utm)):
        return utm
    longitude, latitude = transform_points(bounds_centre(bounds), crs, WGS84)[0]
    local = CRS(proj="stere", lat_0=round(latitude, 2), lon_0=round(longitude, 2), datum="WGS84")
    return CRS({**local.to_json_dict(), "name": "a local stereographic projection"}).to_wkt()


def reproject_bounds(bounds: Bounds, origin: str | None, target: str | None) -> Bounds:
    """Return the bounding box, in the CRS `target`, of bounds that are given in `origin`."""
    return bounds_of(transform_points(grid_points(bounds, 21), origin, target))


def grid_from_bounds(bounds: Bounds, crs: str | None, cell_m: float, name: str) -> Grid:
    """Return the grid that covers `bounds` from their north-west corner.

    A grid that is too large, or not true to scale, is refused with a message about the file called `name`.
    """
    if not (cell_m > 0 and np.isfinite([*bounds, cell_m]).all()):
        raise InputError(
            f"{name} cannot be laid on a grid of {cell_m:g} m cells. Check its CRS, and the value of `cell_size`."
        )
    west, south, east, north = bounds
    width, height = (max(1, math.ceil(span / cell_m - 1e-3)) for span in (east - west, north - south))
    remedy = "Clip it to the study area, or raise `cell_size`."
    check_limit(MAX_GRID_CELLS, width * height, name, f"cells of {cell_m:g} m", remedy)
    check_limit(MAX_GRID_SIDE, max(width, height), name, f"cells of {cell_m:g} m along one side", remedy)
    if crs and not _is_ground_metres(crs, bounds):
        raise InputError(
            f"{name} spans too much of the Earth for one true-to-scale grid. Clip it to the study area."
        )
    return Grid(crs, float(west), float(north), float(cell_m), width, height)
