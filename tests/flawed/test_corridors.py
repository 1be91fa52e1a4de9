"""Landslides that cluster along a feature raise a question, and each answer does what it says."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

import slopewise
from slopewise.errors import InputError
from slopewise.questions import QuestionError
from slopewise.sampling.corridors import find_corridor
from slopewise.study.scenarios import Scenario
from slopewise.workflow.maps.masks import unsearched_mask
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.questions import unanswered_questions
from slopewise.workflow.scenarios.run import run_scenario
from tests.flawed.cases import CRS, SimulatedTerrain, steep_and_shaded, steep_spurs

ROADS = 30, 120, 200
ROW = np.indices((SimulatedTerrain.side, SimulatedTerrain.side))[0]
DISTANCE_M = np.abs(ROW[..., None] - ROADS).min(axis=-1) * SimulatedTerrain.cell_m
IN_SIGHT, FADING = DISTANCE_M <= 200, np.exp(-DISTANCE_M / 120) + 0.01
FACTOR = {"name": "to_road", "path": "roads.gpkg", "kind": "distance"}


def study_of(hills, folder, seen, **settings):
    folder.mkdir(exist_ok=True)
    roads = [shapely.LineString(hills.points([row, row], [0, hills.side - 1])) for row in ROADS]
    gpd.GeoSeries(roads, crs=CRS).to_file(folder / "roads.gpkg")
    return hills.study(
        folder, hills.points(*hills.sample_landslides(500, seen)), factors=[FACTOR], **settings
    )


def answered(study, answer):
    [question] = unanswered_questions(prepare(study))
    study = study.with_answer(question, answer)
    assert not unanswered_questions(prepare(study))
    return study


def scores_of(folder):
    with rasterio.open(folder / "susceptibility.tif") as raster:
        return raster.read(1)


@pytest.mark.parametrize("units", ["cells", "slope_units"])
def test_training_stops_at_a_question_that_names_the_factor_and_the_corridor(tmp_path, units):
    study = study_of(SimulatedTerrain(), tmp_path, IN_SIGHT, terrain=["slope"], units={"kind": units})
    with pytest.raises(QuestionError, match=r'cluster where "to_road" is small: 100% .* 200 m or less'):
        slopewise.run_study(study, models=["logistic"])


@pytest.mark.parametrize(("seed", "law", "seen"), [(0, steep_and_shaded, IN_SIGHT), (1, steep_spurs, FADING)])
def test_either_answer_that_people_looked_there_gives_the_map_of_a_clean_study(tmp_path, seed, law, seen):
    hills = SimulatedTerrain(seed, law)
    clean = hills.assess(study_of(hills, tmp_path / "clean", 1))
    study = study_of(hills, tmp_path / "roads", seen)
    for answer in "corridor", "hold_constant":
        assessment = hills.assess(answered(study, answer))
        assessment.assert_as_good_as(clean)
        assert '"to_road"' in assessment.run.notes[0]


def test_a_road_that_causes_landslides_is_learnt_on_all_of_the_ground(tmp_path):
    hills = SimulatedTerrain()
    hills.true_density *= IN_SIGHT
    study = answered(study_of(hills, tmp_path, 1, terrain=["slope"]), "cause")
    assessment = hills.assess(study)
    assert prepare(study).layers.searched_area is None
    assert assessment.true_auc > 0.9 and assessment.reported_auc == pytest.approx(
        assessment.true_auc, abs=0.02
    )


def test_the_corridor_is_the_searched_ground_until_the_factor_is_switched_on_again(tmp_path):
    study = answered(study_of(SimulatedTerrain(), tmp_path, IN_SIGHT, terrain=["slope"]), "corridor")
    prepared = prepare(study)
    assert (np.isfinite(unsearched_mask(study, prepared).layer.read()) == ~IN_SIGHT).all()
    assert [factor.name for factor in prepared.samples.factors] == ["slope"]
    assert unanswered_questions(prepare(study.with_screening(["to_road"], use=True)))


def test_a_held_factor_does_not_affect_the_map_a_prediction_or_a_scenario(tmp_path):
    hills = SimulatedTerrain()
    study = answered(study_of(hills, tmp_path / "own", FADING, terrain=["slope"]), "hold_constant")
    study.save()
    [run] = slopewise.run_study(study, models=["logistic"])
    folder, prepared = run.folder(study.results), prepare(study)
    by_slope = scores_of(folder).ravel()[prepared.layers.factors["slope"].read().argsort(axis=None)]
    assert (np.diff(by_slope) > -1e-6).all()

    other = hills.study(
        tmp_path / "other", hills.points(*hills.sample_landslides()), rasters={"to_road": 9e4 + ROW}
    )
    prediction = slopewise.predict(folder, other, tmp_path / "out")
    assert np.allclose(scores_of(tmp_path / "out"), scores_of(folder))
    assert "to_road" not in " ".join(prediction.notes)

    scenario = Scenario(name="further", changes=[{"kind": "scale", "factor": "to_road", "percent": 50}])
    with pytest.raises(InputError, match="held constant"):
        run_scenario(study, run, prepared, scenario)


def test_roads_that_only_raise_the_odds_or_that_keep_to_the_steep_ground_raise_no_question(tmp_path):
    hills = SimulatedTerrain()
    assert not unanswered_questions(
        prepare(study_of(hills, tmp_path / "odds", 1 + 2 * IN_SIGHT, terrain=["slope"]))
    )
    hills.heights = 2000 + (hills.heights - 2000) * np.clip(2 - DISTANCE_M / 200, 0.1, 1)
    slope_deg = np.degrees(np.arctan(np.hypot(*np.gradient(hills.heights, hills.cell_m))))
    hills.true_density = steep_and_shaded(slope_deg, 0, 0)
    assert not unanswered_questions(prepare(study_of(hills, tmp_path / "steep", 1, terrain=["slope"])))


@pytest.mark.parametrize("count", [10, 30, 300])
def test_landslides_at_random_have_no_corridor(count):
    rng = np.random.default_rng(count)
    ground = rng.exponential(500, 2000)
    assert not any(find_corridor(rng.choice(ground, count), ground, np.ones(2000)) for _ in range(300))


def test_a_table_is_asked_about_a_column_of_distances_and_keeps_the_rows_of_the_corridor(tmp_path):
    rng = np.random.default_rng(0)
    distance = np.r_[rng.uniform(0, 300, 200), rng.uniform(0, 2000, 800)]
    columns = {"dist_road": distance, "slope": rng.uniform(0, 40, 1000), "slid": np.arange(1000) < 200}
    pd.DataFrame(columns).astype(float).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "study.toml").write_text('table = "rows.csv"\nlabel = "slid"')
    study = slopewise.Study.open(tmp_path)
    assert len(prepare(answered(study, "corridor")).samples) == (distance <= 300).sum()
    for answer in "corridor", "hold_constant":
        [run] = slopewise.run_study(answered(study, answer), models=["forest"])
        assert run.scores.test["auc"] == pytest.approx(0.5, abs=0.08)
