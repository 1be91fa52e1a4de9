"""A model that learns on the cells inside slope units or polygons, and is scored on those units."""

import json
import shutil
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
import torch

import slopewise
from slopewise import ModelEntry, Study
from slopewise.errors import InputError
from slopewise.evaluation.validation import cross_validate
from slopewise.storage.cache import Cache
from slopewise.study.runs.predictions import load_predictions
from slopewise.study.runs.reading import find_run
from slopewise.terrain.context.factors import CONTEXT_FACTORS
from slopewise.units import slope_units
from slopewise.workflow.maps.held_out_samples import read_held_out_scores
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.prepare.cells_of_units import prepare_cells
from slopewise.workflow.prepare.model_inputs import entry_inputs
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.runs.comparison import compare_runs
from slopewise.workflow.runs.trained import load_trained_run

CPU = torch.device("cpu")
ENSEMBLE = ModelEntry(model="ensemble", networks=1, trees=4)
ON_CELLS = ModelEntry(model="logistic", learn_on="cells", name="on cells")


def read(folder, name="susceptibility"):
    with rasterio.open(folder / f"{name}.tif") as dataset:
        return dataset.read(1)


def mean_odds(scores, numbers):
    """Each unit's score, by its number."""
    odds = pd.Series(scores.ravel() / (1 - scores.ravel()), dtype=float).groupby(numbers.ravel()).mean()
    return odds / (1 + odds)


@pytest.fixture(scope="module")
def study(valley, tmp_path_factory):
    folder = shutil.copytree(valley, tmp_path_factory.mktemp("units") / "valley")
    study = Study.open(folder).changed(
        units={"kind": "slope_units", "threshold_m2": 100_000},
        validation={"folds": 3},
        models=[ENSEMBLE, ON_CELLS, ModelEntry(model="logistic")],
    )
    study.save()
    slopewise.run_study(study)
    return study


@pytest.fixture(scope="module")
def prepared(study):
    return prepare(study)


@pytest.fixture
def undated(valley, tmp_path):
    """A copy of the valley whose runs skip the test on the latest period."""
    study = Study.open(shutil.copytree(valley, tmp_path / "valley"))
    return study.changed(inventory=study.settings.inventory.path, validation={"folds": 2})


def test_the_ensemble_learns_on_cells_with_their_context_and_other_models_on_units(study, prepared):
    def factors(name):
        trained = load_trained_run(study, find_run(study, name), prepared)
        return {factor.name for factor in trained.final.encoder.factors}

    assert [run.averages_cells for run in slopewise.read_runs(study.results)] == [True, True, False]
    assert factors("ensemble") - factors("on cells") == set(CONTEXT_FACTORS)
    assert "slope_spread" in factors("logistic") - factors("on cells")
    assert entry_inputs(prepared, ModelEntry(model="ensemble", learn_on="units")) is prepared


def test_a_unit_is_mapped_with_the_mean_of_its_cells_odds(study, prepared):
    folder, numbers = study.results / "ensemble", prepared.study_units.unit_map.numbers()
    expected = mean_odds(read(folder, "cell_susceptibility"), numbers).loc[numbers[numbers > 0]]
    np.testing.assert_allclose(read(folder)[numbers > 0], expected, atol=1e-6)


def test_a_units_held_out_score_is_that_of_its_cells_by_its_folds_model(study, prepared):
    run, numbers = find_run(study, "ensemble"), prepared.study_units.unit_map.numbers()
    trained, held_out = load_trained_run(study, run, prepared), read_held_out_scores(study, run)
    cells = np.flatnonzero(trained.prepared.mapped_units.locate(np.arange(numbers.size)) >= 0)
    values = trained.prepared.mapped_units.values(cells)
    for fold, pipeline in enumerate(trained.fold_pipelines):
        rows = prepared.folds.fold == fold
        by_number = mean_odds(pipeline.predict(values, CPU), numbers.flat[cells])
        np.testing.assert_allclose(held_out[rows], by_number.loc[prepared.samples.ids[rows] + 1], atol=1e-5)


def test_it_is_scored_on_the_same_units_and_folds_as_a_model_of_units(study):
    ours, theirs = (load_predictions(study.results / name, "test") for name in ("ensemble", "logistic"))
    for column in ("landslides", "area_m2", "fold", "block"):
        np.testing.assert_array_equal(getattr(ours, column), getattr(theirs, column))
    assert len(compare_runs(study).comparable_runs(find_run(study, "ensemble"))) == 3
    assert find_run(study, "ensemble").scores.test["kappa"] > 0.2  # so its thresholds suit units
    assert find_run(study, "ensemble").latest.later == find_run(study, "logistic").latest.later


@pytest.mark.parametrize(
    "validation",
    [{}, {"scheme": "random"}, {"scheme": "holdout"}, {"scheme": "temporal", "date": "2022-01-01"}],
    ids=str,
)
def test_each_cell_is_held_out_with_its_unit(study, validation):
    units = prepare(study.changed(validation=validation))
    cells = prepare_cells(units)
    numbers = units.study_units.unit_map.numbers().flat[units.grid.cells_at(cells.samples.xy)]
    held_out = pd.Series(units.folds.fold).groupby(units.samples.ids + 1).max()
    if validation.get("scheme") == "temporal":
        assert np.array_equal(cells.folds.fold < 0, cells.samples.trainable)
        learnt = cells.samples.trainable[cells.samples.site_rows]
        assert cells.samples.sites.dates[learnt].max() < np.datetime64("2022-01-01")
    else:
        np.testing.assert_array_equal(cells.folds.fold, held_out.loc[numbers])


def test_the_labels_of_a_fold_change_neither_its_scores_nor_its_threshold(prepared):
    inputs, fold = entry_inputs(prepared, ENSEMBLE), prepared.folds.fold

    def shuffled(samples, rows):
        landslides = samples.landslides.copy()
        landslides[rows] = np.random.default_rng(0).permutation(landslides[rows])
        return replace(samples, landslides=landslides)

    samples, folds = inputs.scored_samples, replace(prepared.folds, fold=np.where(fold == 0, 0, -1))
    cells = replace(samples.cells, samples=shuffled(inputs.samples, inputs.folds.fold == 0))
    before, after = (
        cross_validate([inputs.recipe(ENSEMBLE)], one, folds, seed=0, device=CPU)[0].predictions["test"]
        for one in (samples, replace(shuffled(samples, fold == 0), cells=cells))
    )
    assert not np.array_equal(before.landslides, after.landslides)
    np.testing.assert_array_equal(before.score, after.score)
    np.testing.assert_array_equal(before.threshold, after.threshold)


def test_every_other_way_of_scoring_takes_the_run_as_it_was_trained(study):
    capture = find_run(study, "on cells").scores.held_out.capture
    for entry in study.settings.models[1:]:
        sweep = slopewise.run_experiment(
            "unit-scale", study.changed(models=[entry]), models=["logistic"], values=[100_000]
        )
        assert sweep.table()["capture"].item() == pytest.approx(
            find_run(study, entry.run_name).scores.held_out.capture
        )
    assert slopewise.compare_splits(study, ["on cells"])["on cells"].random == pytest.approx(
        capture, abs=0.05
    )
    scores = slopewise.score_by_protocol(study, "on cells", "bbo-mlp")
    assert len(scores) == 3
    assert min(score.auc for score in scores) > 0.6
    importances = slopewise.explain_run(study, "on cells").importances
    assert importances[0].loss > 0.02


def test_its_own_area_gets_its_own_maps_and_a_table_is_refused(study, valley, tmp_path):
    folder = study.results / "ensemble"
    slopewise.predict(folder, Study.open(valley).changed(inventory=None, area=None), tmp_path / "out")
    for raster in ("susceptibility", "cell_susceptibility"):
        np.testing.assert_allclose(read(tmp_path / "out", raster), read(folder, raster), atol=1e-6)
    (tmp_path / "rows.csv").write_text("slope\n1\n2\n")
    (tmp_path / "study.toml").write_text('table = "rows.csv"')
    with pytest.raises(InputError, match="a table, which has no cells"):
        slopewise.predict(folder, tmp_path, tmp_path / "rows")


def test_a_polygons_own_columns_reach_its_cells(undated, tmp_path):
    grid = prepare(undated).grid
    west, south, east, north = grid.bounds
    step = (east - west) / 13
    boxes = [
        shapely.box(x, y, x + step, y + step)
        for x in np.linspace(west, east, 13, endpoint=False)
        for y in np.linspace(south, north, 13, endpoint=False)[1:]
    ]
    rng = np.random.default_rng(0)
    depth = np.where(rng.random(len(boxes)) < 0.1, np.nan, rng.uniform(1, 5, len(boxes)))
    columns = {"depth": depth, "owner": rng.choice(["state", "private"], len(boxes))}
    gpd.GeoDataFrame(columns, geometry=boxes, crs=grid.crs).to_file(undated.folder / "parcels.gpkg")
    study = undated.changed(
        units={"kind": "polygons", "path": "parcels.gpkg"}, factors=[{"name": name} for name in columns]
    )
    units = prepare(study)
    cells, numbers = prepare_cells(units).mapped_units, units.study_units.unit_map.numbers()
    np.testing.assert_allclose(cells.layers["depth"].read(), np.r_[np.nan, depth][numbers], rtol=1e-6)
    assert set(cells.layers["owner"].classes) == {"state", "private"}

    folder = slopewise.run_study(study, models=[ON_CELLS])[0].folder(study.results)
    assert np.array_equal(np.isfinite(read(folder)), numbers > 0)
    slopewise.predict(folder, study, tmp_path / "out")
    np.testing.assert_allclose(read(tmp_path / "out"), read(folder), atol=1e-6)

    [run] = slopewise.run_study(study.changed(terrain=[]), models=[ON_CELLS])
    assert not run.averages_cells
    assert "learnt on the units and not on cells" in " ".join(run.notes)


def test_a_run_on_an_earlier_automatic_scale_keeps_its_units(undated, monkeypatch, tmp_path):
    study = undated.changed(units={"kind": "slope_units"})
    with monkeypatch.context() as patch:
        patch.setattr(slope_units, "automatic_threshold", lambda *_: 300_000.0)
        earlier = replace(study, cache=Cache(tmp_path / "earlier"))
        slopewise.run_study(earlier, models=[ModelEntry(model="logistic", name="old")])
    path = study.results / "old" / "run.json"
    record = json.loads(path.read_text())
    del record["fingerprint"]["settings"]["automatic_scale_version"]
    path.write_text(json.dumps(record))
    slopewise.run_study(study, models=["logistic"])

    runs = compare_runs(study)
    assert [[run.name for run in runs.comparable_runs(one)] for one in runs.usable] == [["logistic"], ["old"]]
    rezoned = study.changed(zones={"classes": 3})
    assert classify_zones(rezoned, find_run(study, "old"), prepare(study)).unit_map.threshold_m2 == 300_000
    assert slopewise.map_zones(rezoned, "logistic").unit_map.threshold_m2 < 300_000
    wetter = slopewise.Scenario(name="Wetter", changes=[slopewise.Scale(factor="rainfall", percent=10)])
    assert slopewise.map_scenario(study, "old", wetter).before.unit_map.threshold_m2 == 300_000
