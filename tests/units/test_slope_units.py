import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from benchmarks.common import everest
from slopewise.errors import InputError
from slopewise.storage.cache import Cache
from slopewise.terrain import flow
from slopewise.units.scale import scale_quality
from slopewise.units.settings import SlopeUnitSettings
from slopewise.units.slope_units import cut_slope_units
from slopewise.units.unit_map import UnitMap, unit_table_path
from slopewise.units.warmup import compile_kernels
from tests.units.simulated import CELL_M2, hills_dem, make_layer, v_valley_dem

METHODS = ["half_basins", "overlay"]
seeds, methods = st.integers(0, 2**32 - 1), st.sampled_from(METHODS)


@given(seeds, methods, st.integers(10, 150), st.sampled_from([0, 0.01, 0.1]), st.sampled_from([None, 0.1]))
def test_units_cover_the_ground_and_each_is_one_piece(tmp_path_factory, seed, method, cells, voids, split):
    folder = tmp_path_factory.mktemp("cover")
    heights = (hills_dem(seed, (60, 70)) / 10).round()
    heights[np.kron(np.random.default_rng(seed).random((12, 14)) < voids, np.ones((5, 5))) > 0] = np.nan
    dem, cache = make_layer(heights, folder), Cache(folder)
    threshold_m2 = min(cells * CELL_M2, flow.cached_flow(dem, cache).largest_catchment_m2)
    units = cut_slope_units(dem, SlopeUnitSettings(method, threshold_m2, split_variance=split), cache)

    labels = units.labels.read()
    assert np.array_equal(np.isnan(labels), np.isnan(heights))
    numbers, sizes = np.unique(labels[~np.isnan(labels)], return_counts=True)
    assert numbers.tolist() == list(range(1, units.count + 1))
    assert units.area_m2.tolist() == (sizes * CELL_M2).tolist()
    assert units.labels.at(dem.grid.cells_at(units.centres)).tolist() == numbers.tolist()
    for number, area_m2 in zip(numbers, units.area_m2, strict=True):
        unit = labels == number
        assert ndimage.label(unit)[1] == 1
        is_island = np.isnan(labels[ndimage.binary_dilation(unit) & ~unit]).all()
        assert area_m2 >= threshold_m2 / 5 or is_island


@given(seeds, methods)
def test_the_count_falls_as_the_threshold_rises(tmp_path_factory, seed, method):
    folder = tmp_path_factory.mktemp("count")
    dem = make_layer(hills_dem(seed), folder)
    counts = [
        cut_slope_units(dem, SlopeUnitSettings(method, cells * CELL_M2), Cache(folder)).count
        for cells in (10, 20, 40, 80, 160, 320)
    ]
    assert (np.diff(counts) < 0).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("turns", range(4))
def test_a_v_shaped_valley_gives_its_two_banks(tmp_path, cache, turns, method):
    dem = make_layer(np.rot90(v_valley_dem(), turns), tmp_path)
    units = cut_slope_units(dem, SlopeUnitSettings(method, 100 * CELL_M2), cache)
    labels = np.rot90(units.labels.read(), -turns)
    assert units.count == 2
    assert (labels[:, :10] == labels[0, 0]).all()
    assert (labels[:, 11:] == 3 - labels[0, 0]).all()


def test_a_diagonal_valley_gives_its_two_banks(tmp_path, cache):
    row, column = np.indices((40, 40))
    dem = make_layer(100 + (row + column) + 10 * np.abs(row - column), tmp_path)
    labels = cut_slope_units(dem, SlopeUnitSettings(threshold_m2=200 * CELL_M2), cache).labels.read()
    below_head = row + column < 77  # at the very top, the line between the banks may take either side
    assert labels.max() == 2
    assert set(labels[(row > column) & below_head]) == {labels[-1, 0]}
    assert set(labels[(row < column) & below_head]) == {3 - labels[-1, 0]}


def test_a_cell_of_the_stream_joins_the_bank_that_it_faces_with(tmp_path, cache):
    heights = v_valley_dem()
    heights[:, :10] += 20  # the steeper west bank tilts the stream's cells to the east
    units = cut_slope_units(
        make_layer(heights, tmp_path), SlopeUnitSettings(threshold_m2=100 * CELL_M2), cache
    )
    labels = units.labels.read()
    assert (labels[1:, 10] == labels[1:, 0]).all()


@pytest.mark.parametrize("method", METHODS)
def test_splitting_cuts_the_mixed_units_and_makes_aspect_more_uniform(tmp_path, cache, method):
    dem = make_layer(hills_dem(1), tmp_path)
    whole, split, too_small = (
        cut_slope_units(dem, SlopeUnitSettings(method, 600 * CELL_M2, **more), cache)
        for more in ({}, {"split_variance": 0.1}, {"split_variance": 0.1, "split_above_m2": 1e9})
    )
    assert split.count > whole.count == too_small.count
    assert scale_quality(dem, split, cache).variance < 0.8 * scale_quality(dem, whole, cache).variance


def test_splitting_leaves_uniform_banks_alone(tmp_path, cache):
    settings = SlopeUnitSettings(threshold_m2=100 * CELL_M2, split_variance=0.1)
    assert cut_slope_units(make_layer(v_valley_dem(), tmp_path), settings, cache).count == 2


def test_a_plain_is_left_out_with_its_roughness_but_not_its_scarps(tmp_path, cache):
    heights = np.hstack([v_valley_dem(60, 41), np.full((60, 60), 50.0)])
    heights[10, 70] += 15  # 7 degrees at its steepest
    heights[40:43, 70:73] += 40
    settings = SlopeUnitSettings(threshold_m2=100 * CELL_M2, plains_slope_deg=5)
    units = cut_slope_units(make_layer(heights, tmp_path), settings, cache)
    labels = units.labels.read()
    assert (labels[:, :41] > 0).all()  # the valley's floor is gentle too, but narrow
    assert (labels[:30, 43:] == 0).all()
    assert (labels[40, 70:73] > 0).all()
    assert "plains gentler than 5°" in units.notes[0]


def test_the_sea_belongs_to_no_unit(tmp_path, cache):
    heights = np.vstack([np.zeros((30, 21)), v_valley_dem()])
    units = cut_slope_units(
        make_layer(heights, tmp_path), SlopeUnitSettings(threshold_m2=100 * CELL_M2), cache
    )
    assert np.array_equal(units.labels.read() == 0, heights == 0)
    assert units.notes == ("0.6 km² of sea (level ground at 0 m) belong to no unit.",)


@pytest.mark.parametrize(
    ("heights", "settings", "message"),
    [
        (
            v_valley_dem(),
            {"threshold_m2": 500},
            "500 m² is less than 10 cells.* between 9,000 and 737,100 m²",
        ),
        (v_valley_dem(), {"threshold_m2": 1e6}, "1,000,000 m² is more than the DEM's largest catchment"),
        (v_valley_dem(), {"threshold_m2": float("nan")}, "Choose between"),
        (v_valley_dem(), {"threshold_m2": 1e5, "count": 5}, "Both `threshold_m2`.*`count`"),
        (v_valley_dem(), {"count": 5000}, "cannot be cut into 5,000 slope units.* the most it gives"),
        (v_valley_dem(3, 3), {}, "no catchment of 10 cells"),
        (np.full((9, 9), np.nan), {}, "no catchment of 10 cells"),
        (np.zeros((30, 30)), {}, "no catchment of 10 cells on land"),
        (v_valley_dem() / 100, {"plains_slope_deg": 5}, "All of the DEM is a plain"),
    ],
)
def test_an_impossible_cut_says_why(tmp_path, cache, heights, settings, message):
    with pytest.raises(InputError, match=message):
        cut_slope_units(make_layer(heights, tmp_path), SlopeUnitSettings(**settings), cache)


def test_scales_share_one_routing_and_a_cut_is_kept(tmp_path, cache, monkeypatch):
    dem = make_layer(hills_dem(0), tmp_path)
    first = cut_slope_units(dem, SlopeUnitSettings(threshold_m2=50_000), cache)
    monkeypatch.delattr(flow, "route_flow")
    assert cut_slope_units(dem, SlopeUnitSettings(threshold_m2=90_000), cache).count < first.count
    events = []
    assert cut_slope_units(dem, SlopeUnitSettings(threshold_m2=50_000.0), cache, events.append) == first
    assert not events
    assert UnitMap.open(first.labels.path).threshold_m2 == 50_000
    unit_table_path(first.labels.path).unlink()
    assert cut_slope_units(dem, SlopeUnitSettings(threshold_m2=50_000), cache).count == first.count


def test_after_the_warm_up_a_new_process_compiles_nothing():
    compile_kernels()
    script = """
import tempfile, pathlib, numba.core.event
from slopewise.storage.cache import Cache
from slopewise.units import scale, settings, slope_units, zonal
from tests.units.simulated import hills_dem, make_layer
with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
    dem, cache = make_layer(hills_dem(0), folder), Cache(pathlib.Path(folder))
    with numba.core.event.install_recorder("numba:compile") as compiled:
        chosen = settings.SlopeUnitSettings("overlay", count=200, split_variance=0.2, plains_slope_deg=3)
        units = slope_units.cut_slope_units(dem, chosen, cache)
        scale.scale_quality(dem, units, cache)
        zonal.zonal_statistics(units, {"aspect": make_layer(hills_dem(1), folder, scale="circular")}, cache)
print(len(compiled.buffer))
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip() == "0"


@pytest.mark.skipif(not shutil.which("grass"), reason="needs GRASS")
@pytest.mark.parametrize("place", ["balakot", "everest"])
def test_aspect_is_as_uniform_as_in_the_half_basins_of_grass(real_data, tmp_path, place):
    from benchmarks.slope_units import uniformity

    dem = real_data / "balakot" / "AW3D30.tif" if place == "balakot" else everest(90, tmp_path)
    [[(their_count, their_variance), *ours]] = uniformity(dem, (300,), tmp_path)
    for count, variance in ours:
        assert count <= 1.01 * their_count
        assert variance <= their_variance
