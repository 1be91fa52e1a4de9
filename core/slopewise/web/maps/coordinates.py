"""Parsing the coordinates that people type into the map's search box."""

import re

import numpy as np
from pyproj import Transformer

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


def parse_coordinates(text: str, grid: Grid) -> tuple[float, float]:
    """Parse latitude and longitude, or x and y, in either order, and return the x and y on the grid.

    Degrees may have minutes, seconds and compass letters. The reading that lies on the grid is the one meant.

    >>> parse_coordinates("x 1,250, y 480", Grid(None, west=1000, north=500, cell_m=10, width=50, height=50))
    (1250.0, 480.0)
    """
    text = text.upper().replace("\N{MINUS SIGN}", "-")
    # A comma may separate the two numbers, group their thousands or be their decimal mark.
    spellings = text, re.sub(r"(?<=\d),(?=\d{3}\b)", "", text), re.sub(r"(?<=\d),(?=\d)", ".", text)
    pairs = [pair for pair in map(_pair, spellings) if pair]
    if not pairs:
        raise InputError("Type two numbers, such as 34.55, 73.35.")
    readings = np.array([*pairs, *(pair[::-1] for pair in pairs)])
    if grid.crs:
        latitude, longitude = readings.T
        longitude = -np.abs(longitude) if re.search(r"(?<![A-Z])W(?![A-Z])", text) else longitude
        latitude = -np.abs(latitude) if re.search(r"(?<![A-Z])S(?![A-Z])", text) else latitude
        to_grid = Transformer.from_crs("EPSG:4326", grid.crs, always_xy=True)
        readings = np.vstack([np.column_stack(to_grid.transform(longitude, latitude)), readings])
    readings = readings[np.isfinite(readings).all(axis=1)]
    inside = readings[grid.cells_at(readings) >= 0]
    if not len(inside):
        raise InputError("That place is outside the study area.")
    return float(inside[0, 0]), float(inside[0, 1])


def _pair(text: str) -> tuple[float, float] | None:
    """Parse two numbers, or two angles of degrees, minutes and perhaps seconds. Return None for anything else."""
    numbers = np.array(_NUMBER.findall(text), np.float64)
    if len(numbers) not in (2, 4, 6):
        return None
    parts = numbers.reshape(2, -1)
    if (parts[:, 1:] >= 60).any():
        return None
    first, second = np.copysign(np.abs(parts) @ 60.0 ** -np.arange(parts.shape[1]), parts[:, 0]).tolist()
    return first, second
