import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.source import Source
from slopewise.mapping.exposure.districts import district_layer, read_districts
from slopewise.mapping.exposure.gridding import rasterize_buildings, rasterize_roads, resample_population

CRS, WEST, NORTH = "EPSG:32643", 340_000, 3_830_000
GRID = Grid(CRS, WEST, NORTH, cell_m=30, width=8, height=6)


def features(folder, shapes, **columns):
    """Shapes are given in metres east and south of the grid's corner."""
    placed = shapely.transform(np.array(shapes), lambda xy: xy * (1, -1) + (WEST, NORTH))
    gpd.GeoDataFrame(columns, geometry=placed, crs=CRS).to_file(folder / "features.gpkg")
    return Source(folder / "features.gpkg")


def raster(folder, values, transform, crs=CRS):
    values = np.float32(values)
    profile = {"height": len(values), "width": values.shape[1], "crs": crs, "transform": transform}
    with rasterio.open(folder / "people.tif", "w", "GTiff", count=1, dtype="float32", **profile) as file:
        file.write(values, 1)
    return Source(folder / "people.tif")


def per_cell(placed, grid=GRID):
    return np.bincount(placed.cells, placed.amounts, grid.size).reshape(grid.shape)


def test_a_footprint_is_one_building_and_each_point_is_one(tmp_path):
    shapes = [shapely.box(1, 1, 40, 20), shapely.MultiPoint([(70, 40), (75, 45)]), shapely.Point(-5, 5)]
    placed = rasterize_buildings(features(tmp_path, shapes), GRID)
    assert (placed.cells.tolist(), placed.outside) == ([0, 10, 10], 1)


@given(st.lists(st.tuples(st.floats(-50, 290), st.floats(-50, 230)), min_size=1, max_size=5))
def test_each_cell_gets_the_length_of_road_that_geos_finds_in_it(tmp_path_factory, corners):
    corners = [(17.3, 11.9), *(np.array(corners) + 0.123)]
    steps = shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1))
    placed = rasterize_roads(features(tmp_path_factory.mktemp("road"), [shapely.LineString(corners)]), GRID)
    row, column = np.indices(GRID.shape) * 30
    cells = shapely.box(column, row, column + 30, row + 30)
    expected_km = sum(shapely.length(shapely.intersection(step, cells)) for step in steps) / 1000
    np.testing.assert_allclose(per_cell(placed), expected_km, atol=1e-8)
    assert placed.amounts.sum() + placed.outside == pytest.approx(shapely.length(steps).sum() / 1000)


def test_a_road_along_a_cell_edge_counts_once(tmp_path):
    placed = rasterize_roads(features(tmp_path, [shapely.LineString([(30, 0), (30, 180)])]), GRID)
    assert (placed.amounts.sum(), placed.outside) == (pytest.approx(0.18), 0)


def test_a_coarse_cell_of_people_is_shared_by_overlap(tmp_path):
    source = raster(tmp_path, [[100]], Affine(50, 0, WEST - 10, 0, -50, NORTH))
    placed = resample_population(source, GRID, per_km2=False)
    np.testing.assert_allclose(per_cell(placed)[:2, :2], [[36, 12], [24, 8]], atol=1e-3)
    assert placed.outside == pytest.approx(20, abs=1e-3)


@pytest.mark.parametrize("cell_deg", [1 / 120, 1 / 1200, 1 / 12000])
def test_people_in_degrees_are_all_kept(tmp_path, cell_deg):
    grid = Grid(CRS, WEST, NORTH, cell_m=30, width=120, height=120)
    corner = Transformer.from_crs(CRS, 4326, always_xy=True).transform(WEST + 500, NORTH - 500)
    values = np.random.default_rng(0).random((round(1 / 60 / cell_deg),) * 2, np.float32)
    values[0, 1] = np.nan
    source = raster(tmp_path, values, Affine(cell_deg, 0, corner[0], 0, -cell_deg, corner[1]), "EPSG:4326")
    placed = resample_population(source, grid, per_km2=False)
    assert (placed.amounts.sum(), placed.outside) == (pytest.approx(np.nansum(values), rel=1e-6), 0)


def test_a_density_is_multiplied_by_the_ground(tmp_path):
    source = raster(tmp_path, np.full((3, 3), 1000), Affine(200, 0, WEST - 70, 0, -200, NORTH + 70))
    np.testing.assert_allclose(per_cell(resample_population(source, GRID, per_km2=True)), 0.9, rtol=1e-4)


def test_files_of_the_wrong_kind_are_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"features\.gpkg holds lines"):
        rasterize_buildings(features(tmp_path, [shapely.LineString([(0, 0), (9, 9)])]), GRID)
    with pytest.raises(InputError, match="holds no lines"):
        rasterize_roads(features(tmp_path, [shapely.Point(5, 5)]), GRID)
    with pytest.raises(InputError, match="holds no polygons"):
        read_districts(features(tmp_path, [shapely.Point(5, 5)]), None, GRID)
    with pytest.raises(InputError, match="holds -200, which cannot be a number of people"):
        resample_population(raster(tmp_path, [[-200, 3]], GRID.transform), GRID, per_km2=False)


def test_a_place_in_two_districts_counts_in_the_smaller(tmp_path, cache):
    shapes = [shapely.box(30, 30, 60, 60), shapely.box(0, 0, 120, 180), shapely.box(120, 0, 150, 30)]
    source = features(tmp_path, shapes, level=["ward"] * 3, title=["<b>x</b>", "=1+1", None])
    districts, layer = read_districts(source, None, GRID), district_layer(source, None, GRID, cache)
    assert districts.names == layer.classes == ("<b>x</b>", "=1+1", "Polygon 3")
    cells = np.array([9, 0, 4, 7])
    assert districts.at(GRID.centres(cells)).tolist() == [0, 1, 2, -1]
    np.testing.assert_array_equal(layer.at(cells), [0, 1, 2, np.nan])
