import shutil

import numpy as np
import pytest
import rasterio
import torch

import slopewise
from slopewise.study.folder import Study
from slopewise.terrain.context.factors import CONTEXT_FACTORS
from slopewise.workflow.prepare.model_inputs import with_context_factors
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.runs.trained import load_trained_run


@pytest.fixture(scope="module")
def study(valley):
    return Study.open(valley)


def added(study):
    prepared = prepare(study)
    return with_context_factors(prepared, "ensemble").samples.factors[len(prepared.samples.factors) :]


def test_context_adds_columns_to_the_same_rows_and_folds(study):
    plain = prepare(study)
    wider, own = with_context_factors(plain, "ensemble"), len(plain.samples.factors)
    assert [(one.name, one.family) for one in wider.samples.factors[own:]] == [
        (name, factor.family) for name, factor in CONTEXT_FACTORS.items()
    ]
    np.testing.assert_array_equal(wider.samples.values[:, :own], plain.samples.values)
    np.testing.assert_array_equal(wider.folds.fold, plain.folds.fold)
    assert np.isfinite(wider.samples.values[:, own:]).all()
    assert wider.mapped_units.factors == wider.samples.factors
    np.testing.assert_array_equal(
        wider.mapped_units.values(wider.grid.cells_at(wider.samples.xy)), wider.samples.values
    )
    assert with_context_factors(wider, "ensemble") is wider
    assert with_context_factors(plain, "logistic") is plain


def test_only_terrain_factors_in_use_get_context(study):
    assert {one.family for one in added(study.changed(terrain=["slope", "twi", "aspect"]))} == {
        "slope",
        "twi",
    }
    assert "slope" not in {one.family for one in added(study.with_screening(["slope"], use=False))}
    assert not added(study.changed(terrain=[]))


def test_a_users_layer_gets_no_context_and_keeps_its_name(study):
    own = [{"name": name, "path": "pga.tif", "kind": "continuous"} for name in ("twi", "slope_above")]
    found = added(study.changed(factors=own))
    assert "twi" not in {one.family for one in found}
    assert "slope_above" not in {one.name for one in found} and "slope" in {one.family for one in found}


def test_slope_units_and_studies_without_a_dem_get_none(study):
    assert not added(study.changed(units={"kind": "slope_units", "threshold_m2": 50_000}))
    assert not added(
        study.changed(dem=None, factors=[{"name": "slope", "path": "pga.tif", "kind": "continuous"}])
    )


def test_the_map_holds_the_scores_of_the_reopened_ensemble_which_beats_logistic_regression(study, tmp_path):
    study = Study.open(shutil.copytree(study.folder, tmp_path / "valley"))
    ensemble, logistic = slopewise.run_study(study, models=["ensemble", "logistic"])
    assert ensemble.scores.test["auc"] > logistic.scores.test["auc"] + 0.03
    trained = load_trained_run(study, ensemble, prepare(study))
    samples = trained.prepared.samples
    with rasterio.open(ensemble.folder(study.results) / "susceptibility.tif") as scores:
        mapped = scores.read(1).ravel()[trained.prepared.grid.cells_at(samples.xy)]
    np.testing.assert_allclose(mapped, trained.final.predict(samples.values, torch.device("cpu")), atol=1e-4)
