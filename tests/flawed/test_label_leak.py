"""A factor that gives the label away raises a question, and a strong honest one does not."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import ndimage
from scipy.stats import norm

from slopewise import Study
from slopewise.evaluation.leakage import measure_separation
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.questions import unanswered_questions
from tests.flawed.cases import CRS, SimulatedTerrain, steep_and_shaded, steep_spurs


def asked(study):
    return [
        question.about for question in unanswered_questions(prepare(study)) if question.kind == "label_leak"
    ]


def image_with_scars(hills, cells, radius=0, share=1.0):
    scars = np.zeros(hills.true_density.shape, bool)
    scars[cells] = hills.rng.random(len(cells[0])) < share
    scars = ndimage.distance_transform_edt(~scars) <= radius
    return np.where(scars, hills.rng.normal(0.3, 0.08, scars.shape), 0.7 + 0.07 * hills.smooth_noise(3))


def table_study(folder, **columns):
    pd.DataFrame(columns).to_csv(folder / "samples.csv", index=False)
    (folder / "study.toml").write_text('table = "samples.csv"\nlabel = "slid"\n')
    return Study.open(folder)


@pytest.mark.parametrize(("seed", "law", "count"), [(0, steep_and_shaded, 400), (1, steep_spurs, 15)])
def test_each_layer_that_shows_the_landslides_is_asked_about_and_no_other(tmp_path, seed, law, count):
    hills = SimulatedTerrain(seed, law)
    cells = hills.sample_landslides(count)
    rasters = {
        "ndvi": image_with_scars(hills, cells),
        "wide_scars": image_with_scars(hills, cells, radius=2),
        "partly_regrown": image_with_scars(hills, cells, share=0.75),
        "the_law": hills.true_density,
        "rain": hills.smooth_noise(30),
        "noise": hills.rng.normal(size=hills.true_density.shape),
    }
    distance = {"name": "dist_to_slide", "path": "scars.gpkg", "kind": "distance"}
    gpd.GeoSeries(hills.points(*cells), crs=CRS).buffer(5).to_file(tmp_path / "scars.gpkg")
    study = hills.study(
        tmp_path, hills.points(*cells), rasters=rasters, factors=[distance], terrain=["slope"]
    )
    assert asked(study) == ["ndvi", "wide_scars", "partly_regrown", "dist_to_slide"]


def test_leaving_the_scars_out_gives_the_clean_map(tmp_path):
    hills = SimulatedTerrain(2, steep_spurs)
    cells = hills.sample_landslides()
    clean = hills.assess(hills.study(tmp_path / "clean", hills.points(*cells)))
    study = hills.study(
        tmp_path / "scars", hills.points(*cells), rasters={"ndvi": image_with_scars(hills, cells)}
    )
    [question] = unanswered_questions(prepare(study))
    hills.assess(study.with_answer(question, "leave_out")).assert_as_good_as(clean)


def test_scars_are_found_on_slope_units_and_go_with_their_spread(tmp_path):
    hills = SimulatedTerrain(3)
    cells = hills.sample_landslides()
    rasters = {"ndvi": image_with_scars(hills, cells)}
    units = {"kind": "slope_units", "threshold_m2": 100_000}
    study = hills.study(tmp_path, hills.points(*cells), rasters=rasters, units=units, terrain=["slope"])
    [question] = unanswered_questions(prepare(study))
    factors = prepare(study.with_answer(question, "leave_out")).samples.factors
    assert [factor.name for factor in factors] == ["slope", "slope_spread"]


def test_a_polygons_count_is_left_out_unasked_and_its_coded_twin_is_asked_about(tmp_path):
    hills = SimulatedTerrain(4)
    rows, columns = hills.sample_landslides(200)
    study = hills.study(tmp_path, hills.points(rows, columns), terrain=["slope"])
    counts = np.bincount(rows // 10 * 24 + columns // 10, minlength=24 * 24)
    down, across = np.divmod(np.arange(len(counts)), 24)
    boxes = shapely.box(
        *hills.transform @ (across * 10, down * 10 + 10), *hills.transform @ (across * 10 + 10, down * 10)
    )
    codes = 2 * hills.rng.integers(4, size=len(counts)) + (counts > 0)
    gpd.GeoDataFrame({"n": counts, "survey": codes}, geometry=boxes, crs=CRS).to_file(tmp_path / "units.gpkg")
    prepared = prepare(
        study.changed(
            units={"kind": "polygons", "path": "units.gpkg"}, factors=[{"name": "n"}, {"name": "survey"}]
        )
    )
    [question] = unanswered_questions(prepared)
    assert (question.about, question.file) == ("survey", "units.gpkg")
    assert set(np.unique(question.figure.image)) == set(codes)
    assert any('Left out "n"' in line for line in prepared.input_log_lines)


def test_layers_that_tell_hills_from_a_wide_plain_are_not_asked_about(tmp_path):
    hills = SimulatedTerrain(5)
    on_hills = np.zeros(hills.true_density.shape, bool)
    on_hills[:36, :36] = True  # 2% of the ground
    hills.heights = np.where(on_hills, hills.heights, hills.heights.min())
    steepness = np.where(on_hills, hills.slope_deg, hills.rng.random(on_hills.shape))
    rasters = {"pendiente": steepness, "bedrock": 1.0 * on_hills}
    assert not asked(
        hills.study(tmp_path, hills.points(*hills.sample_landslides(60, on_hills)), rasters=rasters)
    )


def test_each_column_of_a_table_that_gives_the_label_away_is_asked_about(tmp_path):
    rng, slid = np.random.default_rng(0), np.arange(600) < 200
    noise = rng.normal(size=(4, len(slid)))
    leaks = {
        "number": np.cumsum(rng.integers(1, 5, len(slid))),
        "dist_to_slide": np.where(slid, 0, rng.exponential(300, len(slid))),
        "in_the_middle": np.where(slid, 0.1 * noise[0], noise[0] + np.sign(noise[0])),
        "code": 2 * rng.integers(5, size=len(slid)) + slid,
        "land_use": np.where(
            slid, rng.choice(["scar", "debris"], len(slid)), rng.choice(list("abc"), len(slid))
        ),
        "canopy": np.where(slid & (rng.random(len(slid)) < 0.9), np.nan, noise[1]),
    }
    study = table_study(tmp_path, slid=slid, strong=noise[2] + 2 * slid, noise=noise[3], **leaks)
    questions = unanswered_questions(prepare(study))
    assert [question.about for question in questions] == list(leaks)
    chart = questions[-1].figure
    assert chart.shares["Landslides"][chart.classes.index("blank")] == np.isnan(leaks["canopy"][slid]).mean()


@pytest.mark.parametrize("name", ["slope", "pendiente"])
def test_a_table_of_hills_beside_a_wide_plain_raises_no_question(tmp_path, name):
    rng, slid = np.random.default_rng(1), np.arange(2_000) < 500
    plain = ~slid & (rng.random(len(slid)) < 0.96)
    slope = np.where(plain, rng.random(len(slid)), rng.normal(25 + 6 * slid, 7))
    relief = np.where(plain, 5, 200) * rng.lognormal(0, 0.3, len(slid))
    assert not asked(table_study(tmp_path, slid=slid, relief=relief, **{name: slope}))


def test_a_dozen_landslides_raise_no_question_by_chance(tmp_path):
    rng, slid = np.random.default_rng(2), np.arange(72) < 12
    honest = {f"factor_{n}": rng.normal(n / 100 * slid) for n in range(150)}
    classes = {f"soil_class_{n}": rng.integers(20, size=len(slid)) for n in range(30)}
    assert not asked(table_study(tmp_path, slid=slid, **honest, **classes))


@pytest.mark.parametrize("distance", [2.0, 3.0, 4.0])
def test_d_prime_is_the_distance_between_two_normal_distributions(distance):
    values = norm.ppf(np.linspace(0, 1, 50_002)[1:-1])
    separation = measure_separation(values - distance, values, is_categorical=False, limits={0.4: 0.1})
    assert separation.d_prime == pytest.approx(distance, abs=0.05)
