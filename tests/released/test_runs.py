"""The runs of a release open whole."""

import json

import numpy as np
import pandas as pd
import pytest
import rasterio

import slopewise
from slopewise import InputError, Study
from slopewise.study.runs.history import TrainingHistory
from slopewise.study.runs.predictions import load_predictions
from slopewise.study.runs.reading import EARLIER_VERSION_WARNING, read_runs
from slopewise.study.scenarios import read_scenarios
from slopewise.study.settings.corrections import Corrections
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.prepare import prepared as prepared_module
from slopewise.workflow.prepare import steps
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.runs.comparison import compare_runs
from slopewise.workflow.runs.earlier_versions import restore_prepared
from slopewise.workflow.runs.management import rename_run
from slopewise.workflow.runs.results_folder import current_run, open_results
from slopewise.workflow.scenarios.run import run_scenario
from tests.simulated import write_raster_like
from tests.study.test_fingerprint import crs_answers, toggle_write_ahead_log, write_gdal_statistics

STUDIES = "cells", "units", "units-off", "table"


def cells_of(path):
    with rasterio.open(path) as raster:
        return raster.read(1)


def next_method(monkeypatch):
    """A release in which the same study gives other samples and folds."""
    gather, fold = steps.build_samples, prepared_module.make_folds
    monkeypatch.setattr("slopewise.versions.METHOD_VERSION", 99)
    monkeypatch.setattr("slopewise.units.cells.BACKGROUND_LIMITS", (9_000, 9_000))
    monkeypatch.setattr(steps, "build_samples", lambda u, s, seed, *rest: gather(u, s, seed + 1, *rest))
    monkeypatch.setattr(prepared_module, "make_folds", lambda s, how, seed: fold(s, how, seed + 1))


@pytest.mark.parametrize("name", STUDIES)
def test_runs_keep_their_scores_and_curves_and_looking_writes_nothing(made_by_release, name):
    folder = made_by_release / name
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    study, recorded = Study.open(folder), json.loads((made_by_release / "runs.json").read_text())
    comparison = compare_runs(study)
    runs = {f"{name}/results/{run.name}": run for run in comparison.usable}
    assert runs.keys() == {key for key in recorded if key.startswith(f"{name}/")}
    assert comparison.earlier == comparison.usable
    for key, run in runs.items():
        stored = run.model_dump(mode="json")
        assert {field: stored[field] for field in recorded[key]} == recorded[key]
        assert len(load_predictions(run.folder(study.results), "test").score) > 100
        assert TrainingHistory.load(run.folder(study.results)).points or run.model != "mlp"
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before


@pytest.mark.parametrize("name", STUDIES[:3])
def test_predict_gives_the_runs_own_maps(made_by_release, tmp_path, name):
    for run in (made_by_release / name / "results").glob("*/run.json"):
        slopewise.predict(run.parent, made_by_release / name, tmp_path)
        np.testing.assert_array_equal(cells_of(tmp_path / "zones.tif"), cells_of(run.with_name("zones.tif")))


@pytest.mark.parametrize(
    ("name", "is_next_method"), [("cells", True), ("units-off", False), ("table", False)]
)
def test_the_report_has_the_runs_scores_maps_and_scenarios(
    released, tmp_path, monkeypatch, name, is_next_method
):
    if is_next_method:
        next_method(monkeypatch)
    folder, out = released(name), tmp_path / "report"
    slopewise.write_report(folder, out, run="logistic")
    run = next(run for run in read_runs(folder / "results") if run.name == "logistic")
    sheets = pd.read_excel(out / "tables.xlsx", sheet_name=None, engine="openpyxl")
    assert sheets["Held-out scores"]["AUC"][0] == pytest.approx(run.scores.held_out.auc)
    assert EARLIER_VERSION_WARNING in sheets["About"]["Text"].tolist()
    if name != "table":
        assert (out / "gis/zones.tif").read_bytes() == (folder / "results/logistic/zones.tif").read_bytes()
        assert len(sheets["Scenarios"]) == 1


@pytest.mark.parametrize("name", ["cells", "units"])
def test_after_a_change_of_method_a_run_gives_the_same_answers(released, monkeypatch, cache, name):
    def answers(study):
        run, prepared = current_run(study, "logistic"), prepare(study)
        outcome = run_scenario(study, run, prepared, read_scenarios(study)[0])
        samples = restore_prepared(study, run, prepared).samples
        explanation = slopewise.explain_run(study, run.name, keep=False)
        zones = cells_of(classify_zones(study, run, prepared).path)
        return (
            samples.values,
            samples.scorable,
            zones,
            cells_of(outcome.difference_path),
            explanation.model_dump(),
        )

    study = Study.open(released(name)).changed(zones={"classes": 3})
    before = answers(study)
    next_method(monkeypatch)
    np.testing.assert_equal(answers(Study(study.path, study.settings, cache)), before)


def test_a_run_is_reported_although_todays_method_refuses_its_study(released, tmp_path, monkeypatch):
    def refusing(study):
        if study.settings.corrections != Corrections.legacy_defaults():
            raise InputError("Too few landslides are left once piled reports count as one.")
        return from_table(study)

    from_table = steps._from_table
    monkeypatch.setattr(steps, "_from_table", refusing)
    assert tmp_path / "report.html" in slopewise.write_report(released("table"), tmp_path, run="logistic")


def test_old_and_new_runs_are_not_ranked_together(released):
    study = Study.open(released("table"))
    [new] = slopewise.run_study(study, models=["frequency_ratio"])
    comparison = compare_runs(study)
    assert comparison.current == comparison.comparable_runs(new) == [new] and not comparison.stale
    assert {run.name for run in comparison.comparable_runs(comparison.earlier[0])} == {"logistic", "mlp"}
    assert set(pd.read_csv(study.results / "metrics.csv")["run"]) == {"frequency_ratio"}


@pytest.mark.parametrize("name", ["cells", "units"])
def test_the_old_defaults_repeat_a_released_run_and_may_replace_it(released, name):
    study = Study.open(released(name)).changed(corrections=Corrections.legacy_defaults())
    old = current_run(study, "logistic")
    [again] = slopewise.run_study(study, models=["logistic"])
    assert again.scores.held_out.auc == pytest.approx(old.scores.held_out.auc)


def test_once_anything_is_written_a_released_run_no_longer_goes_by_bytes(released):
    study = Study.open(released("units"))
    rename_run(study, current_run(study), "first")
    toggle_write_ahead_log(study, "landslides.gpkg")
    assert current_run(study).name == "first"


def test_statistics_and_the_default_scheme_spelt_out_leave_a_released_run_current(released):
    study = Study.open(released("cells")).changed(validation={"scheme": "spatial"})
    write_gdal_statistics(study)
    assert len(compare_runs(study).usable) == 2


@pytest.mark.parametrize("side_file", [False, True])
def test_a_released_run_names_the_file_that_changed(released, side_file):
    study = Study.open(released("units"))
    if side_file:
        (study.folder / "pga.tif.aux.xml").write_text(
            '<PAMDataset><PAMRasterBand band="1"><Scale>2</Scale></PAMRasterBand></PAMDataset>'
        )
    else:
        write_raster_like(study.folder / "pga.tif", study.folder / "pga.tif", lambda values: values * 2)
    with pytest.raises(InputError, match=r"changed since the run 'logistic': the file pga\.tif\."):
        current_run(study, "logistic")


def test_an_answer_that_places_a_file_elsewhere_makes_a_released_run_stale(released):
    study = Study.open(released("table")).changed(answers=crs_answers("samples.csv", "EPSG:32644"))
    assert compare_runs(study).stale_reason() == "table.crs (was not set, now EPSG:32644)"


def test_a_released_run_keeps_the_answer_that_places_an_exposure_file(released):
    study = Study.open(released("cells")).changed(answers=crs_answers("buildings.gpkg", "EPSG:32646"))
    then = restore_prepared(study, current_run(study, "logistic"), prepare(study)).study
    assert then.source(then.settings.exposure.buildings).crs == "EPSG:32646"


def test_results_under_out_open_after_a_move(made_by_release):
    study = open_results(made_by_release / "apart/out")
    assert study.folder == made_by_release / "apart/study" and not current_run(study).changes(study)


def test_the_settings_of_a_released_ensemble_do_not_discount_clusters(made_by_release):
    study = Study.open(made_by_release / "cells")
    run = current_run(study, "ensemble")
    [entry] = run.settings(run.folder(study.results)).models
    assert not entry.plan().settings.discount_clusters
