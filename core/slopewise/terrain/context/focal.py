"""Measures of the ground around each cell, at several scales counted in cells."""

from itertools import product

import numpy as np

from slopewise.arrays import Values
from slopewise.terrain.strip import lockless_cached_property
from slopewise.terrain.window import HALO_RADII, disc_half_widths, extrapolate_dem, focal_reduce

# Levels of `blurred`, which are like Gaussians with a deviation of 1, 2.2, 4.6 and 9.2 cells.
ADJACENT, NEAR, MIDDLE, WIDE = 1, 2, 3, 4
_REACH = 31  # the widest blur, and a difference of it
HALO = HALO_RADII * _REACH
_SIGHT_STEPS = 1, 2, 3, 5, 8


def blur_radius(level: int) -> int:
    return 2 ** (level + 1) - 2


def blur(values: Values, level: int) -> Values:
    """The à trous B-spline smoothing. Each side loses `blur_radius` cells."""
    for gap in 2 ** np.arange(level):
        for _ in range(4):
            values = values[gap:] + values[:-gap]
            values = values[:, gap:] + values[:, :-gap]
        values /= 256
    return values


def _differences(ground: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rise over two cells to the east and to the south. Each side loses a cell."""
    return ground[1:-1, 2:] - ground[1:-1, :-2], ground[2:, 1:-1] - ground[:-2, 1:-1]


class FocalStatistics:
    """`padded` holds a run of the DEM's rows with `HALO` more cells on every side, NaN where nothing is known.

    The ground is carried on past edges and voids, so that no measure tells how near a cell is to one.
    """

    def __init__(self, padded: Values, cell_m: float) -> None:
        self._shape = padded.shape[0] - 2 * HALO, padded.shape[1] - 2 * HALO
        self._ground = self._inner(extrapolate_dem(padded, HALO), _REACH)
        self._cell_m = cell_m

    def _inner(self, values: Values, margin: int = 0) -> Values:
        """The middle of `values`: the run's own cells, and `margin` more on every side."""
        cut = (len(values) - self._shape[0]) // 2 - margin
        return values[cut : values.shape[0] - cut, cut : values.shape[1] - cut]

    def _mean(self, values: Values, level: int) -> Values:
        return blur(self._inner(values, blur_radius(level)), level)

    @lockless_cached_property
    def _slope(self) -> Values:
        east, south = _differences(self._ground)
        return np.degrees(np.arctan(np.sqrt(east * east + south * south) / (2 * self._cell_m)))

    def mean_slope(self, level: int) -> Values:
        return self._mean(self._slope, level)

    def slope_deviation(self, level: int) -> Values:
        return np.sqrt(np.maximum(self._mean(self._slope**2, level) - self.mean_slope(level) ** 2, 0))

    def log_roughness(self, level: int) -> Values:
        """The logarithm of the ground's mean distance from its own blur, plus a centimetre."""
        smooth = blur(self._ground, ADJACENT)
        return np.log(self._mean(np.abs(self._ground[2:-2, 2:-2] - smooth), level) + 0.01)

    def profile_curvature(self, level: int) -> Values:
        """Convexity per 100 m down the slope of the blurred ground."""
        # Second differences of so smooth a surface would drown in the rounding of float32 elevations.
        z = blur(self._inner(self._ground, blur_radius(level) + 1).astype(np.float64), level)
        twice, (east, south) = 2 * z[1:-1, 1:-1], _differences(z)
        xx, yy = z[1:-1, 2:] + z[1:-1, :-2] - twice, z[2:, 1:-1] + z[:-2, 1:-1] - twice
        xy = (z[2:, 2:] + z[:-2, :-2] - z[2:, :-2] - z[:-2, 2:]) / 4
        along = (xx * east**2 + 2 * xy * east * south + yy * south**2) / (east**2 + south**2 + 1e-30)
        return (along * (-100 / self._cell_m**2)).astype(np.float32)

    def above_lowest(self, radius: int) -> Values:
        lowest = focal_reduce(np.minimum, np.inf, self._inner(self._ground, radius), disc_half_widths(radius))
        return self._inner(self._ground) - lowest

    def below_highest(self, radius: int) -> Values:
        highest = focal_reduce(
            np.maximum, -np.inf, self._inner(self._ground, radius), disc_half_widths(radius)
        )
        return highest - self._inner(self._ground)

    def horizon_deg(self, steps: int) -> Values:
        """The steepest line of sight upward to the ground within `steps`, in any of eight directions."""
        (height, width), here = self._shape, self._inner(self._ground)
        steepest = np.full(self._shape, -np.inf, np.float32)
        for down, right, step in product((-1, 0, 1), (-1, 0, 1), _SIGHT_STEPS):
            if (down or right) and step <= steps:
                top, left = _REACH + down * step, _REACH + right * step
                rise = self._ground[top : top + height, left : left + width] - here
                rise /= np.float32(step * np.hypot(down, right) * self._cell_m)
                np.maximum(steepest, rise, out=steepest)
        return np.degrees(np.arctan(steepest))
