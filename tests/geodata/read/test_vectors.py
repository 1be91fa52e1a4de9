import json
import zipfile
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from shapely import LineString, MultiPolygon, Point, Polygon, box

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.read.vectors import grid_from_vector, rasterize_area, rasterize_column, read_features
from slopewise.geodata.source import Source
from slopewise.questions import GeoreferenceError

HALVES = [box(0, 0, 50, 160), box(50, 0, 200, 160)]


@pytest.mark.parametrize(
    ("name", "crs"),
    [("a.shp", "EPSG:32643"), ("a.gpkg", "EPSG:3857"), ("a.geojson", "EPSG:4326"), ("a.kml", "EPSG:4326")],
)
def test_each_format_lands_on_the_grid(vector, grid, cache, name, crs):
    layer = rasterize_column(
        vector(HALVES, name, crs, Rock=["slate", "gneiss"]), "ROCK", grid, "categorical", cache
    )
    assert layer.classes == ("gneiss", "slate")
    assert_array_equal(layer.read(), np.tile([1] * 5 + [0] * 15, (16, 1)))


def test_the_folders_of_a_kmz_are_read_together(tmp_path):
    point = "<Placemark><Point><coordinates>73.4,34.6,900</coordinates></Point></Placemark>"
    folders = "".join(f"<Folder><name>{name}</name>{point}</Folder>" for name in ("old", "new"))
    with zipfile.ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.writestr(
            "doc.kml", f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{folders}</Document></kml>'
        )
    frame = read_features(Source(tmp_path / "a.kmz"), None).frame
    assert (list(frame.folder), frame.crs) == (["old", "new"], "EPSG:32643")


def test_a_geopackage_with_several_layers_needs_one_named(vector, grid):
    vector(HALVES, layer="Geology")
    source = vector([Point(5, 5)], layer="slides")
    with pytest.raises(InputError, match="several layers: Geology, slides"):
        read_features(source, grid)
    assert len(read_features(replace(source, layer="geology"), grid).frame) == 2


def test_shapes_are_flattened_repaired_and_counted(vector, grid):
    bow_tie = Polygon([(0, 0, 5), (20, 20, 5), (20, 0, 5), (0, 20, 5)])
    two_parts = MultiPolygon([box(0, 0, 10, 10), box(20, 0, 30, 10)])
    features = read_features(vector([bow_tie, None, Polygon(), two_parts], n=[1, 2, 3, 4]), grid)
    assert list(features.frame.n) == [1, 4]
    assert_allclose(features.frame.area, 200)
    assert not features.frame.has_z.any()
    assert features.notes[0] == "Repaired 1 invalid shape."
    assert "Dropped 2 features" in features.notes[1]


def test_features_outside_the_grid_are_kept_but_a_far_file_is_refused(vector, grid):
    assert len(read_features(vector([Point(30_000, 0)]), grid).frame) == 1
    with pytest.raises(GeoreferenceError, match=r"far\.gpkg lies at latitude"):
        read_features(vector([Point(0, 900_000)], "far.gpkg"), grid)


def test_a_small_polygon_shows_over_a_large_one_and_blanks_stay_missing(vector, grid, cache):
    source = vector([box(0, 0, 20, 20), box(0, 0, 100, 160), box(100, 0, 200, 160)], rain=[7.5, 2, -9999])
    layer = rasterize_column(source, None, grid, "continuous", cache)
    assert [(layer.read() == value).sum() for value in (7.5, 2)] == [4, 156]
    assert layer.coverage == 0.5


def test_numeric_classes_keep_their_codes(vector, grid, cache):
    layer = rasterize_column(vector(HALVES, unit=[3.0, 12.0]), "unit", grid, "categorical", cache)
    assert (layer.classes, layer.codes) == (("12", "3"), (12, 3))


def test_a_wrong_column_or_shape_gets_a_message(vector, grid, cache):
    with pytest.raises(InputError, match="Its columns are: rock"):
        rasterize_column(vector(HALVES, rock=["a", "b"]), "soil", grid, "categorical", cache)
    with pytest.raises(InputError, match="no polygons"):
        rasterize_area(vector([LineString([(0, 0), (9, 9)])], "line.gpkg"), grid, cache)


def test_an_area_is_the_same_from_polygons_and_from_a_mask(vector, raster, grid, cache):
    inside = rasterize_area(vector([box(0, 0, 50, 160) - box(10, 10, 20, 20)]), grid, cache).read()
    assert np.nansum(inside) == 79
    assert_array_equal(rasterize_area(raster(np.uint8(inside == 1) * 255), grid, cache).read(), inside)


def test_a_worldwide_file_draws_only_what_lies_here(tmp_path, cache):
    shapes = [box(60, -30, 90, 0.3), box(-115, -5, -95, 5)]
    gpd.GeoDataFrame({"rock": ["here", "antipodes"]}, geometry=shapes, crs=4326).to_file(tmp_path / "w.gpkg")
    grid = Grid("EPSG:32643", 450_000, 50_000, 1000, 100, 100)
    layer = rasterize_column(Source(tmp_path / "w.gpkg"), "rock", grid, "categorical", cache)
    assert (layer.classes, layer.coverage) == (("here",), pytest.approx(0.83))


def test_a_geojson_in_metres_is_not_taken_for_degrees(text, grid):
    source = text(json.dumps(shapely.geometry.mapping(Point(350_005, 3_829_995))), "a.geojson")
    with pytest.raises(GeoreferenceError, match="states no CRS"):
        read_features(source, grid)
    assert read_features(replace(source, assumed_crs=grid.crs), grid).frame.geometry.x[0] == 350_005


def test_a_grid_around_polygons_is_metric_and_draws_them_all(vector, cache):
    source = vector([box(0, 0, 30, 30), box(30, 0, 2000, 1000)], crs="EPSG:3857", name="u.shp", unit=[1, 2])
    grid = grid_from_vector(source)
    assert (grid.crs, grid.size < 4_100_000) == ("EPSG:32643", True)
    small = rasterize_column(source, "unit", grid, "continuous", cache).read() == 1
    assert small.sum() * grid.cell_m**2 == pytest.approx(900, rel=0.2)


@pytest.mark.parametrize("name", ["a.shp", "a.dbf", "a.shx", "a.gpkg", "a.geojson", "a.kml"])
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) * 3 // 4], lambda data: bytes(len(data))])
def test_a_truncated_or_zero_filled_vector_file_gets_a_message(vector, grid, name, damage):
    source = vector(HALVES, name.replace("dbf", "shp").replace("shx", "shp"), "EPSG:4326", rock=["a", "b"])
    path = source.path.with_name(name)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        read_features(source, grid)


@pytest.mark.parametrize("name", ["link.gpkg", "link.geojson", "link.kml"])
def test_a_vrt_is_not_followed_whatever_it_is_called(vector, text, grid, name):
    layer = f'<OGRVRTLayer name="shapes"><SrcDataSource>{vector(HALVES).path}</SrcDataSource></OGRVRTLayer>'
    with pytest.raises(InputError, match="cannot be read"):
        read_features(text(f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>", name), grid)
