import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from slopewise.geodata.grid import Grid
from slopewise.storage.cache import Cache
from slopewise.terrain.context.factors import CONTEXT_FACTORS, derive_context
from slopewise.terrain.context.focal import HALO, blur
from slopewise.terrain.context.resampling import downsample_layer, upsample_layer
from slopewise.terrain.registry import TERRAIN_FACTORS

ROW, COLUMN = np.indices((90, 100))


@pytest.fixture(scope="module")
def context_of(layer_of, tmp_path_factory):
    def derive(heights, *names, cell_m=10.0):
        cache = Cache(tmp_path_factory.mktemp("context"))
        layers = derive_context(layer_of(heights, cell_m), names or list(CONTEXT_FACTORS), cache)
        return {name: layer.read() for name, layer in layers.items()}

    return derive


def hills(shape, seed=0):
    return 1000 + 600 * ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 4)


def test_every_factor_belongs_with_a_terrain_factor_and_has_a_name_of_its_own():
    assert {factor.family for factor in CONTEXT_FACTORS.values()} <= TERRAIN_FACTORS.keys()
    assert not CONTEXT_FACTORS.keys() & TERRAIN_FACTORS.keys()


def test_a_blur_is_the_b_spline_with_holes():
    values = expected = hills((50, 60))
    for gap in (1, 2, 4):
        kernel = np.zeros(4 * gap + 1)
        kernel[::gap] = np.array([1, 4, 6, 4, 1]) / 16
        expected = ndimage.convolve(expected, np.outer(kernel, kernel))
    np.testing.assert_allclose(blur(values, 3), expected[14:-14, 14:-14])


def test_a_plane_looks_the_same_up_to_its_edges_and_voids(context_of):
    heights = 500 - 5.0 * COLUMN
    heights[:3] = np.nan
    slope = np.degrees(np.arctan(0.5))
    expected = dict.fromkeys(
        ["slope_nearby", "near_horizon", "far_horizon", "slope_above", "slope_of_catchment"], slope
    )
    expected |= {"slope_variation": 0, "profile_nearby": 0, "profile_of_hillside": 0}
    expected |= {"height_above_low": 55, "depth_below_high": 55, "roughness_around": np.log(0.01)}
    for name, values in context_of(heights, *expected).items():
        np.testing.assert_allclose(values[3:], expected[name], atol=0.02, err_msg=name)


def test_a_dome_is_convex_by_its_second_derivative(context_of):
    heights = 3000 - 0.001 * 100 * ((ROW - 44.5) ** 2 + (COLUMN - 49.5) ** 2)
    for values in context_of(heights, "profile_nearby", "profile_of_hillside").values():
        np.testing.assert_allclose(values[35:55, 35:65], 0.2, atol=1e-3)


def test_the_foot_of_a_cliff_sees_it_only_from_within_reach(context_of):
    factors = context_of(
        np.where(COLUMN < 50, 100.0, 20.0), "near_horizon", "far_horizon", "depth_below_high"
    )
    assert factors["near_horizon"][45, [52, 53]] == pytest.approx([np.degrees(np.arctan(80 / 30)), 0])
    assert factors["far_horizon"][45, [57, 58]] == pytest.approx([45, 0])
    assert factors["depth_below_high"][45, [60, 61]] == pytest.approx([80, 0])


def test_steep_ground_counts_for_the_cells_below_it_and_not_for_those_above(context_of, factors_of):
    heights = 2000 - np.cumsum(np.where((COLUMN >= 40) & (COLUMN < 50), 10.0, 1.0), axis=1)
    factors, slope = (
        context_of(heights, "slope_above", "slope_of_catchment"),
        factors_of(heights, "slope")[0][45],
    )
    assert factors["slope_of_catchment"][45] == pytest.approx(slope.cumsum() / np.arange(1, 101), rel=1e-4)
    assert factors["slope_above"][45, 53] == pytest.approx(
        np.average(slope[53::-1], weights=0.7 ** np.arange(54))
    )


def test_catchments_and_the_fall_to_the_stream_follow_from_a_valleys_shape(context_of):
    heights = 500 + 6.0 * np.abs(COLUMN - 50) - 0.01 * ROW
    factors = context_of(heights, "fall_to_stream", "catchment_nearby")
    assert factors["fall_to_stream"][45, [50, 59]] == pytest.approx(
        [0, np.degrees(np.arctan(54 / 100))], abs=0.01
    )
    areas_m2 = 100 * np.arange(19, 24)
    assert factors["catchment_nearby"][45, 20] == pytest.approx(
        np.average(np.log(areas_m2), weights=[1, 4, 6, 4, 1])
    )


@settings(max_examples=12)
@given(
    seed=st.integers(0, 99),
    shape=st.tuples(st.integers(1, 40), st.integers(1, 40)),
    cell_m=st.sampled_from([2.0, 30.0]),
    voids=st.sampled_from([0, 0.1, 0.9]),
    relief=st.sampled_from([0, 1]),
)
def test_there_is_a_value_exactly_where_the_dem_has_one(context_of, seed, shape, cell_m, voids, relief):
    heights = relief * hills(shape, seed)
    heights.flat[1:] = np.where(
        np.random.default_rng(seed).random(heights.size - 1) < voids, np.nan, heights.flat[1:]
    )
    for name, values in context_of(heights, cell_m=cell_m).items():
        np.testing.assert_array_equal(np.isfinite(values), np.isfinite(heights), name)


@pytest.mark.parametrize("cell_m", [5.0, 30.0])
def test_strips_leave_no_seams(context_of, monkeypatch, cell_m):
    heights = hills((3 * HALO, 60))
    heights[150:190, 20:35] = np.nan
    whole, strips = context_of(heights, cell_m=cell_m), Grid.strips
    monkeypatch.setattr(Grid, "strips", lambda grid, cells=0: strips(grid, 83 * grid.width))
    for name, values in context_of(heights, cell_m=cell_m).items():
        np.testing.assert_allclose(values, whole[name], atol=1e-4, err_msg=name)


def test_a_fine_dem_is_measured_at_ten_metres_so_its_small_scars_do_not_show(context_of):
    heights = hills((30, 30))
    fine = np.kron(heights, np.ones((5, 5)))
    fine[51, 51:53] += 3, -3
    coarse = context_of(heights)
    for name, values in context_of(fine, cell_m=2.0).items():
        np.testing.assert_allclose(values[2::5, 2::5], coarse[name], atol=0.01, err_msg=name)


def test_a_plane_comes_back_from_coarser_cells(layer_of, tmp_path):
    plane = layer_of(3.0 * ROW - 2.0 * COLUMN)
    again = upsample_layer(downsample_layer(plane, 4, tmp_path / "coarse.tif"), plane, tmp_path / "fine.tif")
    np.testing.assert_allclose(again.read()[2:-6, 2:-2], plane.read()[2:-6, 2:-2], atol=1e-4)
