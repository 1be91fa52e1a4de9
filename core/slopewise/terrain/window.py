"""The mean, lowest and highest ground in a moving circle. A square would print its corners on the map."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from slopewise.arrays import Values

# In radii: one for the window, and up to 2 sqrt(2) more to the cells that missing ground is mirrored from.
HALO_RADII = 4
# Time grows with the radius and memory with its square, which matters on cells smaller than a metre.
_LARGEST_RADIUS = 150


class WindowStatistics(NamedTuple):
    """The mean, lowest and highest elevation in the window around each cell."""

    mean: Values
    lowest: Values
    highest: Values


def window_radius(window_m: float, cell_m: float) -> int:
    """Return the radius in cells of the window, an odd number of cells wide, that is nearest to `window_m`.

    >>> window_radius(300, 30), window_radius(300, 1000), window_radius(300, 0.1)
    (5, 1, 150)
    """
    return min(max(1, int(window_m / cell_m / 2)), _LARGEST_RADIUS)


def window_statistics(padded: Values, halo: int, radius: int) -> WindowStatistics:
    """Return the statistics around each cell inside the `halo`, which must be `HALO_RADII` radii or more."""
    margin = halo - radius
    ground = extrapolate_dem(padded, halo)[margin:-margin, margin:-margin]
    half_chords = disc_half_widths(radius)
    total = focal_reduce(np.add, 0, ground.astype(np.float64), half_chords)
    return WindowStatistics(
        (total / (2 * half_chords + 1).sum()).astype(np.float32),
        focal_reduce(np.minimum, np.inf, ground, half_chords),
        focal_reduce(np.maximum, -np.inf, ground, half_chords),
    )


def disc_half_widths(radius: int) -> np.ndarray:
    """Return how many cells each row of a disc extends to either side of its middle."""
    return np.sqrt((radius + 0.5) ** 2 - np.arange(-radius, radius + 1) ** 2).astype(int)


def focal_reduce(combine: np.ufunc, start: float, ground: np.ndarray, half_chords: np.ndarray) -> np.ndarray:
    """Reduce the disc around each cell with `combine`. Each side loses a radius.

    One chord is widened step by step, and is combined into the result for each row of the disc that is so wide.
    """
    radius = len(half_chords) // 2
    height, width = np.subtract(ground.shape, 2 * radius)
    result = np.full((height, width), start, ground.dtype)
    chord = ground[:, radius:-radius].copy()
    for half in range(1, radius + 1):
        for left in radius - half, radius + half:
            combine(chord, ground[:, left : left + width], out=chord)
        for top in np.flatnonzero(half_chords == half):
            combine(result, chord[top : top + height], out=result)
    return result


def extrapolate_dem(padded: Values, halo: int) -> Values:
    """Extend the ground into voids and past edges, by mirroring it through the nearest known point.

    A window that was merely cut short would make the upper edge of every slope a ridge and halve its relief.
    """
    missing = np.isnan(padded)
    if missing.all():
        return padded
    columns = np.flatnonzero(ndimage.maximum_filter1d(missing.any(axis=0), 2 * halo + 1))
    part, missing = padded[:, columns], missing[:, columns]
    nearest = ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True)
    gaps = np.nonzero(missing)
    pivots = nearest[:, *gaps]
    mirrors = (2 * pivots - gaps).clip(0, np.array(part.shape)[:, None] - 1)
    rise = part[*pivots] - part[*mirrors]
    continued = padded.copy()
    continued[gaps[0], columns[gaps[1]]] = part[*pivots] + np.nan_to_num(rise)
    return continued
