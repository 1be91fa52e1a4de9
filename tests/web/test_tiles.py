import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from pyproj import Transformer

from slopewise.display.symbology import ColourRamp, Hatching
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import write_layer
from slopewise.web.maps.styles import HatchStyle, MaskStyle, OutlineStyle, RampStyle
from slopewise.web.maps.tiles import Overlay, display_crs, render_tile

WORLD_M = 40_075_016.68557849
UTM = Grid("EPSG:32643", 330_000, 3_840_000, 30, 700, 600)
GREY = RampStyle(ColourRamp(("#000000", "#fefefe"), 0, 254))


def overlay(tmp_path, values, style, grid=UTM):
    return Overlay(write_layer(tmp_path / "layer.tif", grid, [(slice(None), values)]).path, grid, style)


def pixel_of(grid, cell, z):
    """The column and row of a cell's centre among all the world's pixels."""
    x, y = Transformer.from_crs(display_crs(grid), 3857, always_xy=True).transform(*grid.centres([cell])[0])
    return int((0.5 + x / WORLD_M) * 256 * 2**z), int((0.5 - y / WORLD_M) * 256 * 2**z)


def tile(overlay, z, x, y):
    return np.asarray(Image.open(io.BytesIO(render_tile(overlay, z, x, y))).convert("RGBA"))


@pytest.mark.parametrize("z", [12, 14, 17])
@pytest.mark.parametrize(
    "grid",
    [UTM, replace(UTM, crs=None), replace(UTM, crs="EPSG:32760", west=812_000, north=8_140_000)],
    ids=["UTM", "no CRS", "across 180°"],
)
def test_each_pixel_shows_the_cell_under_its_centre(tmp_path, grid, z):
    values = np.random.default_rng(0).integers(255, size=grid.shape).astype(np.float32)
    x, y = (place // 256 for place in pixel_of(grid, 300 * 700 + 100, z))
    east, south = np.meshgrid(*((start + (np.arange(256) + 0.5) / 256) / 2**z - 0.5 for start in (x, y)))
    places = Transformer.from_crs(3857, display_crs(grid), always_xy=True).transform(
        east * WORLD_M, -south * WORLD_M
    )
    expected = np.append(values, np.nan)[grid.cells_at(np.reshape(places, (2, -1)).T)].reshape(256, 256)
    pixels = tile(overlay(tmp_path, values, GREY, grid), z, x, y)
    same = np.where(np.isnan(expected), pixels[..., 3] == 0, pixels[..., 0] == expected)
    assert same.mean() > 0.999


@pytest.mark.parametrize("z", range(4, 12))
def test_zoomed_out_a_tile_keeps_its_place(tmp_path, z):
    shown = overlay(tmp_path, np.indices(UTM.shape)[1] * 255 / 700, GREY)
    column, row = pixel_of(UTM, 300 * 700 + 450, z)
    cells_a_pixel = WORLD_M / 256 / 2**z / 30
    grey = tile(shown, z, column // 256, row // 256)[row % 256, column % 256, 0]
    assert grey / 255 * 700 == pytest.approx(450, abs=1.5 * cells_a_pixel + 3)


@pytest.mark.parametrize("z", range(7, 14))
def test_one_marked_cell_shows_at_every_zoom(tmp_path, z):
    values = np.full(UTM.shape, np.nan)
    cells = np.random.default_rng(z).integers(UTM.size, size=12)
    values.flat[cells] = 1
    shown = overlay(tmp_path, values, MaskStyle("Landslide", "#000000"))
    for column, row in (pixel_of(UTM, cell, z) for cell in cells):
        alpha = np.pad(tile(shown, z, column // 256, row // 256)[..., 3], 1, constant_values=255)
        assert alpha[row % 256 : row % 256 + 3, column % 256 : column % 256 + 3].any()


def test_outlines_fade_with_the_zoom_and_alike_in_crowded_and_empty_tiles(tmp_path):
    row, column = np.indices(UTM.shape)
    labels = 1 + np.where(column < 350, row // 3 * 700 + column // 3, row // 50)
    shown = overlay(tmp_path, labels, OutlineStyle("#000000", unit_width_m=200))

    def alpha(cell, z):
        return tile(shown, z, *(place // 256 for place in pixel_of(UTM, cell, z)))[..., 3].max()

    assert alpha(300 * 700 + 50, 13) == alpha(300 * 700 + 650, 13) > alpha(300 * 700 + 50, 10)


@pytest.mark.parametrize("pattern", "/\\.")
def test_hatching_joins_up_from_tile_to_tile(pattern):
    pixels = np.asarray(
        HatchStyle("Reach", Hatching("Black", "#000000", pattern, 40))
        .colourize(np.ones((260, 260), np.float32))
        .convert("RGBA")
    )
    assert (pixels[:4] == pixels[256:]).all() and (pixels[:, :4] == pixels[:, 256:]).all()
    assert 0.1 < np.mean(pixels[..., 3] > 200) < 0.3


@pytest.mark.parametrize("place", [(12, 0, 0), (1, 0, 0), (1, 0, 1), (24, 5, 2**24 - 1)])
def test_a_tile_off_the_raster_is_clear(tmp_path, place):
    assert not tile(overlay(tmp_path, np.ones(UTM.shape), GREY), *place)[..., 3].any()
