import shutil
import subprocess
import sys

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from slopewise.errors import InputError
from slopewise.terrain import derive
from slopewise.terrain.derive import derive_terrain, hillshade
from slopewise.terrain.registry import TERRAIN_FACTORS
from slopewise.terrain.settings import TerrainSettings

INSIDE = np.s_[1:-1, 1:-1]
NORTH, EAST = np.mgrid[200:-201:-10, -200:201:10].astype(float)  # metres from the middle of 41 x 41 cells
RADIUS = np.hypot(EAST, NORTH)


def hills(seed=0, shape=(60, 70), voids=0.0):
    random = np.random.default_rng(seed)
    heights = 800 + 900 * ndimage.gaussian_filter(random.normal(size=shape), 3)
    return np.where(random.random(shape) < voids, np.nan, heights)


def gdaldem(mode, dem, folder):
    if not shutil.which("gdaldem"):
        pytest.skip("gdaldem is not installed")
    subprocess.run(["gdaldem", mode, "-q", dem.path, folder / "peer.tif"], check=True)
    with rasterio.open(folder / "peer.tif") as dataset:
        return dataset.read(1, masked=True).astype(float).filled(np.nan)


@pytest.fixture(params=["simulated", "balakot"])
def dem(request, layer_of):
    if request.param == "simulated":
        return layer_of(hills())
    with rasterio.open(request.getfixturevalue("real_data") / "balakot" / "AW3D30.tif") as dataset:
        return layer_of(dataset.read(1, masked=True).filled(np.nan), dataset.res[0])


@pytest.mark.parametrize(("name", "mode"), [("slope", "slope"), ("tri", "TRI")])
def test_slope_and_ruggedness_equal_gdaldem(name, mode, dem, cache, tmp_path):
    peer = gdaldem(mode, dem, tmp_path)
    known = ~np.isnan(peer)
    assert known.mean() > 0.3
    assert_allclose(derive_terrain(dem, [name], cache)[name].read()[known], peer[known], atol=0.01)


def test_aspect_equals_gdaldem(dem, cache, tmp_path):
    layers = derive_terrain(dem, ["aspect", "slope"], cache)
    turn = (layers["aspect"].read() - gdaldem("aspect", dem, tmp_path) + 180) % 360 - 180
    # gdaldem adds heights in float32, which blurs its own bearings on nearly level ground.
    assert np.nanmax(np.abs(turn[layers["slope"].read() > 3])) < 0.01
    assert layers["aspect"].scale == "circular"


def test_hillshade_equals_gdaldem_within_its_rounding(layer_of, cache, tmp_path):
    dem = layer_of(hills())
    assert_allclose(
        hillshade(dem, cache).read()[INSIDE], gdaldem("hillshade", dem, tmp_path)[INSIDE], atol=1.6
    )


@given(st.floats(1, 70), st.floats(0, 360), st.integers(0, 99))
def test_a_plane_has_its_own_slope_and_aspect_at_edges_and_beside_voids(factors_of, degrees, bearing, seed):
    downhill = EAST * np.sin(np.radians(bearing)) + NORTH * np.cos(np.radians(bearing))
    heights = -np.tan(np.radians(degrees)) * downhill
    heights[np.random.default_rng(seed).random(heights.shape) < 0.3] = np.nan
    known = ~np.isnan(heights)
    # A cell with fewer than three neighbours may have them all in one line, which fixes no plane.
    known &= ndimage.convolve(known.astype(int), np.ones((3, 3)), mode="constant") > 3
    slope, aspect, plan, profile = factors_of(
        heights, "slope", "aspect", "plan_curvature", "profile_curvature"
    )
    assert_allclose(slope[known], degrees, atol=0.01)
    assert_allclose((aspect[known] - bearing + 180) % 360, 180, atol=0.01)
    assert ((aspect[known] >= 0) & (aspect[known] < 360)).all()
    assert_allclose([plan[known], profile[known]], 0, atol=1e-3)


def test_a_plane_has_no_ridge_along_its_edges_or_around_a_void(factors_of):
    heights = 0.5 * EAST + 0.2 * NORTH
    heights[15:25, 12:30] = np.nan
    known = ~np.isnan(heights)
    tpi, relief, position = factors_of(heights, "tpi", "relief", "relative_position", window_m=70)
    assert_allclose(tpi[known], 0, atol=1e-3)
    assert_allclose(relief[known], 2 * (30 * 0.5 + 10 * 0.2), atol=1e-3)
    assert_allclose(position[known], 0.5, atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (40, 50)])
@pytest.mark.parametrize("voids", [0, 0.6])
def test_every_cell_with_an_elevation_has_every_factor_and_no_other_does(factors_of, shape, voids):
    heights = hills(shape=shape, voids=voids)
    heights[0, 0] = 800
    layers = dict(zip(TERRAIN_FACTORS, factors_of(heights, *TERRAIN_FACTORS), strict=True))
    assert_array_equal(np.isfinite(layers.pop("aspect")), layers["slope"] > 0)
    for name, values in layers.items():
        assert_array_equal(np.isfinite(values), np.isfinite(heights), name)


def test_flat_ground_has_no_aspect_and_finite_everything_else(factors_of):
    layers = dict(zip(TERRAIN_FACTORS, factors_of(np.full((9, 9), 1234.56), *TERRAIN_FACTORS), strict=True))
    assert np.isnan(layers.pop("aspect")).all()
    assert np.isfinite(list(layers.values())).all()
    assert_allclose(layers["tpi"], 0, atol=1e-3)
    assert (layers["relative_position"] == 0.5).all()


def test_a_dome_is_convex_both_ways_even_at_its_top(factors_of):
    plan, profile = factors_of(-0.001 * RADIUS**2, "plan_curvature", "profile_curvature")
    assert_allclose([plan[INSIDE], profile[INSIDE]], 0.2, atol=1e-4)


def test_a_cone_curves_across_its_slope_only(factors_of):
    plan, profile = factors_of(-0.5 * RADIUS, "plan_curvature", "profile_curvature")
    flank = (RADIUS > 80) & (RADIUS < 190)
    assert_allclose(plan[flank], 100 * 0.5 / RADIUS[flank], rtol=0.01)
    assert_allclose(profile[flank], 0, atol=0.01)


def test_a_gully_at_any_bearing_is_concave_in_plan_only(factors_of):
    along, across = 0.6 * EAST + 0.8 * NORTH, 0.8 * EAST - 0.6 * NORTH
    plan, profile = factors_of(0.3 * along + 0.002 * across**2, "plan_curvature", "profile_curvature")
    assert_allclose([plan[20, 20], profile[20, 20]], [-0.4, 0], atol=1e-4)


def test_wetness_stream_power_and_transport_follow_their_formulas_down_a_plane(factors_of):
    twi, spi, sti = factors_of(500 + 0.25 * NORTH, "twi", "spi", "sti")
    catchment_m = np.broadcast_to(10.0 * np.arange(1, 42)[:, None], (41, 41))
    assert_allclose(twi, np.log(catchment_m / 0.25), rtol=1e-5)
    assert_allclose(spi, catchment_m * 0.25, rtol=1e-5)
    assert_allclose(sti, (catchment_m / 22.13) ** 0.6 * (np.sin(np.arctan(0.25)) / 0.0896) ** 1.3, rtol=1e-5)


def test_wetness_around_a_cone_matches_its_true_catchment(factors_of):
    (twi,) = factors_of(500 - 0.5 * RADIUS, "twi")
    ring = (RADIUS > 150) & (RADIUS < 190)
    assert np.exp(twi[ring]).mean() == pytest.approx((RADIUS[ring] / 2 / 0.5).mean(), rel=0.2)


@pytest.mark.parametrize("side", [3, 5, 7, 11, 21])
def test_window_factors_equal_scipy_filters(factors_of, side):
    heights, inside = hills(), np.s_[side:-side, side:-side]
    disc = np.hypot(*(np.indices((side, side)) - side // 2)) <= side / 2
    mean = ndimage.convolve(heights, disc / disc.sum())[inside]
    low = ndimage.minimum_filter(heights, footprint=disc)[inside]
    high = ndimage.maximum_filter(heights, footprint=disc)[inside]
    ours = factors_of(heights, "tpi", "relief", "relative_position", "terrain_entropy", window_m=side * 10)
    integral = (mean - low) / (high - low)
    expected = [heights[inside] - mean, high - low, integral, integral - np.log(integral) - 1]
    assert_allclose([values[inside] for values in ours], expected, atol=1e-3)


def test_a_v_shaped_valley_has_one_channel_along_its_floor(factors_of):
    heights = 500 + 0.5 * np.abs(EAST) + 0.01 * NORTH
    channel, distance, height = factors_of(
        heights, "drainage", "drainage_distance", "height_above_drainage", drainage_threshold_m2=4000
    )
    assert_array_equal(channel, EAST == 0)
    assert_allclose(distance, np.abs(EAST))
    assert_allclose(height, 0.5 * np.abs(EAST), atol=1e-3)


def test_a_slope_that_drains_off_the_edge_is_not_taken_for_a_valley_floor(factors_of):
    heights = 500 + np.minimum(0.5 * np.abs(EAST) + 0.01 * NORTH, 100 - 0.1 * EAST)
    (height,) = factors_of(heights, "height_above_drainage", drainage_threshold_m2=3000)
    assert_allclose(height[:, -1], 80 - 0.01 * NORTH[:, -1], atol=1e-3)


def test_a_dem_smaller_than_the_threshold_still_has_channels_and_says_where_they_start(layer_of, cache):
    layer = derive_terrain(layer_of(500 + 0.25 * NORTH), ["drainage"], cache)["drainage"]
    assert layer.notes == ("Channels start where 1,025 m² drain through a cell.",)
    assert layer.read().sum() == 31 * 41


def test_results_do_not_depend_on_how_the_grid_is_cut_into_strips(factors_of, monkeypatch):
    heights = hills(shape=(150, 70), voids=0.02)
    heights[40:90, :] = heights[100:120, 20:45] = np.nan
    whole = factors_of(heights, *TERRAIN_FACTORS, window_m=50, drainage_threshold_m2=5000)
    monkeypatch.setattr(derive, "STRIP_CELLS", 7 * 70)
    monkeypatch.setattr(derive, "_CHUNK_CELLS", 3 * 70)
    assert_allclose(
        factors_of(heights, *TERRAIN_FACTORS, window_m=50, drainage_threshold_m2=5000), whole, atol=1e-4
    )


def test_a_layer_is_made_again_only_when_its_dem_or_its_own_setting_changes(layer_of, cache):
    dem, names = layer_of(hills()), ["slope", "tpi"]
    first = derive_terrain(dem, names, cache)
    written = first["slope"].path.stat().st_mtime_ns
    wider = derive_terrain(dem, names, cache, TerrainSettings(window_m=500))
    assert wider["slope"].path.stat().st_mtime_ns == written
    assert wider["tpi"].path != first["tpi"].path
    assert derive_terrain(layer_of(hills(seed=1)), names, cache)["slope"].path != first["slope"].path


def test_an_unknown_factor_is_refused_with_the_known_ones(layer_of, cache):
    with pytest.raises(InputError, match=r"'slop'.*slope, aspect"):
        derive_terrain(layer_of(hills()), ["slop"], cache)


def test_the_registries_load_nothing_slow():
    code = "import sys, slopewise.terrain.settings, slopewise.examples; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "scipy", "rasterio", "pooch", "torch"} & set(loaded)
