import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import Geod, Transformer

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.read import rasters
from slopewise.geodata.read.rasters import align_raster, grid_from_raster
from slopewise.geodata.source import Source
from slopewise.questions import GeoreferenceError


@pytest.mark.parametrize("name", ["a.tif", "a.asc", "a.img", "a.sdat"])
def test_each_format_keeps_its_own_grid_and_values(raster, ramp, grid, cache, name):
    source = raster(ramp, name)
    assert grid_from_raster(source) == grid
    layer = align_raster(source, grid, "continuous", cache, elevation=True)
    assert_array_equal(layer.read(), ramp)
    assert (layer.notes, layer.coverage, layer.unit) == ((), 1, "m")


def test_an_srtm_tile_lands_in_its_utm_zone(tmp_path, cache):
    np.full((1201, 1201), 1500, ">i2").tofile(tmp_path / "S04W080.hgt")
    source = Source(tmp_path / "S04W080.hgt")
    assert (grid_from_raster(source).crs, grid_from_raster(source).cell_m) == (
        "EPSG:32717",
        pytest.approx(92.4, abs=0.1),
    )
    assert (
        np.nanmean(align_raster(source, grid_from_raster(source, 2000), "continuous", cache).read()) == 1500
    )


def test_an_ascii_grid_saved_as_txt_with_decimal_commas_is_read(text, cache):
    source = text(
        "NCOLS 2\r\nNROWS 1\r\nXLLCORNER 5000\r\nYLLCORNER 0\r\nCELLSIZE 2,5\r\n1,5 -9999\r\n", "a.txt"
    )
    assert grid_from_raster(source) == Grid(None, 5000, 2.5, 2.5, 2, 1)
    assert_array_equal(
        align_raster(source, grid_from_raster(source), "continuous", cache).read(), [[1.5, np.nan]]
    )


def test_a_word_in_an_ascii_grid_does_not_become_zero(text):
    with pytest.raises(InputError, match="line 6"):
        grid_from_raster(text("ncols 2\nnrows 1\nxllcorner 5000\nyllcorner 0\ncellsize 2\n1 NA\n", "a.asc"))


def test_the_chosen_band_gets_its_scale_and_offset(raster, grid, cache):
    bands = np.stack([np.full(grid.shape, value, np.int16) for value in (1, 50)])
    source = raster(bands, scales=(1, 0.1), offsets=(0, 2))
    assert_allclose(align_raster(replace(source, band=2), grid, "continuous", cache).read(), 7)
    with pytest.raises(InputError, match="has 2 bands"):
        grid_from_raster(replace(source, band=3))


@pytest.mark.parametrize(
    ("crs", "west", "north", "cell"),
    [
        ("EPSG:4326", 10, 60, 0.001),
        ("EPSG:3857", 1_100_000, 8_400_000, 100),
        ("EPSG:2227", 6_000_000, 2_100_000, 100),
        ("EPSG:4326", 179.98, -17, 0.001),
        ("EPSG:4326", 280, 5, 0.001),
        ("EPSG:4326", 10, 86, 0.001),
    ],
)
def test_any_crs_ends_in_ground_metres(raster, cache, north_up, crs, west, north, cell):
    """A surface that rises 1 m for each metre of geodesic northing must have a gradient of 1."""
    to_degrees = Transformer.from_crs(crs, 4326, always_xy=True)
    lon, lat = to_degrees.transform(np.full(60, west), north - cell * (np.arange(60) + 0.5))
    northing = Geod(ellps="WGS84").inv(lon, lat, np.full(60, lon[-1]), np.full(60, lat[-1]))[2]
    source = raster(np.tile(northing[:, None], 60), transform=north_up(west, north, cell), crs=crs)
    grid = grid_from_raster(source)
    gradient = np.hypot(*np.gradient(align_raster(source, grid, "continuous", cache).read(), grid.cell_m))
    assert np.nanmedian(gradient) == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize(
    ("crs", "west", "north", "cell"),
    [("EPSG:4326", 0, 90, 10), ("ESRI:54009", -18_040_860, 9_020_430, 1_002_270)],
)
def test_a_world_raster_serves_a_local_grid(raster, cache, north_up, crs, west, north, cell):
    source = raster(np.full((18, 36), 7.0), transform=north_up(west, north, cell), crs=crs)
    andes = Grid("EPSG:32618", 500_000, 500_000, 100, 5, 5)
    assert_allclose(align_raster(source, andes, "continuous", cache).read(), 7)


def test_a_wide_raster_gets_a_local_projection_and_a_continent_is_refused(raster, north_up):
    values = np.ones((4, 20), np.float32)
    assert (
        "stereographic" in grid_from_raster(raster(values, transform=north_up(0, 5, 1), crs="EPSG:4326")).crs
    )
    with pytest.raises(InputError, match="Clip it"):
        grid_from_raster(raster(values, transform=north_up(0, 40, 4), crs="EPSG:4326"))


@pytest.mark.parametrize("turn", [Affine.rotation(20), Affine.scale(1, -1), Affine.scale(1, 2)])
def test_rotated_south_up_and_oblong_cells_are_straightened(raster, grid, cache, turn):
    transform = grid.transform @ turn
    x, _ = transform @ np.meshgrid(np.arange(40) + 0.5, np.arange(40) + 0.5)
    source = raster(x - grid.west, transform=transform)
    own = grid_from_raster(source)
    error = align_raster(source, own, "continuous", cache).read().ravel() - own.centres(range(own.size))[:, 0]
    assert np.nanmedian(np.abs(error + grid.west)) < 0.01


@pytest.mark.parametrize(
    ("options", "unit", "expected"),
    [
        ({"units": ("ft",)}, None, 304.8),
        ({"crs": "EPSG:32643+6360"}, None, 304.8),
        ({"crs": "EPSG:2227"}, None, 304.8),
        ({"crs": "EPSG:2227", "units": ("metre",)}, None, 1000),
        ({"crs": "EPSG:2227"}, "m", 1000),
    ],
)
def test_heights_in_feet_become_metres(raster, cache, options, unit, expected):
    source = replace(raster(np.full((9, 9), 1000, np.float32), **options), height_unit=unit)
    layer = align_raster(source, grid_from_raster(source), "continuous", cache, elevation=True)
    assert np.nanmedian(layer.read()) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("sentinel", "tag"),
    [
        (np.nan, None),
        (-3.4028235e38, -3.40282e38),
        (-88.8888, -88.88879),
        (-9999, None),
        (32767, None),
        (-1e9, 0),
    ],
)
@pytest.mark.parametrize("shift_m", [0, 3])
def test_no_kind_of_nodata_becomes_terrain_and_voids_keep_their_outline(
    raster, grid, cache, sentinel, tag, shift_m
):
    heights = np.full(grid.shape, 500, np.float32)
    heights[4:7, 5:9] = sentinel
    source = raster(heights, transform=Affine.translation(shift_m, shift_m) @ grid.transform, nodata=tag)
    aligned = align_raster(source, grid, "continuous", cache, elevation=True).read()
    assert_allclose(aligned, np.where(heights == 500, 500, np.nan))


def test_a_border_of_zeros_is_missing_in_a_dem_alone(raster, ramp, grid, cache):
    ramp[0], ramp[1, :5], ramp[8, 8] = 0, 0, 0
    source = raster(ramp)
    heights = align_raster(source, grid, "continuous", cache, elevation=True)
    assert np.isnan(heights.read()).sum() == 25
    assert heights.read()[8, 8] == 0
    assert "25 cells" in heights.notes[0]
    assert align_raster(source, grid, "continuous", cache).coverage == 1


def test_a_smaller_layer_is_copied_despite_rounding_and_padded_with_missing(
    raster, ramp, grid, cache, north_up
):
    source = raster(ramp[:4, :5], transform=north_up(grid.west + 20.0004, grid.north - 10, 10.000001))
    layer = align_raster(source, grid, "continuous", cache)
    assert_array_equal(layer.read()[1:5, 2:7], ramp[:4, :5])
    assert layer.coverage == 20 / grid.size
    assert layer.notes == ("It covers only 6.2% of the grid.",)


def test_classes_are_ordered_by_area_then_position_and_never_mixed(raster, grid, cache, north_up):
    def align(codes):
        values = np.repeat(np.array(codes), [10, 20, 10])[None].repeat(40, axis=0).astype(np.int32)
        source = raster(values, f"{codes[0]}.tif", transform=north_up(grid.west - 1, grid.north, 5))
        return align_raster(source, grid, "categorical", cache)

    layer = align([90, 20_000_001, 7])
    assert (layer.codes, layer.classes) == ((20_000_001, 90, 7), ("20000001", "90", "7"))
    assert_array_equal(layer.read(), align([1, 2, 3]).read())


def test_class_names_come_from_the_attribute_table(raster, text, grid, cache):
    source = raster(np.full(grid.shape, 4, np.uint8))
    fields = "".join(
        f'<FieldDefn index="{i}"><Name>{name}</Name><Type>{2 * i}</Type><Usage>0</Usage></FieldDefn>'
        for i, name in enumerate(["Value", "cover"])
    )
    row = '<Row index="0"><F>4</F><F>Forest</F></Row>'
    table = f"<GDALRasterAttributeTable>{fields}{row}</GDALRasterAttributeTable>"
    text(f'<PAMDataset><PAMRasterBand band="1">{table}</PAMRasterBand></PAMDataset>', "LAYER.TIF.AUX.XML")
    assert align_raster(source, grid, "categorical", cache).classes == ("Forest",)


def test_bearings_are_not_averaged_across_north(raster, grid, cache):
    bearings = np.resize(np.float32([359, 1, -1]), grid.shape)
    source = raster(bearings, transform=Affine.translation(4, 0) @ grid.transform)
    assert_array_equal(np.unique(align_raster(source, grid, "circular", cache).read()), [1, 359, np.nan])


@pytest.mark.parametrize("cell_m", [60, 300])
def test_strips_join_without_seams(raster, cache, north_up, monkeypatch, cell_m):
    noise = np.random.default_rng(0).random((90, 90), np.float32)
    source = raster(noise, transform=north_up(73, 34, 0.001), crs="EPSG:4326")
    grid = grid_from_raster(source, cell_m)
    whole = align_raster(source, grid, "continuous", cache).read()
    shutil.rmtree(cache.folder)
    monkeypatch.setattr(rasters, "STRIP_CELLS", 200)
    assert_allclose(align_raster(source, grid, "continuous", cache).read(), whole, atol=1e-5)


@pytest.mark.skipif(not shutil.which("gdalwarp"), reason="needs GDAL's commands")
def test_a_reprojected_dem_matches_gdalwarp(raster, cache, north_up, tmp_path):
    x, y = np.meshgrid(np.arange(80), np.arange(80))
    source = raster(
        900 + 99 * np.sin(x / 7) * np.cos(y / 5), transform=north_up(73, 9, 0.001), crs="EPSG:4326"
    )
    grid = grid_from_raster(source, 50)
    options = ["-t_srs", grid.crs, "-te", *grid.bounds, "-tr", 50, 50, "-r", "cubic", "-dstnodata", "nan"]
    subprocess.run(["gdalwarp", "-q", *map(str, options), source.path, tmp_path / "peer.tif"], check=True)
    with rasterio.open(tmp_path / "peer.tif") as peer:
        ours = align_raster(source, grid, "continuous", cache, elevation=True).read()
        assert_allclose(ours[8:-8, 8:-8], peer.read(1)[8:-8, 8:-8], atol=0.01)


def test_with_no_crs_metres_work_and_degrees_are_refused(raster, ramp, cache, north_up):
    source = raster(ramp, crs=None)
    grid = grid_from_raster(source, cell_m=20)
    assert (grid.crs, grid.shape) == (None, (8, 10))
    assert align_raster(source, grid, "continuous", cache).read()[3, 3] == pytest.approx(
        ramp[6:8, 6:8].mean()
    )
    with pytest.raises(GeoreferenceError, match="look like degrees") as caught:
        grid_from_raster(raster(ramp, "degrees.tif", transform=north_up(73, 34, 0.001), crs=None))
    assert caught.value.correction == {"crs": "EPSG:4326"}


def test_a_raster_beside_the_grid_is_refused_and_leaves_nothing_cached(raster, ramp, grid, cache, north_up):
    with pytest.raises(GeoreferenceError, match=r"layer\.tif"):
        align_raster(
            raster(ramp, transform=north_up(grid.west + 900, grid.north, 10)), grid, "continuous", cache
        )
    assert not list(cache.folder.iterdir())


@pytest.mark.parametrize("name", ["a.tif", "a.asc", "a.img", "a.sdat"])
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 3], lambda data: bytes(len(data))])
def test_a_truncated_or_zero_filled_raster_gets_a_message(raster, ramp, grid, cache, name, damage):
    source = raster(ramp, name)
    source.path.write_bytes(damage(source.path.read_bytes()))
    with pytest.raises(InputError, match=name):
        align_raster(source, grid, "continuous", cache, elevation=True)


def test_a_vrt_is_not_followed_whatever_it_is_called(raster, ramp, tmp_path):
    rasterio.shutil.copy(raster(ramp).path, tmp_path / "link.tif", driver="VRT")
    with pytest.raises(InputError, match="cannot be read as a raster"):
        grid_from_raster(Source(tmp_path / "link.tif"))


def test_limits_on_cells_and_classes_are_enforced(raster, ramp, cache):
    with pytest.raises(InputError, match="the limit is 1,000,000,000"):
        grid_from_raster(raster(ramp), cell_m=0.001)
    many = raster(np.arange(1600, dtype=np.int16).reshape(40, 40), "many.tif")
    with pytest.raises(InputError, match="too many for classes"):
        align_raster(many, grid_from_raster(many), "categorical", cache)
