"""A gap in a factor removes no ground and no landslide, and tells a model nothing."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
import tomli_w
from scipy import ndimage
from scipy.spatial import KDTree

import slopewise
from slopewise.geodata.gap_filling import fill_narrow_gaps
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import write_layer
from slopewise.storage.cache import Cache
from slopewise.study.scenarios import Scenario
from slopewise.study.settings.corrections import Corrections
from slopewise.workflow.maps.uncertainty import outside_applicability_mask
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.scenarios.run import run_scenario
from tests.flawed.cases import CRS, SimulatedTerrain, steep_and_shaded, steep_spurs

UNFILLED = Corrections(fill_gaps=False)


def with_soil(hills, folder, cells, gap, kind="continuous", **settings):
    """A study with one more factor, which has no bearing on the landslides and is missing in `gap`."""
    soil = hills.smooth_noise(5)
    soil = np.digitize(soil, [-1, 0, 1]) + 1.0 if kind == "categorical" else soil
    soil[gap] = np.nan
    folder.mkdir(exist_ok=True)
    hills.write_raster(folder / "soil.tif", soil)
    factors = [{"name": "soil", "path": "soil.tif", "kind": kind}]
    return hills.study(folder, hills.points(*cells), factors=factors, **settings)


def east_half(hills):
    return np.s_[:, hills.side // 2 :]


def scores_of(folder):
    with rasterio.open(folder / "susceptibility.tif") as raster:
        return raster.read(1)


@pytest.mark.parametrize("seed", range(3))
def test_a_missing_cell_takes_a_nearest_value_within_four_cells_whatever_the_strips(
    tmp_path, monkeypatch, seed
):
    rng, grid = np.random.default_rng(seed), Grid(None, 0, 0, 25, 60, 50)
    values = rng.permutation(grid.size).reshape(grid.shape).astype(np.float32)
    values[ndimage.gaussian_filter(rng.normal(size=grid.shape), 4) > 0] = np.nan
    heights = np.where(rng.random(grid.shape) < 0.1, np.nan, 1)
    layer, dem = (
        write_layer(tmp_path / name, grid, [(slice(None), array)])
        for name, array in (("layer.tif", values), ("dem.tif", heights))
    )
    monkeypatch.setattr(Grid.strips, "__defaults__", (7 * grid.width,))
    filled = fill_narrow_gaps(layer, dem, Cache(tmp_path / "cache")).read()

    known, gaps = np.argwhere(np.isfinite(values)), np.argwhere(np.isnan(values))
    nearest = KDTree(known).query(gaps)[0]
    is_filled = np.isfinite(filled[*gaps.T])
    np.testing.assert_array_equal(is_filled, (nearest <= 4) & np.isfinite(heights[*gaps.T]))
    donors = np.array([np.argwhere(values == value)[0] for value in filled[*gaps[is_filled].T]])
    np.testing.assert_allclose(np.hypot(*(donors - gaps[is_filled]).T), nearest[is_filled])
    np.testing.assert_array_equal(filled[*known.T], values[*known.T])


@pytest.mark.parametrize(
    ("seed", "law", "kind"), [(0, steep_and_shaded, "continuous"), (1, steep_spurs, "categorical")]
)
def test_holes_on_the_steep_landslides_leave_the_map_as_it_was(tmp_path, seed, law, kind):
    hills = SimulatedTerrain(seed, law)
    rows, columns = hills.sample_landslides()
    steep = hills.slope_deg[rows, columns] > np.quantile(hills.slope_deg[rows, columns], 0.3)
    study = with_soil(hills, tmp_path, (rows, columns), (rows[steep], columns[steep]), kind)
    holed = hills.assess(study)
    holed.assert_as_good_as(hills.assess(study.with_screening(["soil"], use=False)))
    assert holed.run.landslides == 400 and not prepare(study).has_wide_gaps
    assert f"soil.tif: Kept {steep.sum()} landslides where it has no value." in holed.run.input_log
    assert prepare(study.changed(corrections=UNFILLED)).landslide_count == 400 - steep.sum()


@pytest.mark.parametrize("kind", ["continuous", "categorical"])
def test_trees_cannot_find_the_landslides_by_wide_gaps_around_them(tmp_path, kind):
    hills = SimulatedTerrain(2)
    cells = hills.sample_landslides(60)
    clouds = np.zeros(hills.true_density.shape, bool)
    clouds[cells[0][:40], cells[1][:40]] = True
    study = with_soil(hills, tmp_path, cells, ndimage.distance_transform_edt(~clouds) < 8, kind)
    clouded = hills.assess(study, "boosting")
    without = hills.assess(study.with_screening(["soil"], use=False), "boosting")
    assert clouded.reported_auc <= without.reported_auc + 0.04 and clouded.true_auc >= without.true_auc - 0.03


@pytest.mark.parametrize("units", ["cells", "slope_units", "polygons"])
def test_half_a_layer_keeps_all_of_the_ground_and_the_rest_is_unfamiliar(tmp_path, units):
    hills = SimulatedTerrain(side=160)
    hills.heights[:20, :20] = hills.true_density[:20, :20] = np.nan
    chosen = {"kind": units}
    if units == "polygons":
        corners = np.mgrid[0:4000:250, 0:4000:250].reshape(2, -1) + np.array([[400_000], [5_096_000]])
        gpd.GeoSeries(shapely.box(*corners, *(corners + 250)), crs=CRS).to_file(tmp_path / "squares.gpkg")
        chosen["path"] = "squares.gpkg"
    elif units == "slope_units":
        chosen["threshold_m2"] = 50_000
    study = with_soil(hills, tmp_path, hills.sample_landslides(200), east_half(hills), units=chosen)
    assessment = hills.assess(study)
    assert assessment.mapped_share == 1 and assessment.run.landslides == 200
    assert np.isnan(scores_of(assessment.run.folder(study.results))[:20, :20]).all()
    assert any("soil.tif (soil) covers only 52%" in note for note in assessment.run.notes)
    unfamiliar = np.isfinite(outside_applicability_mask(study, assessment.run, prepare(study)).layer.read())
    assert (
        prepare(study).has_wide_gaps and not prepare(study.with_screening(["soil"], use=False)).has_wide_gaps
    )
    assert unfamiliar[:, 120:].all() and unfamiliar[:, :70].mean() < 0.2


def test_a_class_map_that_stops_where_the_search_did_does_not_make_the_rest_stable(tmp_path):
    hills = SimulatedTerrain()
    cells = hills.sample_landslides(where=np.arange(hills.side) < hills.side // 2)
    study = with_soil(hills, tmp_path, cells, east_half(hills), "categorical")
    columns = (prepare(study).samples.xy[:, 0] - 400_000) / hills.cell_m
    assert columns.max() < 0.55 * hills.side
    assessment = hills.assess(study)
    assert assessment.mapped_share == 1 and assessment.reported_auc <= assessment.true_auc + 0.04


def test_with_no_dem_the_ground_is_where_most_layers_and_the_slope_are(tmp_path):
    hills = SimulatedTerrain(side=120)
    hills.true_density[:, 90:] = 0
    rows, columns = hills.sample_landslides(100)
    slope, soil = hills.slope_deg.copy(), hills.smooth_noise(5)
    slope[:, 90:] = soil[:, 100:] = slope[rows, columns] = np.nan
    rasters = {"slope": slope, "soil": soil, "rain": hills.smooth_noise(30)}
    study = hills.study(tmp_path, hills.points(rows, columns), rasters=rasters).changed(dem=None)
    prepared = prepare(study)
    is_ground = np.isfinite(prepared.layers.land_mask.read())
    assert prepared.landslide_count == 100 and is_ground[:, :90].all() and not is_ground[:, 94:].any()


def test_a_saved_run_maps_the_gaps_of_another_area_and_says_so(tmp_path):
    own, other = SimulatedTerrain(0, side=120), SimulatedTerrain(1, side=120)
    study = with_soil(own, tmp_path / "own", own.sample_landslides(100), np.s_[:0])
    [run] = slopewise.run_study(study, models=["logistic"])
    target = with_soil(other, tmp_path / "other", other.sample_landslides(1), east_half(other))
    prediction = slopewise.predict(run.folder(study.results), target, tmp_path / "out")
    assert np.isfinite(scores_of(tmp_path / "out")).all()
    assert any("covers only 53%" in note and "average" in note for note in prediction.notes)
    with rasterio.open(tmp_path / "out" / "gaps.tif") as raster:
        marked = raster.read(1) == 1
    assert marked[:, 64:].all() and not marked[:, :64].any()
    slopewise.predict(run.folder(study.results), study, tmp_path / "out")
    assert not (tmp_path / "out" / "gaps.tif").exists()


def test_a_scenario_changes_filled_holes_and_leaves_wide_gaps(tmp_path):
    hills = SimulatedTerrain(side=120)
    wet = hills.smooth_noise(5)
    hills.true_density *= np.exp(wet / 2)
    wet[:, 60:] = wet[30, 30] = np.nan
    study = hills.study(tmp_path, hills.points(*hills.sample_landslides(200)), rasters={"wet": wet})
    [run] = slopewise.run_study(study, models=["logistic"])
    scenario = Scenario(name="Wetter", changes=[{"kind": "shift", "factor": "wet", "by": 0.5}])
    outcome = run_scenario(study, run, prepare(study), scenario)
    with rasterio.open(outcome.difference_path) as raster:
        change = np.nan_to_num(raster.read(1))
    assert change[30, 30] > 0 and not change[:, 64:].any()
    assert "Where wet has no value, nothing changes." in outcome.stats.notes


@pytest.mark.parametrize("column", ["depth", "rock", "slope"])
def test_blanks_that_favour_the_landslides_of_a_table_earn_nothing(tmp_path, column):
    rng, count = np.random.default_rng(0), 1500
    table = pd.DataFrame({name: rng.normal(size=count) for name in ("depth", "slope")})
    table["rock"] = rng.choice(["shale", "granite", "tuff"], count)
    table["landslide"] = rng.integers(2, size=count)
    table.loc[rng.random(count) < np.where(table["landslide"], 0.5, 0.1), column] = None
    table.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "study.toml").write_text(tomli_w.dumps({"table": "rows.csv", "label": "landslide"}))
    study = slopewise.Study.open(tmp_path)
    [told] = slopewise.run_study(study.changed(corrections=UNFILLED), models=["boosting"])
    [run] = slopewise.run_study(study, models=["boosting"])
    assert told.scores.test["auc"] > 0.66
    assert max(run.scores.test["auc"], run.baselines["Slope alone"].auc) < 0.57
