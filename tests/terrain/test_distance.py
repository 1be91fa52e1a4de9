import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.terrain.distance import distance_to_features

GRID = Grid("EPSG:32643", 300_000, 3_800_000, 30, width=531, height=523)  # more than one tile each way
CORNER = np.array([GRID.west, GRID.north])


def assert_equals_shapely(geometries, folder):
    cells = np.random.default_rng(0).integers(GRID.size, size=1500)
    exact = shapely.distance(shapely.points(GRID.centres(cells))[:, None], geometries)
    layer = distance_to_features(geometries, GRID, folder / "distance.tif")
    assert layer.unit == "m"
    assert_allclose(layer.at(cells), np.nanmin(exact, axis=1), rtol=1e-6, atol=1e-3)


@given(st.integers(0, 9999), st.sampled_from([1, 5, 40]), st.sampled_from([5, 200, 3000]))
def test_distances_to_points_lines_and_polygons_equal_shapely(tmp_path_factory, seed, count, step_m):
    random = np.random.default_rng(seed)
    starts = CORNER + random.uniform(-3000, 19_000, (3, count, 2)) * (1, -1)
    walks = starts[1][:, None] + random.normal(0, step_m, (count, 12, 2)).cumsum(axis=1)
    blobs = shapely.buffer(shapely.points(starts[2]), step_m, quad_segs=2)
    geometries = [*shapely.points(starts[0]), *shapely.linestrings(walks), *blobs]
    assert_equals_shapely(geometries, tmp_path_factory.mktemp("distance"))


def test_a_feature_far_off_the_grid_counts(tmp_path):
    assert_equals_shapely([shapely.LineString([(200_000, 3_700_000), (250_000, 3_990_000)])], tmp_path)


def test_holes_collections_heights_and_empty_features_are_understood(tmp_path):
    middle = shapely.Point(308_000, 3_792_000)
    ring = middle.buffer(6000).difference(middle.buffer(3000))
    nested = shapely.GeometryCollection([shapely.MultiPolygon([ring]), shapely.force_3d(middle, 900)])
    assert_equals_shapely([nested, shapely.LineString(), None], tmp_path)


def test_a_layer_without_features_is_refused(tmp_path):
    with pytest.raises(InputError, match="no features"):
        distance_to_features([shapely.Point()], GRID, tmp_path / "distance.tif")
