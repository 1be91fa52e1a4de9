"""One function for each terrain factor. docs/factors.md gives their signs, units and sources.

In the formulas, `a` is the specific catchment area and `b` is the slope angle.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from slopewise.arrays import Values

if TYPE_CHECKING:
    from slopewise.terrain.strip import DemStrip


_DEGREES = np.float32(180 / np.pi)
_FLATTEST_GRADIENT = 0.001  # keeps wetness finite on flat ground
_LOWEST_INTEGRAL = 0.001  # keeps entropy finite beside a spike


def elevation(strip: DemStrip) -> Values:
    """Return the height of the ground in metres."""
    return strip.elevation


def slope(strip: DemStrip) -> Values:
    """Return the slope angle in degrees."""
    return np.arctan(strip.steepness) * _DEGREES


def aspect(strip: DemStrip) -> Values:
    """Return the downhill bearing in degrees, clockwise from grid north, or NaN on flat ground."""
    bearing = np.arctan2(*strip.gradient) * _DEGREES + 180
    bearing[bearing >= 360] = 0
    bearing[strip.steepness == 0] = np.nan
    return bearing


def plan_curvature(strip: DemStrip) -> Values:
    """Return the curvature across the slope (Zevenbergen and Thorne 1987), which stays finite on gentle ground."""
    mean, excess_along = strip.curvature
    return mean - excess_along


def profile_curvature(strip: DemStrip) -> Values:
    """Return the curvature down the slope (Zevenbergen and Thorne 1987)."""
    mean, excess_along = strip.curvature
    return mean + excess_along


def wetness(strip: DemStrip) -> Values:
    """Return the topographic wetness index, ln(a / tan b) (Beven and Kirkby 1979)."""
    return np.log(strip.specific_catchment_m / np.maximum(strip.steepness, _FLATTEST_GRADIENT))


def stream_power(strip: DemStrip) -> Values:
    """Return the stream power index, a tan b (Moore, Grayson and Ladson 1991)."""
    return strip.specific_catchment_m * strip.steepness


def sediment_transport(strip: DemStrip) -> Values:
    """Return the sediment transport index, (a / 22.13)^0.6 (sin b / 0.0896)^1.3 (Moore and Wilson 1992)."""
    sine = strip.steepness / np.sqrt(1 + strip.steepness**2)
    return (strip.specific_catchment_m / 22.13) ** 0.6 * (sine / 0.0896) ** 1.3


def ruggedness(strip: DemStrip) -> Values:
    """Return the root of the summed squared differences to the eight neighbours (Riley, DeGloria and Elliot 1999)."""
    return np.sqrt(np.einsum("nij,nij->ij", strip.rises, strip.rises))


def topographic_position(strip: DemStrip) -> Values:
    """Return the height in metres above the window's mean (Weiss 2001)."""
    return strip.elevation - strip.window.mean


def relief(strip: DemStrip) -> Values:
    """Return the difference in metres between the highest and the lowest ground in the window."""
    return strip.window.highest - strip.window.lowest


def relative_position(strip: DemStrip) -> Values:
    """Return the hypsometric integral, (mean - min) / (max - min) (Pike and Wilson 1971). It is 0.5 on a plane."""
    span = relief(strip)
    above_lowest = strip.window.mean - strip.window.lowest
    return np.divide(above_lowest, span, out=np.full_like(span, 0.5), where=span != 0).clip(0, 1)


def entropy(strip: DemStrip) -> Values:
    """Return the terrain information entropy, S - ln S - 1, of the hypsometric integral S."""
    integral = np.maximum(relative_position(strip), _LOWEST_INTEGRAL)
    return integral - np.log(integral) - 1


def drainage(strip: DemStrip) -> Values:
    """Return 1 on channels and 0 on hillslopes."""
    return strip.without_voids(strip.drainage.channels[strip.rows])


def drainage_distance(strip: DemStrip) -> Values:
    """Return the distance in metres to the nearest channel."""
    return strip.without_voids(strip.drainage.distance_m(strip.rows))


def height_above_drainage(strip: DemStrip) -> Values:
    """Return the height in metres above the first channel cell downstream (Rennó et al. 2008)."""
    return np.maximum(strip.elevation - strip.drainage.base_level_m[strip.rows], 0)


def shaded_relief(strip: DemStrip) -> Values:
    """Return the brightness, from 0 to 255, under a sun 45 degrees above the north-west."""
    east, north = strip.gradient
    return 255 * np.maximum((0.5**0.5 + 0.5 * (east - north)) / np.sqrt(1 + strip.steepness**2), 0)
