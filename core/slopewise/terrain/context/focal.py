"""Measures of the ground around each cell, at several scales counted in cells."""

from itertools import product

import numpy as np

from slopewise.arrays import Values
from slopewise.terrain.strip import lockless_cached_property
from slopewise.terrain.window import HALO_RADII, disc_half_widths, extrapolate_dem, focal_reduce

# Levels of `blur`, which are like Gaussians with a deviation of 1, 2.2, 4.6 and 9.2 cells.
ADJACENT, NEAR, MIDDLE, WIDE = 1, 2, 3, 4
_MARGIN = 31  # in cells: the radius of the widest blur, and one more for its differences
HALO = HALO_RADII * _MARGIN
_SIGHT_STEPS = 1, 2, 3, 5, 8


def blur_radius(level: int) -> int:
    """Return how many cells `blur` loses on each side at this level."""
    return 2 ** (level + 1) - 2


def blur(values: Values, level: int) -> Values:
    """Smooth `values` with the à trous B-spline filter. Each side loses `blur_radius` cells."""
    for gap in 2 ** np.arange(level):
        for _ in range(4):
            values = values[gap:] + values[:-gap]
            values = values[:, gap:] + values[:, :-gap]
        values /= 256
    return values


def _differences(ground: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rise over two cells to the east and to the south. Each side loses a cell."""
    return ground[1:-1, 2:] - ground[1:-1, :-2], ground[2:, 1:-1] - ground[:-2, 1:-1]


class FocalStatistics:
    """Measures of the terrain around each cell of one strip of a DEM.

    `padded` holds the strip's rows with `HALO` more cells on every side, NaN where nothing is known.

    The ground is extrapolated past edges and voids, so that no measure tells how near a cell is to one.
    """

    def __init__(self, padded: Values, cell_m: float) -> None:
        self._shape = padded.shape[0] - 2 * HALO, padded.shape[1] - 2 * HALO
        self._ground = self._inner(extrapolate_dem(padded, HALO), _MARGIN)
        self._cell_m = cell_m

    def _inner(self, values: Values, margin: int = 0) -> Values:
        """Crop `values` to the strip's own cells, with `margin` more on every side."""
        trim = (len(values) - self._shape[0]) // 2 - margin
        return values[trim : values.shape[0] - trim, trim : values.shape[1] - trim]

    def _mean(self, values: Values, level: int) -> Values:
        return blur(self._inner(values, blur_radius(level)), level)

    @lockless_cached_property
    def _slope(self) -> Values:
        east, south = _differences(self._ground)
        return np.degrees(np.arctan(np.sqrt(east * east + south * south) / (2 * self._cell_m)))

    def mean_slope(self, level: int) -> Values:
        """Return the local mean of the slope, in degrees."""
        return self._mean(self._slope, level)

    def slope_deviation(self, level: int) -> Values:
        """Return the local standard deviation of the slope, in degrees."""
        return np.sqrt(np.maximum(self._mean(self._slope**2, level) - self.mean_slope(level) ** 2, 0))

    def log_roughness(self, level: int) -> Values:
        """Return the logarithm of the ground's mean distance from its own blur, plus a centimetre."""
        smooth = blur(self._ground, ADJACENT)
        return np.log(self._mean(np.abs(self._ground[2:-2, 2:-2] - smooth), level) + 0.01)

    def profile_curvature(self, level: int) -> Values:
        """Return the convexity per 100 m down the slope of the blurred ground."""
        # Second differences of so smooth a surface would drown in the rounding of float32 elevations.
        z = blur(self._inner(self._ground, blur_radius(level) + 1).astype(np.float64), level)
        twice, (east, south) = 2 * z[1:-1, 1:-1], _differences(z)
        xx, yy = z[1:-1, 2:] + z[1:-1, :-2] - twice, z[2:, 1:-1] + z[:-2, 1:-1] - twice
        xy = (z[2:, 2:] + z[:-2, :-2] - z[2:, :-2] - z[:-2, 2:]) / 4
        along = (xx * east**2 + 2 * xy * east * south + yy * south**2) / (east**2 + south**2 + 1e-30)
        return (along * (-100 / self._cell_m**2)).astype(np.float32)

    def above_lowest(self, radius: int) -> Values:
        """Return the height in metres above the lowest ground within `radius` cells."""
        lowest = focal_reduce(np.minimum, np.inf, self._inner(self._ground, radius), disc_half_widths(radius))
        return self._inner(self._ground) - lowest

    def below_highest(self, radius: int) -> Values:
        """Return the depth in metres below the highest ground within `radius` cells."""
        highest = focal_reduce(
            np.maximum, -np.inf, self._inner(self._ground, radius), disc_half_widths(radius)
        )
        return highest - self._inner(self._ground)

    def horizon_deg(self, steps: int) -> Values:
        """Return the steepest line of sight up to the ground within `steps` cells, in any of eight directions."""
        (height, width), here = self._shape, self._inner(self._ground)
        steepest = np.full(self._shape, -np.inf, np.float32)
        for down, right, step in product((-1, 0, 1), (-1, 0, 1), _SIGHT_STEPS):
            if (down or right) and step <= steps:
                top, left = _MARGIN + down * step, _MARGIN + right * step
                rise = self._ground[top : top + height, left : left + width] - here
                rise /= np.float32(step * np.hypot(down, right) * self._cell_m)
                np.maximum(steepest, rise, out=steepest)
        return np.degrees(np.arctan(steepest))
