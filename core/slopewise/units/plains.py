"""What slope units need of a DEM at every threshold: each cell's aspect, and the plains and seas to leave out."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from slopewise.geodata.layer import Layer, Strips, write_layer
from slopewise.storage.cache import Cache
from slopewise.terrain.context.resampling import downsample_layer
from slopewise.terrain.derive import derive_terrain

# A smaller level patch is a terrace, a ridge top or a valley floor, and stays in its slope.
SMALLEST_PLAIN_M2 = 250_000

_PLAINS_SLOPE_DEG = 5
_SHARE_OF_STEEPEST = 0.25  # of the slope of the steepest ground, which lowers that limit in gentle country
_STEEPEST_M2, _STEEPEST_SHARE = 1e6, 0.01  # the steepest ground is the smaller of these
_FINEST_CELL_M = 10  # on finer cells, furrows and ditches would break up a plain
_MAX_BLOCKS = 1 << 22


def aspect_vectors(dem: Layer, cache: Cache) -> NDArray[np.complex64]:
    """Return each cell's aspect as the complex number north + i east, of length 1, or 0 on flats and in voids."""

    def convert(path: Path) -> None:
        aspect = derive_terrain(dem, ["aspect"], cache)["aspect"]
        vectors = np.empty(dem.grid.shape, np.complex64)
        for rows in dem.grid.strips():
            radians = aspect.read(rows) * np.float32(np.pi / 180)
            vectors[rows].real, vectors[rows].imag = np.cos(radians), np.sin(radians)
            vectors[rows][np.isnan(radians)] = 0
        np.save(path, vectors.ravel())

    return np.asarray(
        np.load(cache.file("facing", dem.path.name, make=convert, suffix=".npy"), mmap_mode="c")
    )


def excluded_cells(dem: Layer, plains_slope_deg: float | None, cache: Cache) -> NDArray[np.bool_]:
    """Return a flat mask of the sea, which is wide ground at exactly 0, and of the plains if a slope is given."""
    smallest_cells = SMALLEST_PLAIN_M2 / dem.grid.cell_m**2

    def find(path: Path) -> None:
        elevation = dem.read()
        excluded = _wide_patches(elevation == 0, smallest_cells)
        if plains_slope_deg is not None:
            slope = derive_terrain(dem, ["slope"], cache)["slope"].read()
            excluded = _with_plains(excluded, slope, plains_slope_deg, smallest_cells)
        np.save(path, excluded.ravel())

    return np.load(cache.file("left out", dem.path.name, plains_slope_deg, make=find, suffix=".npy"))


def plains_mask(dem: Layer, cache: Cache) -> Layer:
    """Mark the plains, lakes and seas with 1. A large grid is worked on blocks of cells, by their mean slope."""
    grid = dem.grid

    def coarser(layer: Layer, times: int) -> Layer:
        if times == 1:
            return layer
        return Layer.open(
            cache.file("block means", layer.path.name, times, make=partial(downsample_layer, layer, times))
        )

    def write(path: Path) -> None:
        heights = coarser(dem, max(1, int(_FINEST_CELL_M / grid.cell_m)))
        slopes = derive_terrain(heights, ["slope"], cache)["slope"]
        blocks = coarser(slopes, int(np.ceil(np.sqrt(slopes.grid.size / _MAX_BLOCKS))))
        slope, block_m2 = blocks.read(), blocks.grid.cell_m**2
        limit_deg = _plains_slope_deg(slope[~np.isnan(slope)], block_m2)
        is_plain = _with_plains(np.zeros(slope.shape, bool), slope, limit_deg, SMALLEST_PLAIN_M2 / block_m2)
        step = round(blocks.grid.cell_m / grid.cell_m)

        def strips() -> Strips:
            for rows, values in dem.strips():
                level = is_plain[np.arange(rows.start, rows.stop) // step][:, np.arange(grid.width) // step]
                yield rows, np.where(level & np.isfinite(values), np.float32(1), np.nan)

        note = f"Ground gentler than {limit_deg:.2g}°, in patches of {SMALLEST_PLAIN_M2 / 1e4:g} ha or more."
        write_layer(path, grid, strips(), notes=(note,))

    return Layer.open(cache.file("plains", dem.path.name, make=write))


def _plains_slope_deg(slopes: NDArray[np.float32], cell_m2: float) -> float:
    """Choose the slope below which ground is level, so that gentle country keeps its hillsides."""
    if not len(slopes):
        return 0.0
    steepest = np.quantile(slopes, 1 - min(_STEEPEST_SHARE, _STEEPEST_M2 / cell_m2 / len(slopes)))
    return min(_PLAINS_SLOPE_DEG, _SHARE_OF_STEEPEST * float(steepest))


def _with_plains(
    sea: NDArray[np.bool_], slope: NDArray[np.float32], limit_deg: float, smallest_cells: float
) -> NDArray[np.bool_]:
    """Add the wide ground that is gentler than the limit to `sea`."""
    level = sea | _wide_patches(slope < limit_deg, smallest_cells)
    # Roughness within a plain goes with it, but a scarp or a river bank stays, however small.
    patch, _ = ndimage.label(~level & ~np.isnan(slope))
    stays = np.bincount(patch.ravel()) >= smallest_cells
    stays[patch[slope >= 2 * limit_deg]] = stays[0] = True
    return level | ~stays[patch]


def _wide_patches(mask: NDArray[np.bool_], smallest_cells: float) -> NDArray[np.bool_]:
    """Return the parts of `mask` that are at least three cells wide and `smallest_cells` large."""
    if np.count_nonzero(mask) < smallest_cells:
        return np.zeros_like(mask)
    patch, _ = ndimage.label(ndimage.maximum_filter(ndimage.minimum_filter(mask, 3), 3))
    is_large = np.bincount(patch.ravel()) >= smallest_cells
    is_large[0] = False
    return is_large[patch]
