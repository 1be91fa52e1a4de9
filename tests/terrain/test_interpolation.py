import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.terrain import interpolation
from slopewise.terrain.interpolation import Variogram, fit_variogram, interpolate_gauges

GRID = Grid("EPSG:32643", 300_000, 3_800_000, 100, width=60, height=50)
CENTRES = GRID.centres(np.arange(GRID.size))


def rain(xy):
    return 1200 + 200 * np.sin(xy[:, 0] / 1500) + 150 * np.cos(xy[:, 1] / 1100)


def gauges(count, seed=0):
    return CENTRES[np.random.default_rng(seed).choice(GRID.size, count, replace=False)]


def test_idw_matches_a_hand_calculation(tmp_path):
    surface = interpolate_gauges(GRID.centres([0, 3]), [10, 40], GRID, tmp_path / "rain.tif", "idw").read()
    # One cell from the first gauge and two from the second: (10 / 1 + 40 / 4) / (1 + 1 / 4).
    assert_allclose(surface[0, :4], [10, 16, 34, 40])


@given(st.integers(0, 999), st.integers(2, 30))
def test_idw_honours_its_gauges_and_stays_within_their_range(tmp_path_factory, seed, count):
    xy, values = gauges(count, seed), np.random.default_rng(seed).uniform(-50, 50, count)
    layer = interpolate_gauges(xy, values, GRID, tmp_path_factory.mktemp("idw") / "rain.tif", "idw")
    assert_allclose(layer.at(GRID.cells_at(xy)), values, atol=1e-4)
    assert values.min() - 1e-4 <= layer.read().min() <= layer.read().max() <= values.max() + 1e-4


def test_kriging_equals_generalised_least_squares_on_the_covariance(tmp_path):
    xy = gauges(40) + 13
    values = rain(xy) + np.random.default_rng(1).normal(0, 80, 40)
    model = fit_variogram(xy, values)

    def covariance(places):
        reach = np.minimum(cdist(places, xy) / model.range_m, 1)
        return model.partial_sill * (1 - 1.5 * reach + 0.5 * reach**3)

    inverse = np.linalg.inv(covariance(xy) + model.nugget * np.eye(40))
    mean = (inverse @ values).sum() / inverse.sum()
    layer = interpolate_gauges(xy, values, GRID, tmp_path / "rain.tif", "kriging")
    assert_allclose(layer.read().ravel(), mean + covariance(CENTRES) @ inverse @ (values - mean), rtol=1e-5)
    assert "spherical variogram (nugget" in layer.notes[0]


def test_kriging_recovers_a_smooth_field_better_than_idw(tmp_path):
    xy = gauges(40)
    error = {
        method: np.std(
            interpolate_gauges(xy, rain(xy), GRID, tmp_path / "rain.tif", method).read().ravel()
            - rain(CENTRES)
        )
        for method in ("idw", "kriging")
    }
    assert error["kriging"] < 0.6 * error["idw"]


def test_the_fitted_variogram_is_near_the_one_that_made_the_readings():
    random, truth = np.random.default_rng(0), Variogram(nugget=1, partial_sill=4, range_m=2000)
    xy = random.uniform(0, 15_000, (600, 2))
    root = np.linalg.cholesky(5 - truth(cdist(xy, xy)) + np.eye(600))
    fits = [fit_variogram(xy, root @ random.normal(size=600)) for _ in range(7)]
    distances_m = np.array([300, 1000, 2000, 5000])
    assert_allclose(np.median([fit(distances_m) for fit in fits], axis=0), truth(distances_m), rtol=0.15)


@pytest.mark.parametrize("method", ["idw", "kriging"])
def test_repeated_gauges_are_averaged_and_incomplete_ones_left_out(tmp_path, method):
    xy = gauges(12)
    clean = interpolate_gauges(xy, rain(xy), GRID, tmp_path / "clean.tif", method)
    messy_xy = np.vstack([xy, xy[:1], xy[:1], CENTRES[:1], [[np.nan, 0]]])
    messy_values = [*rain(xy), rain(xy)[0] - 9, rain(xy)[0] + 9, np.nan, 5]
    messy = interpolate_gauges(messy_xy, messy_values, GRID, tmp_path / "messy.tif", method)
    assert_allclose(messy.read(), clean.read(), rtol=1e-6)
    assert [note[-2:] for note in messy.notes[1:]] == ["2.", "2."]


def test_a_coarser_lattice_stays_close_to_the_full_surface(tmp_path, monkeypatch):
    xy = gauges(12)
    full = interpolate_gauges(xy, rain(xy), GRID, tmp_path / "full.tif", "kriging").read()
    monkeypatch.setattr(interpolation, "_MAX_PAIRS", GRID.size * 12 // 8)
    coarse = interpolate_gauges(xy, rain(xy), GRID, tmp_path / "coarse.tif", "kriging")
    assert_allclose(coarse.read()[::3, ::3], full[::3, ::3], rtol=1e-6)
    assert np.abs(coarse.read() - full).mean() < 0.01 * full.std()
    assert "every 300 m" in coarse.notes[-1]


@pytest.mark.parametrize(
    ("values", "method", "message"),
    [
        ([], "idw", "2 or more places, and there are 0"),
        ([1, np.nan], "idw", "2 or more places, and there are 1"),
        ([1, 2, 3], "kriging", "use the method idw"),
        ([7] * 9, "kriging", "Every gauge reads 7"),
        (range(3001), "kriging", "at most 3,000"),
    ],
)
def test_gauges_that_cannot_make_a_surface_are_refused(tmp_path, values, method, message):
    xy = np.random.default_rng(0).uniform(0, 1e5, (len(values), 2))
    with pytest.raises(InputError, match=message):
        interpolate_gauges(xy, values, GRID, tmp_path / "rain.tif", method)
