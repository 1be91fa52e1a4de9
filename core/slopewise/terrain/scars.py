"""Measuring whether a DEM shows the landslides themselves, and how much smoothing hides them.

Each landslide is compared with the slope just beside it, which is as prone to fail. What tells the two apart within
a few metres is then the scar, and not the cause.
"""

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Floats
from slopewise.geodata.layer import Layer
from slopewise.storage.cache import Cache
from slopewise.terrain.smoothing import smooth_dem

# On larger cells, a scar cannot be told from the hollow that it formed in.
MAX_SCAR_CELL_M = 15.0
_SCALES_M = np.array([1, 1.5, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64])
_LARGEST_SCAR_M = 45.0  # in radius
_UNMISTAKABLE_AUC, _HIDDEN_AUC, _MIN_AUC_DROP = 0.8, 0.57, 0.03
_MAX_LANDSLIDES = 500

_DIRECTIONS = np.column_stack([np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)])
# Where heights are read around a place, in radii: five in the middle, and two rings of eight.
_STENCIL = np.vstack([[0, 0], _DIRECTIONS[::2] / 3, _DIRECTIONS * 2 / 3, _DIRECTIONS])
_MIDDLE, _INSIDE, _RIM = slice(0, 5), slice(0, 13), slice(13, None)
_AWAY = 3 * 2.0 ** np.arange(5)  # in radii: the ground beside is the nearest of these that is no landslide


def scar_smoothing_sigma_m(dem: Layer, xy: Floats, footprint: Layer, cache: Cache, *, is_fine: bool) -> float:
    """Return the least smoothing, as a Gaussian's deviation, that hides the scars at `xy`; 0 if none show.

    A DEM that `is_fine`, or was made from one that is, is expected to show scars, so fainter ones count.
    """
    xy = xy[:: -(-len(xy) // _MAX_LANDSLIDES)]
    radii_m = _SCALES_M[(0.75 * dem.grid.cell_m <= _SCALES_M) & (_SCALES_M <= _LARGEST_SCAR_M)]
    radii_m = radii_m if is_fine else radii_m[:3]
    # The wider the radius, the likelier that a hollow is the cause. Few landslides differ by chance too.
    min_auc = np.minimum(0.6 + radii_m / 200, _UNMISTAKABLE_AUC) if is_fine else _UNMISTAKABLE_AUC
    aucs = scar_contrast(dem, xy, footprint, radii_m)
    shown = aucs >= np.maximum(min_auc, 0.5 + 1.2 / np.sqrt(len(xy)))[..., None]
    if not shown.any():
        return 0.0
    peak = aucs[shown].max()
    scar_m = radii_m[(shown & (aucs > peak - _MIN_AUC_DROP)).any(axis=1)].max()
    # Only the measures that saw the scars are followed: the others tell of the slope, which fades too.
    followed = (aucs > (0.5 + peak) / 2) & (radii_m <= scar_m)[:, None]
    enough_m, last = 0.0, np.inf
    for sigma_m in _SCALES_M[scar_m / 2 <= _SCALES_M].tolist():
        left = scar_contrast(smooth_dem(dem, sigma_m, cache), xy, footprint, radii_m)[followed].max()
        if last - _MIN_AUC_DROP < left < _UNMISTAKABLE_AUC:  # what is left is the shape of the slope itself
            break
        enough_m, last = sigma_m, left
        if left <= _HIDDEN_AUC:
            break
    return enough_m


def scar_contrast(dem: Layer, xy: Floats, footprint: Layer, radii_m: Floats) -> Floats:
    """Return, for each radius, how well the ground's shape tells the landslides from the slope beside them.

    Each row has five paired AUCs, in which 0.5 means no difference: for a hollow, a mound, a steeper step, a
    gentler one, and uneven ground.
    """
    grid = dem.grid
    away_m = radii_m[:, None, None, None, None] * _AWAY[:, None] * _DIRECTIONS[:, None]
    around = grid.cells_at((xy[:, None, None] + away_m).reshape(-1, 2))
    around = around.reshape(len(radii_m), len(xy), len(_DIRECTIONS), len(_AWAY))
    clear = np.isnan(footprint.at(around.ravel())).reshape(around.shape)
    beside = np.take_along_axis(np.where(clear, around, -1), clear.argmax(axis=3)[..., None], axis=3)[..., 0]
    centres = np.dstack([np.tile(grid.cells_at(xy), (len(radii_m), 1)), beside])
    steps = np.rint(radii_m[:, None, None] * _STENCIL / grid.cell_m)
    places = grid.centres(centres.ravel()).reshape(len(radii_m), -1, 1, 2) + steps[:, None] * grid.cell_m
    heights = dem.at(grid.cells_at(places.reshape(-1, 2))).reshape(*centres.shape, len(_STENCIL))
    heights[centres < 0] = np.nan
    return np.array([_paired_aucs(*of_radius) for of_radius in zip(heights, steps, strict=True)])


def _paired_aucs(heights: NDArray[np.float32], steps: Floats) -> Floats:
    """Compare each landslide's stencil of heights, which comes first, with those beside it."""
    plane = np.column_stack([np.ones(len(steps)), steps])
    off_plane = heights - heights @ (plane @ np.linalg.pinv(plane))
    hollowness = off_plane[..., _RIM].mean(axis=2) - off_plane[..., _MIDDLE].mean(axis=2)
    inner, outer = (heights[..., part] @ np.linalg.pinv(plane[part])[1:].T for part in (_INSIDE, _RIM))
    step = np.linalg.norm(inner, axis=2) - np.linalg.norm(outer, axis=2)
    measures = np.stack([hollowness, -hollowness, step, -step, off_plane.std(axis=2)])
    wins = np.sign((measures[..., :1] - measures[..., 1:]).round(4))  # rounding errors are ties
    return 0.5 + np.nansum(wins, axis=(1, 2)) / (2 * max(1, np.isfinite(wins[0]).sum()))
