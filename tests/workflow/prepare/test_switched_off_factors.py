import numpy as np
import pytest

from slopewise.geodata.factor import Factor
from slopewise.screening.collinearity import Collinearity
from slopewise.study.folder import Study
from slopewise.workflow.prepare.steps import prepare
from tests.simulated import write_raster_like


@pytest.fixture(scope="module")
def on_units(valley):
    return Study.open(valley).changed(units={"kind": "slope_units", "threshold_m2": 30_000}, area=None)


def names(prepared):
    return [factor.name for factor in prepared.samples.factors]


def test_a_switched_off_layer_leaves_the_units_as_if_it_had_never_been_added(on_units, valley, tmp_path):
    def west_half(values):
        return np.where(np.arange(values.shape[1]) < values.shape[1] // 2, values, np.nan)

    path = write_raster_like(valley / "dem.tif", tmp_path / "half.tif", west_half)
    half = {"name": "half", "path": str(path), "kind": "continuous"}
    added = on_units.changed(factors=[*on_units.settings.factors, half], corrections={"fill_gaps": False})
    never, off = prepare(on_units), prepare(added.with_screening(["half"], use=False))
    assert prepare(added).landslide_count < never.landslide_count == off.landslide_count
    assert names(off) == names(never) and off.warnings == never.warnings
    np.testing.assert_array_equal(off.samples.values, never.samples.values)
    np.testing.assert_array_equal(off.study_units.units.complete, never.study_units.units.complete)


def test_a_spread_can_be_switched_off_by_itself(on_units):
    used = names(prepare(on_units.with_screening(["slope_spread"], use=False)))
    assert "slope" in used and "slope_spread" not in used


def test_no_factor_is_dropped_for_repeating_a_spread_that_has_gone_with_its_own_factor():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 500))
    factors = [Factor("a"), Factor("b"), Factor("sum"), Factor("sum_spread", family="sum"), Factor("c")]
    found = Collinearity.from_values(factors, np.float32(np.column_stack([a, b, a + b, c + 0.1 * noise, c])))
    assert found.factors_to_drop(found.names) == ["sum"]
