import numpy as np
import pytest

from slopewise.geodata.grid import Grid
from slopewise.units import members
from slopewise.units.cells import CellUnits
from slopewise.units.members import UnitMembers
from slopewise.units.settings import SlopeUnitSettings
from slopewise.units.slope_units import cut_slope_units
from tests.units.simulated import CELL_M2, hills_dem, make_layer


@pytest.mark.parametrize("limit", [10**6, 4000, 1])
def test_each_unit_keeps_all_its_cells_or_an_even_share_of_them(tmp_path, cache, monkeypatch, limit):
    dem = make_layer(hills_dem(0), tmp_path)
    unit_map = cut_slope_units(dem, SlopeUnitSettings(threshold_m2=100 * CELL_M2), cache)
    numbers, wanted = unit_map.numbers().ravel(), np.arange(0, unit_map.count, 2)
    index, states = np.arange(dem.grid.size).reshape(dem.grid.shape), np.ones(dem.grid.shape)
    cells = CellUnits({"cell": make_layer(index, tmp_path)}, make_layer(states, tmp_path))
    monkeypatch.setattr(members, "MAX_MEMBER_CELLS", limit)
    monkeypatch.setattr(Grid.strips, "__defaults__", (1000,))
    kept = UnitMembers.from_cells(cells, unit_map, wanted, np.random.default_rng(0))

    counts, sizes = np.diff(kept.starts), np.bincount(numbers)[1:]
    assert not counts[1::2].any()
    np.testing.assert_array_equal(counts[wanted], np.minimum(sizes[wanted], counts.max()))
    assert counts.max() == 8 or min(limit, sizes[wanted].sum()) - len(wanted) < counts.sum() <= limit
    for unit in wanted:
        own, chosen = (
            np.flatnonzero(numbers == unit + 1),
            kept.values[slice(*kept.starts[unit : unit + 2]), 0],
        )
        assert np.isin(chosen, own).all()
        runs = np.arange(len(chosen) + 1) * len(own) // len(chosen)
        assert np.histogram(np.searchsorted(own, chosen), runs)[0].tolist() == [1] * len(chosen)
