import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from slopewise.mapping.runout import compute_runout
from slopewise.terrain.flow import route_flow


def reach(ground, sources, angle_deg=30):
    ground = np.asarray(ground, np.float32)
    return compute_runout(ground, sources, route_flow(ground, 10).downstream, 10, angle_deg)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize(("angle_deg", "last"), [(30, 17), (20, 27), (50, 0)])
def test_debris_from_a_100_m_scarp_stops_where_the_line_meets_the_plain(turns, angle_deg, last):
    ground = np.tile(np.maximum(110 - 10 * np.arange(40), 10), (5, 1))  # 100 m / tan 30° is 173 m
    reached = np.rot90(reach(np.rot90(ground, turns), np.rot90(ground == 110, turns), angle_deg), -turns)
    assert (reached == ((np.arange(40) > 0) & (np.arange(40) <= last))).all()


def test_a_ridge_shields_the_ground_behind_it():
    ground = np.tile([200, 150, 100, 50, 1, 90, 180, 90, 1, 1], (5, 1))
    reached = reach(ground, ground == 200)
    assert reached[:, 1:5].all()
    assert not reached[:, 6:].any()


def test_a_source_on_a_breached_rim_still_runs_down_into_the_hollow():
    row, column = np.indices((21, 21))
    ground = 1 + 10 * np.hypot(row - 10, column - 10)
    source = (row == 10) & (column == 2)
    ground[10, 0] -= 5  # the lowest pass, to which the drainage climbs through the source
    assert route_flow(ground.astype(np.float32), 10).downstream[10 * 21 + 2] == 10 * 21 + 1
    reached = reach(ground, source)
    assert reached[10, 3:11].all()
    assert not reached[10, :2].any()


def test_a_small_bump_does_not_stop_debris():
    ground = np.tile([200.0, 100, 20, 19, 19.5, 18, 17, 16], (3, 1))
    ground[[0, 2]] += 300
    assert reach(ground, ground == 200)[1, 1:].all()


@given(st.integers(0, 1000))
def test_reached_ground_lies_under_the_cone_of_a_source_and_grows_as_the_angle_falls(seed):
    rng = np.random.default_rng(seed)
    ground = ndimage.gaussian_filter(rng.normal(500, 300, (25, 25)), 2)
    ground[rng.random(ground.shape) < 0.02] = np.nan
    sources = (rng.random(ground.shape) < 0.03) & np.isfinite(ground)
    reached = reach(ground, sources)
    distance_m = 10 * np.linalg.norm(np.argwhere(reached)[:, None] - np.argwhere(sources), axis=2)
    drop_m = ground[sources] - ground[reached][:, None]
    assert ((drop_m / distance_m).max(axis=1) > np.tan(np.radians(29.99))).all()
    assert reach(ground, sources, 20)[reached].all()
