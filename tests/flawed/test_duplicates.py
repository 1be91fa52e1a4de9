"""Reports that are piled on one place count once, and landslides that are merely close each count."""

import numpy as np
import pandas as pd
import pytest
import shapely

import slopewise
from slopewise.geodata.inventory.duplicates import find_duplicate_points, find_duplicate_shapes
from slopewise.study.settings.corrections import Corrections
from slopewise.workflow.prepare.steps import align_layers, prepare
from tests.flawed.cases import CRS, SimulatedTerrain, steep_spurs


def scattered(rng, count=300):
    return rng.uniform(0, 20_000, (count, 2))


def count_distinct(representative):
    return len(np.unique(representative))


def town(hills):
    """The gentlest place away from the edge."""
    row, column = np.unravel_index(hills.slope_deg[20:-20, 20:-20].argmin(), (hills.side - 40,) * 2)
    return shapely.get_coordinates(hills.points([row + 20], [column + 20]))


@pytest.mark.parametrize("jitter_m", [0, 15])
def test_a_pile_of_reports_leaves_the_map_as_good_as_without_it(tmp_path, jitter_m):
    hills = SimulatedTerrain(5, steep_spurs)
    real = hills.points(*hills.sample_landslides())
    clean = hills.assess(hills.study(tmp_path / "clean", real))
    pile = shapely.points(town(hills) + hills.rng.normal(0, jitter_m, (250, 2)))
    study = hills.study(tmp_path / "piled", [*real, *pile])
    hills.assess(study).assert_as_good_as(clean)
    assert "reports that are piled on one place as one landslide" in " ".join(prepare(study).input_log_lines)
    assert prepare(study.changed(corrections=Corrections.legacy_defaults())).landslide_count == 650


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("reports", "jitter_m"), [(3, 0), (8, 0.5), (30, 5), (100, 20), (300, 45), (20_000, 0)]
)
def test_a_pile_of_any_size_becomes_about_one_landslide(seed, reports, jitter_m):
    rng = np.random.default_rng(seed)
    representative = find_duplicate_points(
        np.vstack([scattered(rng), rng.normal(30_000, jitter_m, (reports, 2))])
    )
    assert representative[:300].tolist() == list(range(300))
    assert count_distinct(representative[300:]) <= 1 + reports // 100 * (jitter_m > 0)


def test_jitter_that_was_rounded_to_a_coarse_grid_is_one_pile():
    rng = np.random.default_rng(0)
    pile = 30 * rng.normal(1000, 1, (300, 2)).round()
    assert count_distinct(find_duplicate_points(np.vstack([scattered(rng), pile]))) == 301


def test_a_pile_does_not_take_in_the_landslides_beside_it():
    beside = [(5020, 5000), (5000, 5045), (4930, 5000)]
    xy = np.vstack([scattered(np.random.default_rng(0)), beside, [(5000, 5000)] * 300])
    assert count_distinct(find_duplicate_points(xy)) == 304


@pytest.mark.parametrize("seed", range(3))
def test_the_swarms_of_a_storm_each_count(seed):
    rng = np.random.default_rng(seed)
    swarms = scattered(rng, 40).repeat(50, axis=0) + rng.normal(0, 80, (2000, 2))
    assert count_distinct(find_duplicate_points(swarms)) == 2000


def test_a_small_site_full_of_landslides_is_no_pile():
    assert count_distinct(find_duplicate_points(np.random.default_rng(0).uniform(0, 150, (100, 2)))) == 100


def test_the_cells_of_a_large_landslide_are_no_pile():
    cells = 30_000 + 5.0 * np.argwhere(np.ones((12, 12)))
    assert (
        count_distinct(find_duplicate_points(np.vstack([scattered(np.random.default_rng(0)), cells]))) == 444
    )


def test_outlines_pile_up_only_where_they_overlap():
    rng = np.random.default_rng(0)
    centres = shapely.points(np.vstack([scattered(rng), rng.normal(30_000, 8, (60, 2))]))
    assert count_distinct(find_duplicate_shapes(shapely.buffer(centres, 0.5))) == 360
    assert count_distinct(find_duplicate_shapes(shapely.buffer(centres, 50))) == 301


def test_neighbours_in_one_wide_cell_each_count(tmp_path):
    hills = SimulatedTerrain(6)
    neighbours = shapely.points(town(hills) + 30 * np.array([(0, 0), (1, 0), (0, 1), (1, 1.5), (2, 0.3)]))
    study = hills.study(tmp_path, [*hills.points(*hills.sample_landslides(50)), *neighbours], cell_size=250)
    assert align_layers(study).inventory.count == 55


def dated(tmp_path, pile_years):
    hills = SimulatedTerrain(7)
    shapes = [
        *hills.points(*hills.sample_landslides(100)),
        *shapely.points(town(hills).repeat(len(pile_years), axis=0)),
    ]
    years = {"year": [2001] * 60 + [2011] * 40 + pile_years}
    inventory, validation = (
        {"path": "landslides.gpkg", "date": "year"},
        {"scheme": "temporal", "date": "2010-01-01"},
    )
    layers = align_layers(hills.study(tmp_path, shapes, years, inventory=inventory, validation=validation))
    return layers.training.count, layers.test.count


def test_a_pile_counts_in_the_period_of_its_first_report(tmp_path):
    assert dated(tmp_path / "both", [2012] * 50 + [2003] * 50) == (61, 40)
    assert dated(tmp_path / "late", [2012] * 100) == (60, 41)


def test_later_reports_do_not_affect_which_earlier_ones_are_merged(tmp_path):
    assert dated(tmp_path / "with", [2012] * 50 + [2003] * 2)[0] == dated(tmp_path / "without", [2003] * 2)[0]


def table_study(folder, table, more=""):
    table.to_csv(folder / "samples.csv", index=False)
    (folder / "study.toml").write_text(f'table = "samples.csv"\nlabel = "slid"\n{more}')
    return slopewise.Study.open(folder)


@pytest.mark.parametrize("placed", [True, False])
def test_the_piled_rows_of_a_table_count_once(tmp_path, placed):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(20, 5, (300, 2)), columns=["slope", "rain"]).assign(slid=[1, 0, 0] * 100)
    if placed:
        table[["x", "y"]] = scattered(rng) + np.array([400_000, 5_000_000])
    study = table_study(tmp_path, pd.concat([table, table.iloc[[0] * 80]]), f'crs = "{CRS}"' * placed)
    prepared = prepare(study)
    assert (prepared.landslide_count, len(prepared.samples)) == (100, 300)
    assert "Counted 81 reports" in " ".join(prepared.input_log_lines)
    assert prepare(study.changed(corrections=Corrections.legacy_defaults())).landslide_count == 180


def test_rows_that_are_equal_because_their_factors_are_classes_each_count(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(list("abc"), (300, 2)), columns=["rock", "cover"])
    assert prepare(table_study(tmp_path, table.assign(slid=[1, 0, 0] * 100))).landslide_count == 100
