"""Drawing one Web Mercator tile of a raster."""

import io
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image
from rasterio.vrt import WarpedVRT
from rio_tiler.errors import TileOutsideBounds
from rio_tiler.io import Reader

from slopewise.geodata.grid import Grid
from slopewise.web.maps.styles import Style

_MARGIN = 2  # pixels read beyond the tile, so that outlines and marks join up across its edges


@dataclass(frozen=True)
class Overlay:
    """A raster on the map. `title` heads its legend; with None it has no legend."""

    path: Path
    grid: Grid
    style: Style
    title: str | None = ""
    opacity: float = 1.0


def display_crs(grid: Grid) -> str:
    """A grid with no CRS is set down at 0° N 0° E, where its shape and its scale are still true."""
    west, south, east, north = grid.bounds
    return grid.crs or f"+proj=tmerc +datum=WGS84 +x_0={(west + east) / 2} +y_0={(south + north) / 2}"


def draw_tile(overlay: Overlay, z: int, x: int, y: int) -> bytes:
    """A PNG, which is clear off the raster."""
    with ExitStack() as stack:
        dataset = stack.enter_context(rasterio.open(overlay.path))
        if overlay.grid.crs is None:
            crs = display_crs(overlay.grid)
            same = {"transform": dataset.transform, "width": dataset.width, "height": dataset.height}
            dataset = stack.enter_context(WarpedVRT(dataset, src_crs=crs, crs=crs, **same))
        try:
            tile = Reader("", dataset=dataset).tile(
                x, y, z, buffer=_MARGIN, reproject_method=overlay.style.resampling
            )
            pixels = overlay.style.colour(tile.array[0].astype(np.float32).filled(np.nan))
            image = Image.fromarray(pixels[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN])
        except TileOutsideBounds:
            image = Image.new("RGBA", (1, 1))
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
