"""The mean, lowest and highest ground in a moving square, at a cost that barely grows with its size."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from slopewise.terrain.formulas import Values

# In radii: one for the window, and 2 sqrt(2) to the farthest cell that its missing ground is mirrored from.
HALO_RADII = 4


class WindowHeights(NamedTuple):
    mean: Values
    lowest: Values
    highest: Values


def window_radius(window_m: float, cell_m: float) -> int:
    """Cells from the centre to the side of the odd window nearest in size.

    >>> window_radius(300, 30), window_radius(300, 1000)
    (5, 1)
    """
    return max(1, int(window_m / cell_m / 2))


def window_heights(padded: Values, halo: int, radius: int) -> WindowHeights:
    """The statistics around each cell inside the `halo`, which is `HALO_RADII` radii or more."""
    margin = halo - radius
    ground = _continued(padded, halo)[margin:-margin, margin:-margin]
    side = 2 * radius + 1
    return WindowHeights(
        _sliding(np.add, _sliding(np.add, ground.astype(np.float64), side).T, side).T.astype(np.float32)
        / side**2,
        _sliding(np.minimum, _sliding(np.minimum, ground, side).T, side).T,
        _sliding(np.maximum, _sliding(np.maximum, ground, side).T, side).T,
    )


def _sliding(combine: np.ufunc, values: np.ndarray, length: int) -> np.ndarray:
    """Combine every run of `length` rows (an odd number), from runs whose lengths are powers of two."""
    count = len(values) - length + 1
    result, covered, run = values[:count], 1, 1
    while covered < length:
        values = combine(values[:-run], values[run:])
        run *= 2
        if length & run:
            result = combine(result, values[covered : covered + count])
            covered += run
    return result


def _continued(padded: Values, halo: int) -> Values:
    """Carry the ground into voids and past edges, by mirroring it through the nearest known point.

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
