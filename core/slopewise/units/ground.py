"""What is known of the ground before any threshold is chosen: which way it faces, and what to leave out."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from slopewise.geodata.cache import Cache
from slopewise.geodata.layer import Layer
from slopewise.terrain.derive import derive_terrain

# A smaller level patch is a terrace, a ridge top or a valley floor, and stays in its slope.
SMALLEST_PLAIN_M2 = 250_000


def facing_of(dem: Layer, cache: Cache) -> NDArray[np.complex64]:
    """Each cell's aspect as north + i east, of length 1; 0 on flats and in voids."""

    def convert(path: Path) -> None:
        aspect = derive_terrain(dem, ["aspect"], cache)["aspect"]
        facing = np.empty(dem.grid.shape, np.complex64)
        for rows in dem.grid.strips():
            radians = aspect.read(rows) * np.float32(np.pi / 180)
            facing[rows].real, facing[rows].imag = np.cos(radians), np.sin(radians)
            facing[rows][np.isnan(radians)] = 0
        np.save(path, facing.ravel())

    return np.asarray(
        np.load(cache.file("facing", dem.path.name, make=convert, suffix=".npy"), mmap_mode="c")
    )


def left_out_of(dem: Layer, plains_slope_deg: float | None, cache: Cache) -> NDArray[np.bool_]:
    """The sea, which is wide ground at exactly 0, and the plains if a slope is given; by cell number."""
    smallest_cells = SMALLEST_PLAIN_M2 / dem.grid.cell_m**2

    def find(path: Path) -> None:
        elevation = dem.read()
        left_out = _wide_patches(elevation == 0, smallest_cells)
        if plains_slope_deg is not None:
            slope = derive_terrain(dem, ["slope"], cache)["slope"].read()
            left_out |= _wide_patches(slope < plains_slope_deg, smallest_cells)
            # Roughness within a plain goes with it, but a scarp or a river bank stays, however small.
            patch, _ = ndimage.label(~left_out & ~np.isnan(elevation))
            stays = np.bincount(patch.ravel()) >= smallest_cells
            stays[patch[slope >= 2 * plains_slope_deg]] = stays[0] = True
            left_out |= ~stays[patch]
        np.save(path, left_out.ravel())

    return np.load(cache.file("left out", dem.path.name, plains_slope_deg, make=find, suffix=".npy"))


def _wide_patches(mask: NDArray[np.bool_], smallest_cells: float) -> NDArray[np.bool_]:
    """The parts of `mask` that are at least three cells wide and `smallest_cells` large."""
    if np.count_nonzero(mask) < smallest_cells:
        return np.zeros_like(mask)
    patch, _ = ndimage.label(ndimage.maximum_filter(ndimage.minimum_filter(mask, 3), 3))
    is_large = np.bincount(patch.ravel()) >= smallest_cells
    is_large[0] = False
    return is_large[patch]
