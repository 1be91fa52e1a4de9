from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from shapely import LineString, MultiPoint, MultiPolygon, Point, box

from slopewise.errors import InputError
from slopewise.geodata.columns.dates import parse_dates
from slopewise.geodata.grid import Grid
from slopewise.geodata.inventory.landslides import read_inventory
from slopewise.geodata.inventory.sample_cells import representative_cells
from slopewise.questions import GeoreferenceError


def test_points_off_the_grid_are_dropped_and_counted(vector, grid, cache):
    shapes = [MultiPoint([(5, 155), (25, 155)]), Point(-5, 5), Point(195, 5)]
    inventory = read_inventory(vector(shapes), grid, cache)
    assert (inventory.count, inventory.dates) == (3, None)
    assert_array_equal(inventory.cells, [0, 2, grid.size - 1])
    assert_array_equal(np.flatnonzero(inventory.footprint.read() == 1), inventory.cells)
    assert inventory.notes == ("Dropped 1 feature outside the grid.",)


def test_every_shape_on_the_grid_is_one_landslide_however_small(vector, grid, cache):
    two_parts = MultiPolygon([box(101, 1, 103, 3), box(121, 1, 122, 2)])
    shapes = [box(1, 151, 2, 152), box(-90, 141, 3, 144), two_parts, LineString([(51, 51), (52, 52)])]
    inventory = read_inventory(vector(shapes), grid, cache)
    assert_array_equal(inventory.cells, [0, 20, 310, 205])
    assert np.nansum(inventory.footprint.read()) == 5


def test_a_large_polygon_gets_spread_samples_that_weigh_one_together(vector, grid, cache):
    source = vector([box(0, 80, 80, 160), box(101, 1, 102, 2)])
    inventory = read_inventory(source, grid, cache, samples_per_landslide=4)
    assert_array_equal(inventory.landslide, [0, 0, 0, 0, 1])
    assert_allclose(inventory.weight, [0.25] * 4 + [1])
    quarters = {(cell // 20 // 4, cell % 20 // 4) for cell in inventory.cells[:4]}
    assert quarters == {(0, 0), (0, 1), (1, 0), (1, 1)}


corners = st.tuples(st.floats(-20, 420), st.floats(-20, 420))


@given(st.lists(st.lists(corners, min_size=1, max_size=5), min_size=1, max_size=6), st.integers(1, 9))
def test_samples_are_distinct_cells_that_their_shape_touches(clouds, most):
    grid = Grid(None, 0, 400, 10, 40, 40)
    shapes = np.array([MultiPoint(cloud).convex_hull for cloud in clouds])
    cells, owner = representative_cells(shapes, grid, most)
    squares = shapely.buffer(shapely.points(grid.centres(cells)), 5.001, cap_style="square")
    assert shapely.intersects(squares, shapes[owner]).all()
    assert len(set(zip(cells, owner, strict=True))) == len(cells)
    assert np.bincount(owner, minlength=1).max() <= most
    assert set(np.flatnonzero(shapely.intersects(shapes, box(1, 1, 399, 399)))) <= set(owner)


def test_each_patch_of_a_raster_is_one_landslide(raster, grid, cache):
    marks = np.zeros(grid.shape, np.int16)
    marks[[1, 2, 3], [1, 2, 3]], marks[10:13, 10:14], marks[15] = 1, 7, -1
    inventory = read_inventory(raster(marks, nodata=-1), grid, cache)
    assert inventory.count == 2
    assert (marks.flat[inventory.cells] > 0).all()
    assert_array_equal(inventory.footprint.read() == 1, marks > 0)


def test_a_patch_finer_than_the_grid_is_kept(raster, grid, cache, north_up):
    marks = np.zeros((100, 100), np.uint8)
    marks[11, 21] = 1
    inventory = read_inventory(raster(marks, transform=north_up(grid.west, grid.north, 1)), grid, cache)
    assert_array_equal(inventory.cells, [22])


def test_a_filter_narrows_the_samples_but_not_the_footprint(vector, grid, cache):
    points = [Point(5, 5), Point(15, 5), Point(25, 5)]
    source = vector(points, Type=["Slide", "fall", "slide "], year=[2005.0, 2005, None])
    inventory = read_inventory(source, grid, cache, date="YEAR", where={"type": ["slide"]})
    assert inventory.dates.astype(str).tolist() == ["2005-01-01", "NaT"]
    assert np.nansum(inventory.footprint.read()) == 3
    assert read_inventory(source, grid, cache, where={"year": [2005]}).count == 2
    with pytest.raises(InputError, match="Its values are: Slide, fall, slide"):
        read_inventory(source, grid, cache, where={"type": ["flow"]})


def test_a_table_in_degrees_is_wgs84_whatever_the_studys_crs(text, grid, cache):
    source = text(
        "Latitude;Longitude\n34,6006;73,365\n;\n0;0\n134,6;73,365\n34,6006;73,365\n", assumed_crs=grid.crs
    )
    assert read_inventory(source, grid, cache).count == 2


def test_a_swap_is_found_where_longitude_and_latitude_are_alike(text, cache):
    grid, source = Grid("EPSG:32637", 495_000, 4_375_000, 100, 100, 100), text("lon,lat\n39.5,39\n")
    with pytest.raises(GeoreferenceError) as caught:
        read_inventory(source, grid, cache)
    assert read_inventory(replace(source, **caught.value.correction), grid, cache).count == 1


@pytest.mark.parametrize(
    "spellings",
    [
        ["2005-10-08", "2005/10/25"],
        ["08/10/2005", "25/10/2005"],
        ["10/8/2005 14:30", "10/25/2005"],
        ["8.10.2005", "2005-10-25T23:00:00-05:00"],
        ["8 Oct 2005", "October 25, 2005"],
        [20051008, 20051025],
    ],
)
def test_dates_are_read_in_their_usual_spellings(spellings):
    assert parse_dates(pd.Series(spellings), "a.csv").astype(str).tolist() == ["2005-10-08", "2005-10-25"]


@pytest.mark.parametrize(
    ("spelling", "cause"),
    [("08/10/2005", "day or the month"), ("8/10/05", "not a full"), (38633, "day number")],
)
def test_an_unclear_date_gets_a_message(spelling, cause):
    with pytest.raises(InputError, match=cause):
        parse_dates(pd.Series([spelling]), "a.csv")


def test_a_month_that_became_a_decimal_is_not_taken_for_another():
    with pytest.raises(InputError, match="not a full date"):
        parse_dates(pd.Series([2005.10, 2005.11]), "a.csv")
