import numpy as np
import pandas as pd
import pytest
import rasterio
import torch

import slopewise
from slopewise.errors import CancelledError, InputError
from slopewise.pipelines.pipeline import Pipeline
from slopewise.study.folder import Study
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.runs.comparison import compare_runs
from slopewise.workflow.runs.management import delete_run, read_run_entry, rename_run
from tests.simulated import copy_study_to


def scores_of(folder):
    with rasterio.open(folder / "susceptibility.tif") as raster:
        return raster.read(1)


def test_a_run_writes_metrics_and_cloud_optimized_maps(trained_valley):
    metrics = pd.read_csv(trained_valley / "results" / "metrics.csv")
    assert ",".join(metrics) == "run,part,auc,accuracy,kappa,f1,mcc,mse,mae,rmse"
    assert metrics[["run", "part"]].agg(" ".join, axis=1).tolist() == [
        "logistic train",
        "logistic test",
        "mlp train",
        "mlp test",
    ]
    for name in ("susceptibility.tif", "zones.tif"):
        with (
            rasterio.open(trained_valley / "results" / "mlp" / name) as made,
            rasterio.open(trained_valley / "dem.tif") as dem,
        ):
            assert (made.transform, made.crs, made.tags(ns="IMAGE_STRUCTURE")["LAYOUT"]) == (
                dem.transform,
                dem.crs,
                "COG",
            )


def test_the_map_is_the_saved_model_at_every_sample(trained_valley):
    samples, folder = prepare(Study.open(trained_valley)).samples, trained_valley / "results" / "mlp"
    with rasterio.open(folder / "susceptibility.tif") as raster:
        mapped = raster.read(1)[rasterio.transform.rowcol(raster.transform, *samples.xy.T)]
    np.testing.assert_allclose(
        mapped, Pipeline.load(folder / "model").predict(samples.values, torch.device("cpu")), atol=1e-5
    )


def test_a_runs_own_settings_repeat_it_exactly_and_another_seed_does_not(trained_valley, tmp_path):
    original = trained_valley / "results" / "mlp"
    slopewise.run_study(original / "settings.toml", tmp_path / "again")
    slopewise.run_study(Study.open(trained_valley).changed(seed=1), tmp_path / "other", ["mlp"])
    np.testing.assert_array_equal(scores_of(tmp_path / "again" / "mlp"), scores_of(original))
    assert not np.allclose(
        scores_of(tmp_path / "other" / "mlp"), scores_of(original), atol=0.01, equal_nan=True
    )


def test_a_cancelled_run_leaves_the_earlier_one_whole(trained_valley, tmp_path):
    def cancel_while_mapping(event):
        if event.stage == "Mapping":
            raise CancelledError

    study = copy_study_to(trained_valley, tmp_path)
    before = {path: path.read_bytes() for path in study.results.rglob("*") if path.is_file()}
    with pytest.raises(CancelledError):
        slopewise.run_study(study.changed(seed=5), models=["logistic"], report=cancel_while_mapping)
    assert {path: path.read_bytes() for path in study.results.rglob("*") if path.is_file()} == before


def test_a_run_never_replaces_a_folder_of_the_users(valley, tmp_path):
    (tmp_path / "logistic").mkdir()
    (tmp_path / "logistic" / "thesis.txt").write_text("mine")
    with pytest.raises(InputError, match="in the way"):
        slopewise.run_study(valley, tmp_path, ["logistic"])


def test_runs_on_other_folds_are_stale_and_leave_the_table(trained_valley, tmp_path):
    study = copy_study_to(trained_valley, tmp_path, validation={"folds": 4})
    slopewise.run_study(study, models=[read_run_entry(study, compare_runs(study).stale[0])])
    comparison = compare_runs(study)
    assert [[run.name for run in runs] for runs in (comparison.current, comparison.stale)] == [
        ["logistic"],
        ["mlp"],
    ]
    assert set(pd.read_csv(study.results / "metrics.csv")["run"]) == {"logistic"}


def test_runs_are_renamed_to_any_text_and_deleted(trained_valley, tmp_path):
    study = copy_study_to(trained_valley, tmp_path)
    logistic, mlp = slopewise.read_runs(study.results)
    with pytest.raises(InputError, match="taken"):
        rename_run(study, mlp, "LOGISTIC")
    rename_run(study, mlp, "=../a")
    delete_run(study, logistic)
    [run] = compare_runs(study).current
    assert run.name == read_run_entry(study, run).run_name == "=../a"
    assert run.folder(study.results).parent == study.results
    assert set(pd.read_csv(study.results / "metrics.csv")["run"]) == {"'=../a"}


def test_the_papers_protocol_inflates_the_score_and_is_kept_out_of_the_metrics(trained_valley, tmp_path):
    study = copy_study_to(trained_valley, tmp_path)
    before = (study.results / "metrics.csv").read_text()
    strict, split, whole = slopewise.score_by_protocol(study, "logistic", "pso-dbn")
    assert strict.auc < split.auc < whole.auc - 0.05
    assert (study.results / "metrics.csv").read_text() == before


def test_the_valleys_true_model_shows_in_what_a_run_relies_on(trained_valley, tmp_path):
    explanation = slopewise.explain_run(copy_study_to(trained_valley, tmp_path), "mlp")
    assert "slope" in [one.factor for one in explanation.importances[:3]]
    slope = next(curve for curve in explanation.responses if curve.factor == "slope")
    assert slope.scores[0] < max(slope.scores) - 0.1
