import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from shapely import box

from slopewise.errors import InputError
from slopewise.geodata.factor import Factor
from slopewise.geodata.grid import Grid
from slopewise.storage.cache import Cache
from slopewise.units.polygons import polygon_units
from slopewise.units.settings import SlopeUnitSettings
from slopewise.units.slope_units import cut_slope_units
from slopewise.units.zonal import zonal_statistics
from tests.units.simulated import CELL_M, CELL_M2, hills_dem, make_layer

NAN = np.nan


def spans(grid, cache, *columns):
    """Units that span the given columns of the grid."""
    west, south, _, north = grid.bounds
    return polygon_units(
        [box(west + a * CELL_M, south, west + b * CELL_M, north) for a, b in columns], grid, cache
    )


def test_each_kind_of_layer_is_summarised_as_by_hand(tmp_path, cache):
    layers = {
        "rain": make_layer([[1, 3, 1e6 + 0.1, 1e6 + 0.1, NAN, NAN]], tmp_path, unit="mm"),
        "aspect": make_layer([[350, 10, 90, 270, NAN, 200]], tmp_path, scale="circular"),
        "rock": make_layer(
            [[1, 0, NAN, 1, NAN, NAN]], tmp_path, scale="categorical", classes=["slate", "chalk"]
        ),
    }
    factors, values = zonal_statistics(
        spans(layers["rain"].grid, cache, (0, 2), (2, 4), (4, 6)), layers, cache
    )
    assert factors == (
        Factor("rain", unit="mm"),
        Factor("rain_spread", unit="mm", family="rain"),
        Factor("aspect", "circular"),
        Factor("rock", "categorical", ("slate", "chalk")),
    )
    assert values.dtype == np.float32
    np.testing.assert_allclose(
        values, [[2, 1, 0, 0], [1e6 + 0.1, 0, NAN, 1], [NAN, NAN, 200, NAN]], atol=1e-4
    )


@given(st.integers(0, 2**32 - 1))
def test_summaries_over_many_strips_match_pandas_and_scipy(tmp_path_factory, seed):
    folder, random = tmp_path_factory.mktemp("zonal"), np.random.default_rng(seed)
    dem, cache = make_layer(hills_dem(seed, (40, 40)), folder), Cache(folder)
    units = cut_slope_units(dem, SlopeUnitSettings(threshold_m2=60 * CELL_M2), cache)
    known = np.where(random.random((40, 40)) < 0.2, NAN, 1)
    layers = {
        "height": make_layer(dem.read() * known, folder),
        "aspect": make_layer(random.uniform(100, 300, (40, 40)) * known, folder, scale="circular"),
        "rock": make_layer(random.integers(0, 4, (40, 40)) * known, folder, scale="categorical"),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Grid.strips, "__defaults__", (300,))
        _, values = zonal_statistics(units, layers, cache)

    cells = pd.DataFrame({name: layer.read().ravel() for name, layer in layers.items()}, dtype=float)
    by_unit = cells.groupby(units.labels.read().ravel())
    expected = [
        by_unit.height.mean(),
        by_unit.height.std(ddof=0),
        by_unit.aspect.agg(lambda degrees: stats.circmean(degrees.dropna(), high=360)),
        by_unit.rock.agg(lambda classes: classes.mode().min()),
    ]
    np.testing.assert_allclose(values, np.column_stack(expected), rtol=1e-5)


def test_a_polygon_with_no_cell_takes_the_value_under_it(tmp_path, cache):
    layer = make_layer([[4, 7]], tmp_path)
    units = spans(layer.grid, cache, (0, 1), (1, 2), (1.1, 1.2), (5, 6))
    np.testing.assert_array_equal(zonal_statistics(units, {"rain": layer}, cache)[1][:, 0], [4, 7, 7, NAN])


def test_a_layer_with_no_values_gives_none(tmp_path, cache):
    layers = {scale: make_layer([[NAN]], tmp_path, scale=scale) for scale in ("circular", "categorical")}
    assert np.isnan(zonal_statistics(spans(layers["circular"].grid, cache, (0, 1)), layers, cache)[1]).all()


def test_a_layer_is_summarised_once_whatever_its_name(tmp_path, cache):
    layer = make_layer([[4, 6]], tmp_path)
    units = spans(layer.grid, cache, (0, 2))
    zonal_statistics(units, {"rain": layer}, cache)
    layer.path.unlink()
    assert zonal_statistics(units, {"rainfall": layer}, cache)[1].tolist() == [[5, 1]]


def test_a_factor_named_like_a_spread_is_refused(tmp_path, cache):
    layer = make_layer([[4]], tmp_path)
    with pytest.raises(InputError, match="rain_spread clashes"):
        zonal_statistics(spans(layer.grid, cache, (0, 1)), {"rain": layer, "rain_spread": layer}, cache)
