"""Drawing one Web Mercator tile of a raster.

A tile reads about as many cells as it has pixels, however far it is zoomed out. A warping tiler reads every
cell under the tile unless the raster has overviews, which the cached layers do without.
"""

import io
import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Lock

import numpy as np
import rasterio
from cachetools import LRUCache, cached
from numpy.typing import NDArray
from PIL import Image
from pyproj import Transformer
from rasterio.windows import Window
from scipy import ndimage

from slopewise.arrays import Values
from slopewise.geodata.grid import Grid
from slopewise.mapping.susceptibility import downsample_mask, read_downsampled_mask, read_float_window
from slopewise.web.maps.styles import OutlineStyle, TileStyle

_WORLD_M = 2 * math.pi * 6378137
_PIXELS = 256
_MARGIN = 2  # pixels drawn beyond the tile, so that outlines and masks join up across its edges
_SIDE = _PIXELS + 2 * _MARGIN
# Only a mesh of pixels is projected. Between them, interpolation is off by far less than a pixel.
_MESH_PIXELS = 20
_MESH = np.arange(0, _SIDE + 1, _MESH_PIXELS)
_BETWEEN = np.arange(_MESH_PIXELS) / _MESH_PIXELS
_QUICK_READS = {
    "GTIFF_DIRECT_IO": True,
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GTIFF_SRS_SOURCE": "GEOKEYS",
}
_BLOCK = 128
_SLACK = 1.1  # masks are pooled in blocks a little larger than a pixel, so that no cell falls between two


@dataclass(frozen=True)
class Overlay:
    """A raster on the map. `title` heads its legend; with None it has no legend."""

    path: Path
    grid: Grid
    style: TileStyle
    title: str | None = ""
    opacity: float = 1.0


def display_crs(grid: Grid) -> str:
    """Return the CRS in which to show a grid. One with none is put at 0° N 0° E, where its shape and scale hold."""
    west, south, east, north = grid.bounds
    return grid.crs or f"+proj=tmerc +datum=WGS84 +x_0={(west + east) / 2} +y_0={(south + north) / 2}"


def render_tile(overlay: Overlay, z: int, x: int, y: int) -> bytes:
    """Render the tile at a zoom, column and row as a PNG, which is transparent off the raster."""
    grid, style = overlay.grid, overlay.style
    to_grid, ground_per_map_m = _projection(grid)
    size_m = _WORLD_M / _PIXELS / 2**z
    along = _MESH + 0.5 - _MARGIN
    east, north = (x * _PIXELS + along) * size_m - _WORLD_M / 2, _WORLD_M / 2 - (y * _PIXELS + along) * size_m
    xs, ys = np.nan_to_num(to_grid.transform(*np.meshgrid(east, north)), posinf=1e12, neginf=-1e12)
    row, column = (_interpolate_mesh(m / grid.cell_m) for m in (grid.north - ys, xs - grid.west))
    inside = (row >= 0) & (row < grid.height) & (column >= 0) & (column < grid.width)
    image = Image.new("RGBA", (1, 1))
    if inside.any():
        pixel_m = size_m * ground_per_map_m
        values = np.full(inside.shape, np.nan, np.float32)
        on_grid = ... if inside.all() else inside
        values[on_grid] = _sample(overlay, row[on_grid], column[on_grid], pixel_m / grid.cell_m)
        style = style.at_pixel_size(pixel_m) if isinstance(style, OutlineStyle) else style
        image = style.colourize(values).crop((_MARGIN, _MARGIN, _MARGIN + _PIXELS, _MARGIN + _PIXELS))
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def _interpolate_mesh(mesh: NDArray[np.float64]) -> NDArray[np.float64]:
    """Interpolate bilinearly from the mesh to every pixel.

    As a matrix product, this would wait on BLAS's threads on a busy machine.
    """
    for _ in range(2):
        mesh = mesh.T
        mesh = (mesh[:-1, None] + np.diff(mesh, axis=0)[:, None] * _BETWEEN[:, None]).reshape(_SIDE, -1)
    return mesh


@lru_cache(16)
def _projection(grid: Grid) -> tuple[Transformer, float]:
    """Return the transformer from Web Mercator to the grid, and the ground metres in a Mercator metre there."""
    to_grid = Transformer.from_crs("EPSG:3857", display_crs(grid), always_xy=True)
    west, south, east, north = grid.bounds
    northing = to_grid.transform((west + east) / 2, (south + north) / 2, direction="INVERSE")[1]
    return to_grid, 1 / math.cosh(2 * math.pi * northing / _WORLD_M)


def _sample(overlay: Overlay, row: NDArray[np.float64], column: NDArray[np.float64], span: float) -> Values:
    """Sample the raster at fractional rows and columns, where a pixel is `span` cells wide."""
    resampling, path, step = overlay.style.resampling, overlay.path, max(1, int(span))
    if resampling == "max" and span * _SLACK > 1:
        step = 2 ** math.ceil(math.log2(span * _SLACK))
        blocks = _coarse_mask(path, path.stat().st_mtime_ns, step)
        return np.where(blocks[row.astype(np.intp) // step, column.astype(np.intp) // step], 1, np.nan)
    block, grid = _BLOCK * step, overlay.grid
    top, left = (max(int(places.min()) - step, 0) // block * block for places in (row, column))
    height = min((int(row.max() + step) // block + 1) * block, grid.height) - top
    width = min((int(column.max() + step) // block + 1) * block, grid.width) - left
    values = _read(path, path.stat().st_mtime_ns, (left, top, width, height), step)
    row, column = (row - top) * (len(values) / height), (column - left) * (values.shape[1] / width)
    if resampling == "bilinear":
        return ndimage.map_coordinates(values, [row - 0.5, column - 0.5], order=1, mode="nearest")
    return values.take(row.astype(np.intp) * values.shape[1] + column.astype(np.intp))


@cached(LRUCache(150_000_000, lambda values: values.nbytes), lock=Lock())
def _read(path: Path, version: int, window: tuple[int, int, int, int], step: int) -> Values:
    """Read a window at every `step`-th cell, and cache it. `version` only keys the cache.

    Windows are whole blocks, so that neighbouring tiles share them: opening a file costs more than drawing.
    """
    *_, width, height = window
    with rasterio.Env(**_QUICK_READS), rasterio.open(path, driver="GTiff") as dataset:
        return read_float_window(dataset, Window(*window), (-(-height // step), -(-width // step)))


@lru_cache(32)
def _coarse_mask(path: Path, version: int, step: int) -> NDArray[np.bool_]:
    """Return which blocks of `step` cells a side hold a value. `step` is a power of two."""
    if step == 2:
        return read_downsampled_mask(path, step)
    return downsample_mask(_coarse_mask(path, version, step // 2), 2)
