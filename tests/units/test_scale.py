import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import stats

from slopewise.terrain.derive import derive_terrain
from slopewise.units.delineation import SlopeUnitDelineator
from slopewise.units.polygons import polygon_units, polygonize_units
from slopewise.units.scale import at_threshold, scale_quality, suggested_thresholds, variance_kept
from slopewise.units.settings import SlopeUnitSettings
from slopewise.units.slope_units import cut_slope_units
from tests.units.simulated import CELL_M2, hills_dem, make_layer, v_valley_dem


@pytest.fixture
def dem(tmp_path):
    return make_layer(hills_dem(3, (250, 250)), tmp_path)


def test_quality_matches_scipy_and_morans_formula(dem, cache):
    units = cut_slope_units(dem, SlopeUnitSettings(threshold_m2=400 * CELL_M2), cache)
    labels, aspect = units.labels.read(), np.radians(derive_terrain(dem, ["aspect"], cache)["aspect"].read())
    inside = [aspect[(labels == unit) & ~np.isnan(aspect)] for unit in range(1, units.count + 1)]
    variance = np.average([stats.circvar(each) for each in inside], weights=[len(each) for each in inside])
    means = np.array([stats.circmean(each) for each in inside])
    vectors = np.column_stack([np.sin(means), np.cos(means)])
    vectors -= vectors.mean(axis=0)
    outlines = polygonize_units(units).geometry.to_numpy()
    weights = shapely.relate_pattern(outlines[:, None], outlines, "F***1****")
    moran = units.count / weights.sum() * (weights * (vectors @ vectors.T)).sum() / (vectors**2).sum()

    quality = scale_quality(dem, units, cache)
    assert quality.variance == pytest.approx(variance, abs=1e-5)
    assert quality.contrast == pytest.approx(1 - moran, abs=1e-5)


def test_two_banks_are_uniform_and_in_full_contrast_and_one_unit_is_neither(tmp_path, cache):
    dem = make_layer(v_valley_dem(), tmp_path)
    banks = scale_quality(dem, cut_slope_units(dem, SlopeUnitSettings(threshold_m2=9e4), cache), cache)
    whole = scale_quality(dem, polygon_units([shapely.box(*dem.grid.bounds)], dem.grid, cache), cache)
    assert banks.variance < 0.1  # not 0, since the stream itself faces north
    assert banks.contrast == pytest.approx(2)
    assert whole.variance > 0.8
    assert whole.contrast == 0


@pytest.mark.parametrize("method", ["half_basins", "overlay"])
@pytest.mark.parametrize("wanted", [60, 500, 3000])
def test_a_wanted_count_is_met_and_its_threshold_gives_the_same_units(dem, cache, method, wanted):
    units = cut_slope_units(dem, SlopeUnitSettings(method, count=wanted), cache)
    assert units.count == pytest.approx(wanted, rel=0.03)
    again = cut_slope_units(dem, SlopeUnitSettings(method, units.threshold_m2), cache)
    assert np.array_equal(again.labels.read(), units.labels.read())


def test_the_automatic_scale_follows_the_size_of_the_hills(tmp_path, cache):
    events = {2: [], 10: []}
    small, large = (
        cut_slope_units(
            make_layer(hills_dem(0, (400, 400), size), tmp_path), SlopeUnitSettings(), cache, seen.append
        )
        for size, seen in events.items()
    )
    assert large.threshold_m2 >= 1.5 * small.threshold_m2
    assert "chosen automatically" in small.notes[0]
    fractions = [event.fraction for event in events[10]]
    assert fractions == sorted(fractions)


def test_the_variance_that_units_keep_is_that_of_their_means(dem, cache):
    units = SlopeUnitDelineator(dem, SlopeUnitSettings(), cache).cut(100 * CELL_M2)
    slope = derive_terrain(dem, ["slope"], cache)["slope"]
    values = pd.Series(slope.read().ravel(), dtype=float)
    means = values.groupby(units.rasterize(np.arange(units.count + 1))).transform("mean")[values.notna()]
    assert variance_kept(units, [slope]) == pytest.approx(means.var() / values.var())


def test_automatic_units_are_no_slivers_and_their_settings_cut_them_again(dem, cache):
    units = cut_slope_units(dem, SlopeUnitSettings(), cache)
    assert units.area_m2.min() >= units.sliver_m2 == 20 * CELL_M2
    settings = at_threshold(SlopeUnitSettings(), units.threshold_m2, dem)
    assert settings == SlopeUnitSettings(threshold_m2=units.threshold_m2, sliver_m2=units.sliver_m2)
    assert np.array_equal(cut_slope_units(dem, settings, cache).labels.read(), units.labels.read())


@pytest.mark.parametrize("shape", [(20, 25), (60, 60), (300, 300)])
def test_suggested_thresholds_are_round_rising_and_usable(tmp_path, cache, shape):
    dem = make_layer(hills_dem(0, shape), tmp_path)
    thresholds = suggested_thresholds(dem, cache)
    assert len(thresholds) == 6
    assert thresholds == sorted(float(f"{each:.2g}") for each in set(thresholds))
    finest, *_, coarsest = (
        cut_slope_units(dem, SlopeUnitSettings(threshold_m2=t), cache) for t in thresholds
    )
    assert finest.count > 2 * coarsest.count
