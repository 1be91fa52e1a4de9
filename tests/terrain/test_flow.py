import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import write_layer
from slopewise.terrain.flow import cached_flow, route_flow


@st.composite
def rough_ground(draw):
    """Simulated heights in whole metres, so full of pits and flats, with some voids."""
    random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    shape = draw(st.integers(1, 30)), draw(st.integers(1, 30))
    heights = random.integers(1, draw(st.sampled_from([2, 3, 6, 1000])), shape).astype(np.float32)
    heights[random.random(shape) < draw(st.sampled_from([0, 0, 0.02, 0.4]))] = np.nan
    return heights


def by_edge_or_void(heights):
    return ndimage.binary_dilation(np.isnan(heights), np.ones((3, 3)), border_value=1)


@given(rough_ground())
def test_every_cell_drains_by_neighbours_to_the_edge_or_a_void(heights):
    flow = route_flow(heights, 10)
    valid = ~np.isnan(heights).ravel()
    assert sorted(flow.order) == np.flatnonzero(valid).tolist()
    assert (flow.downstream[~valid] == -1).all()
    reached, passing = set(), np.zeros(heights.size, int)
    for cell in flow.order:
        below = flow.downstream[cell]
        assert below in reached or (below == cell and by_edge_or_void(heights).flat[cell])
        assert np.abs(np.subtract(divmod(cell, heights.shape[1]), divmod(below, heights.shape[1]))).max() <= 1
        reached.add(cell)
        passing[cell] += 1
        while flow.downstream[cell] != cell:
            cell = flow.downstream[cell]
            passing[cell] += 1
    assert flow.upstream_cells.tolist() == passing.tolist()


@given(rough_ground())
def test_water_climbs_no_higher_than_a_filled_depression_would_stand(heights):
    ground = np.nan_to_num(heights, nan=-1)
    filled = np.where(by_edge_or_void(heights), ground, np.inf)
    for _ in range(heights.size):  # Planchon and Darboux's fill
        filled = np.maximum(ground, ndimage.minimum_filter(filled, 3))
    flow, highest = route_flow(heights, 10), ground.ravel().copy()
    for cell in flow.order:
        highest[cell] = max(highest[cell], highest[flow.downstream[cell]])
    assert highest.tolist() == filled.ravel().tolist()


@pytest.mark.parametrize(("bearing_deg", "step"), [(170, 9), (190, 9), (150, 10), (80, 1), (310, -10)])
def test_a_plane_drains_to_the_nearest_of_the_eight_bearings(bearing_deg, step):
    row, column = np.mgrid[:9, :9]
    bearing = np.radians(bearing_deg)
    heights = 100 + row * np.cos(bearing) - column * np.sin(bearing)
    assert route_flow(heights.astype(np.float32), 10).downstream[40] == 40 + step


def test_a_flat_valley_floor_drains_along_its_middle():
    heights = np.full((9, 30), 9, np.float32)
    heights[1:-1, 1:-1], heights[4, -1] = 5, 4
    assert route_flow(heights, 10).upstream_cells.reshape(9, 30)[:, 20].argmax() == 4


def test_rivers_end_at_the_coast_and_do_not_cross_the_sea():
    heights = np.tile(np.maximum(10 - np.arange(40, dtype=np.float32), 0), (20, 1))
    upstream = route_flow(heights, 10).upstream_cells.reshape(20, 40)
    assert (upstream[1:-1, 10] == 11).all()
    assert (upstream[:, 12:] == 1).all()


def test_a_dem_is_routed_once_each_way_up(tmp_path, cache):
    heights = np.array([[3, 2, 1, np.nan]], np.float32)
    dem = write_layer(tmp_path / "dem.tif", Grid(None, 0, 10, 10, 4, 1), [(slice(None), heights)])
    assert cached_flow(dem, cache, inverted=True).downstream.tolist() == [0, 0, 1, -1]
    cached_flow(dem, cache)
    dem.path.unlink()
    flow = cached_flow(dem, cache)
    assert flow.downstream.tolist() == [1, 2, 2, -1]
    assert flow.order.tolist() == [2, 1, 0]
    assert flow.largest_catchment_m2 == 300


def test_water_leaves_by_the_edge_and_does_not_run_along_it():
    row, column = np.indices((30, 30))
    plane = np.float32(100 - row - 0.2 * column)
    for elevation in (plane, np.pad(plane, 3, constant_values=np.nan)):
        assert route_flow(elevation, 10).upstream_cells.max() == 30
