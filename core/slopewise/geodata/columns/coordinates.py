"""Finding and reading the coordinate columns of a table."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.columns.values import match_name, parse_numeric_column, split_name
from slopewise.geodata.crs import WGS84, bounds_of, could_be_degrees, parse_crs, resolve_crs
from slopewise.geodata.source import Source

_LONLAT_NAMES = ("lon|long|lng|longitude|longitud", "lat|latitude|latitud")
_XY_NAMES = ("x|easting|east|xcoord|coordx|utmx|utme|xutm", "y|northing|north|ycoord|coordy|utmy|utmn|yutm")
_FILLER = re.compile(
    r"coord|coords|coordinate|point|pos|centroid|cent(er|re)|utm|m|dd|deg|degrees|decimal|wgs|84"
)


def _matches_name(name: str, pattern: str) -> bool:
    """Return whether a name matches `pattern` once words such as "coord" and "deg" are removed from it."""
    return bool(
        re.fullmatch(pattern, "".join(word for word in split_name(name) if not _FILLER.fullmatch(word)))
    )


def is_coordinate_name(name: str) -> bool:
    """Return whether a column's name says that it holds an x or y coordinate.

    >>> is_coordinate_name("POINT_X"), is_coordinate_name("Latitude (deg)"), is_coordinate_name("northness")
    (True, True, False)
    """
    return any(_matches_name(name, pattern) for pattern in _LONLAT_NAMES + _XY_NAMES)


def find_coordinate_columns(source: Source, names: Iterable[str]) -> tuple[str, str] | None:
    """Return the x and y columns that the source names, else those whose names say so, else None."""
    names = list(names)
    if source.x or source.y:
        if not (source.x and source.y):
            raise InputError(
                f"{source.name} needs both coordinate columns. Set both `x` and `y` for this file."
            )
        return match_name(names, source.x, source.name), match_name(names, source.y, source.name)
    projected = source.crs and not _is_geographic(resolve_crs(source, None))
    for patterns in (_XY_NAMES, _LONLAT_NAMES) if projected else (_LONLAT_NAMES, _XY_NAMES):
        x, y = (next((name for name in names if _matches_name(name, pattern)), None) for pattern in patterns)
        if x and y:
            return x, y
    return None


def _is_geographic(crs: str | None) -> bool:
    return crs is not None and parse_crs(crs).is_geographic


def read_coordinates(
    source: Source, frame: pd.DataFrame, x: str, y: str
) -> tuple[NDArray[np.float64], str | None]:
    """Read two columns as ``(n, 2)`` points, and return them with their CRS.

    A row whose position is missing or impossible gets NaN.
    """
    xy = np.column_stack([parse_numeric_column(frame[name], source.name) for name in (x, y)])
    known = np.isfinite(xy).all(axis=1)
    if not known.any():
        raise InputError(f'{source.name} has no row with both "{x}" and "{y}". Fill in the coordinates.')
    crs = resolve_crs(source, None)
    named_degrees = all(_matches_name(name, "|".join(_LONLAT_NAMES)) for name in (x, y))
    typical = bounds_of(np.median(xy[known], axis=0)[None])
    if named_degrees and could_be_degrees(typical) and not source.crs and not _is_geographic(crs):
        crs = WGS84
    if crs:
        known &= xy.any(axis=1)  # 0, 0 is how many programs write "no position"
    if _is_geographic(crs) and could_be_degrees(typical):
        # A mistyped row is dropped; a whole file with swapped columns is left for its own message.
        latitude = 0 if source.swap_xy else 1
        latitude = latitude if abs(typical[latitude]) <= 90 else 1 - latitude
        known &= (np.abs(xy).max(axis=1) <= 360) & (np.abs(xy[:, latitude]) <= 90)
    xy[~known] = np.nan
    return xy[:, ::-1] if source.swap_xy else xy, crs
