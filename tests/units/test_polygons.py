import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio import features
from shapely import box

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.storage.cache import Cache
from slopewise.units.polygons import polygon_units, polygonize_units
from slopewise.units.settings import SlopeUnitSettings
from slopewise.units.slope_units import cut_slope_units
from slopewise.units.unit_map import UnitMap
from tests.units.simulated import CELL_M2, hills_dem, make_layer

GRID = Grid("EPSG:32643", west=0, north=20, cell_m=10, width=4, height=2)


def test_polygons_are_numbered_as_given_and_keep_their_own_outlines(cache):
    given = [box(20, 0, 31, 20), shapely.MultiPolygon([box(0, 0, 10, 9), box(10, 11, 20, 20)])]
    units = UnitMap.open(polygon_units(given, GRID, cache).labels.path)
    np.testing.assert_array_equal(units.labels.read(), [[np.nan, 2, 1, np.nan], [2, np.nan, 1, np.nan]])
    assert units.area_m2.tolist() == [220, 180]
    assert (units.threshold_m2, units.notes) == (None, ())
    assert shapely.contains_xy(given, *units.centres.T).all()
    assert polygonize_units(units).geometry.tolist() == given
    assert polygon_units(given, GRID, cache) == units != polygon_units(given[::-1], GRID, cache)


def test_a_polygon_inside_a_later_one_is_not_covered_by_it(cache):
    units = polygon_units([box(10, 0, 20, 20), box(0, 0, 40, 20)], GRID, cache)
    assert units.labels.read().tolist() == [[2, 1, 2, 2]] * 2


def test_tiny_hidden_and_distant_polygons_are_kept_and_counted(cache):
    given = [box(0, 0, 40, 20), box(1, 1, 2, 2), box(7, 7, 8, 8), box(90, 0, 99, 9)]
    units = polygon_units(given, GRID, cache)
    assert units.labels.read().tolist() == [[1, 1, 1, 1], [2, 1, 1, 1]]
    assert units.count == len(polygonize_units(units)) == 4
    assert units.without_cells.tolist() == [3, 4]
    for note, words in zip(
        units.notes, ["off the grid", "given one cell", "no cell of their own"], strict=True
    ):
        assert note.startswith("1 of 4 polygons")
        assert words in note


def test_a_bow_tie_is_repaired_and_a_stray_line_dropped(cache):
    bow_tie = shapely.Polygon([(0, 0, 5), (20, 20, 5), (20, 0, 5), (0, 20, 5)])
    clipped = shapely.GeometryCollection([box(30, 0, 40, 10), shapely.LineString([(35, 10), (35, 20)])])
    units = polygon_units([bow_tie, clipped], GRID, cache)
    assert polygonize_units(units).geom_type.tolist() == ["MultiPolygon", "Polygon"]
    assert units.area_m2.tolist() == [200, 100]
    assert units.notes == ("1 of 2 polygons were invalid and have been repaired.",)


@pytest.mark.parametrize("shape", [None, shapely.Polygon(), shapely.Point(5, 5)])
def test_a_shape_with_no_area_is_refused_by_its_number(cache, shape):
    with pytest.raises(InputError, match="no area; the first is number 2"):
        polygon_units([box(0, 0, 10, 10), shape], GRID, cache)


def test_polygons_that_all_miss_the_grid_are_refused(cache):
    with pytest.raises(InputError, match="None of the unit polygons"):
        polygon_units([box(100, 0, 110, 10)], GRID, cache)


@given(st.integers(0, 2**32 - 1), st.sampled_from(["half_basins", "overlay"]), st.sampled_from([None, 0]))
def test_outlines_are_valid_and_rasterize_back_to_the_same_cells(tmp_path_factory, seed, method, sliver_m2):
    folder = tmp_path_factory.mktemp("outlines")
    heights = hills_dem(seed, (50, 50))
    heights[np.random.default_rng(seed).random(heights.shape) < 0.03] = np.nan
    dem = make_layer(heights, folder)
    units = cut_slope_units(dem, SlopeUnitSettings(method, 20 * CELL_M2, sliver_m2=sliver_m2), Cache(folder))
    outlines = polygonize_units(units)
    assert outlines.is_valid.all()
    assert outlines.crs == dem.grid.crs
    np.testing.assert_allclose(outlines.area, outlines.area_m2)
    shapes = zip(outlines.geometry, outlines.unit, strict=True)
    rasterized = features.rasterize(shapes, heights.shape, transform=dem.grid.transform)
    assert np.array_equal(rasterized, np.nan_to_num(units.labels.read()))


def test_the_slope_units_of_nagaland_all_get_their_cells(real_data, cache):
    given = geopandas.read_file(real_data / "nagaland" / "input_variables.shp", columns=[]).to_crs(32646)
    west, south, east, north = given.total_bounds
    grid = Grid("EPSG:32646", west, north, 30, int((east - west) / 30) + 1, int((north - south) / 30) + 1)
    units = polygon_units(given.geometry, grid, cache)
    cells = np.bincount(np.nan_to_num(units.labels.read()).astype(int).ravel())[1:]
    assert len(cells) == 832
    assert cells.min() > 0
    assert np.median(np.abs(cells * 900 / given.area - 1)) < 0.01
