"""A finished experiment is never hidden, and its trials are never mixed with those of another study."""

import json

import pandas as pd
import pytest

import slopewise
from slopewise import versions
from slopewise.errors import InputError
from slopewise.study.folder import Study
from slopewise.workflow.experiments.requests import ExperimentRequest, read_last_request
from slopewise.workflow.experiments.stored import read_sweeps, sweeps_to_show
from slopewise.workflow.experiments.trials import Sweep, plan_trials, training_settings
from tests.simulated import copy_study_to, write_raster_like

SHARES = ExperimentRequest(name="training-share", models=("logistic",), values=(0.8, 0.2))


@pytest.fixture(scope="module")
def swept_valley(valley, tmp_path_factory):
    study = copy_study_to(valley, tmp_path_factory.mktemp("swept"))
    slopewise.run_experiment(study=study, **SHARES.model_dump())
    return study.folder


@pytest.fixture
def study(swept_valley, tmp_path):
    return copy_study_to(swept_valley, tmp_path)


def shown(study, request=SHARES):
    now = Sweep.from_trials(request, plan_trials(study, request, study.experiments))
    return sweeps_to_show(now, read_sweeps(study, request.name, study.experiments))


def written(study):
    return pd.read_csv(study.experiments / "training-share.csv")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 3}, "seed (was 0, now 3)"),
        ({"validation": {"scheme": "holdout"}}, "validation.scheme (was spatial, now holdout)"),
        ({"sampling": {"ratio": 2}}, "logistic.sampling.ratio (was not set, now 2)"),
        ({"screening": {"slope": {"classes": 7}}}, "screening.slope.classes (was not set, now 7)"),
        ({"models": [{"model": "logistic", "ridge": 5}]}, "logistic.ridge (was 1, now 5)"),
    ],
)
def test_after_a_change_the_results_are_shown_with_what_changed(study, change, named):
    [sweep] = shown(study.changed(**change), SHARES.model_copy(update={"values": ()}))
    assert sweep.warning == f"Changed since these results were made: {named}."
    pd.testing.assert_frame_equal(sweep.table(), written(study))
    assert {outcome.scheme for _, outcome in sweep.finished} == {"spatial"}


def test_changed_data_is_named_by_its_file(study):
    dem = study.source(study.settings.dem).path
    write_raster_like(dem, dem, lambda heights: heights * 2)
    assert f"the file {dem.name}" in shown(study)[0].warning


def test_a_change_of_how_scales_are_cut_is_named_in_a_study_of_cells(study):
    request = ExperimentRequest(name="unit-scale", models=("logistic",), values=(1e5,))
    slopewise.run_experiment(study=study, **request.model_dump())
    assert not shown(study.changed(units={"kind": "slope_units", "threshold_m2": 1e5}), request)[0].warning
    [sweep] = shown(study.changed(units={"kind": "cells", "method": "overlay"}), request)
    assert "units.method (was half_basins, now overlay)" in sweep.warning


def test_another_method_keeps_the_results_and_reuses_no_trial(study, monkeypatch):
    monkeypatch.setattr(versions, "METHOD_VERSION", versions.METHOD_VERSION + 1)
    [sweep] = shown(study)
    assert sweep.warning.startswith("An earlier version") and len(sweep.scored) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"name": "Another name", "validation": {"scheme": "spatial"}},
        {"models": [{"model": "logistic", "name": "Mine", "ridge": 1, "budget": "thorough"}]},
        {"models": [{"model": "logistic", "optimizer": "pso"}, {"model": "mlp"}]},
    ],
)
def test_an_edit_that_changes_no_trial_leaves_the_results_current(study, change):
    [sweep] = shown(study.changed(**change))
    assert not sweep.warning and not sweep.created and len(sweep.scored) == 2


def test_running_again_after_a_change_keeps_the_old_trials_apart(study):
    before, changed = written(study), study.changed(seed=3)
    sweep = slopewise.run_experiment(study=changed, **SHARES.model_dump())
    [earlier] = sweep.earlier
    assert not sweep.files & earlier.files
    assert [one.files for one in shown(changed)] == [sweep.files, earlier.files]
    assert [one.files for one in shown(study)] == [earlier.files, sweep.files]
    kept = pd.read_csv(study.experiments / "training-share-earlier.csv")
    pd.testing.assert_frame_equal(kept[before.columns], before)
    assert kept["warning"].str.contains("seed").all()


def test_results_for_other_values_stay_listed_without_a_warning(study):
    [sweep] = shown(study, ExperimentRequest(name="training-share", budget="standard"))
    assert sweep.created and not sweep.warning and len(sweep.scored) == 2
    assert read_last_request(study).name == "training-share"


def test_more_values_continue_the_same_results(study):
    [sweep] = shown(study, SHARES.model_copy(update={"values": (0.8, 0.5, 0.2)}))
    assert (len(sweep.scored), sweep.planned_count) == (2, 3)


def test_a_study_that_cannot_be_sampled_leaves_nothing_behind(study, tmp_path):
    broken = study.changed(screening={"no_such_factor": {"classes": 3}})
    with pytest.raises(InputError, match="no_such_factor"):
        slopewise.run_experiment("hidden-neurons", broken, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_stored_sweep_cannot_name_a_file_elsewhere(study):
    [file] = (study.experiments / "trials").glob("training-share-*.json")
    record = json.loads(file.read_text())
    record["rows"][0]["key"] = "../../run"
    file.write_text(json.dumps(record))
    with pytest.raises(InputError, match=f"{file.name} is missing or damaged"):
        shown(study)


def test_what_names_a_trial_is_plain_json_with_every_default_resolved(valley):
    study = Study.open(valley).changed(screening={"slope": {"breaks": [10, 20.5]}})
    assert training_settings(study, SHARES.entries(study)) == {
        "screening.slope.breaks": [10, 20.5],
        "logistic": {
            "model": "logistic",
            "budget": "quick",
            "encoding": "zscore",
            "ridge": 1,
            "sampling": {"method": "random", "share": 1},
        },
    }
