"""The experiments of a release open whole."""

import pandas as pd
import pytest

import slopewise
from slopewise import Study
from slopewise.display.charts.experiments import charts_of
from slopewise.study.migration import RELEASED_METHOD
from slopewise.workflow.experiments import sweep as sweeping
from slopewise.workflow.experiments.stored import stored_sweeps
from tests.study.test_fingerprint import statistics

# A study, an experiment, and the folder that it was written to.
MADE = [
    ("cells", "setting", "results/.experiments"),
    ("table", "seeds", "results/.experiments"),
    ("units", "unit-scale", "results/.experiments"),
    ("swept", "random-settings", "results/.experiments"),
    ("swept", "setting", "out"),
]


@pytest.fixture(autouse=True)
def released_method(monkeypatch):
    """Trials are reused only under the method that made them."""
    monkeypatch.setattr("slopewise.versions.METHOD_VERSION", RELEASED_METHOD)


def assert_whole(sweep, table):
    pd.testing.assert_frame_equal(sweep.table(), table, check_dtype=False)
    assert all(chart.data for chart in charts_of(sweep).values())


@pytest.mark.parametrize(("name", "experiment", "out"), MADE)
def test_an_unchanged_studys_experiment_is_current_and_opening_it_writes_nothing(
    made_by_release, name, experiment, out
):
    folder = made_by_release / name
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    [sweep] = stored_sweeps(Study.open(folder), experiment, folder / out)
    assert not sweep.warning
    assert_whole(sweep, pd.read_csv(folder / out / f"{experiment}.csv"))
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before


@pytest.mark.parametrize(("name", "experiment", "out"), MADE)
def test_its_trials_are_not_trained_again(released, monkeypatch, name, experiment, out):
    folder = released(name)
    table = pd.read_csv(folder / out / f"{experiment}.csv")
    [stored] = stored_sweeps(Study.open(folder), experiment, folder / out)
    monkeypatch.setattr(sweeping, "try_recipes", lambda *_, **__: pytest.fail("A trial was trained."))
    sweep = slopewise.run_experiment(study=folder, out=folder / out, **stored.request.model_dump())
    assert_whole(sweep, table)
    assert not sweep.earlier


@pytest.mark.parametrize("change", ["settings", "method"])
@pytest.mark.parametrize(("name", "experiment", "out"), MADE)
def test_after_a_change_it_is_shown_as_an_earlier_versions(
    made_by_release, monkeypatch, name, experiment, out, change
):
    folder = made_by_release / name
    study = Study.open(folder)
    if change == "method":
        monkeypatch.setattr("slopewise.versions.METHOD_VERSION", 99)
    else:
        study = study.changed(validation={"folds": 3})
    [sweep] = stored_sweeps(study, experiment, folder / out)
    assert sweep.warning.startswith("An earlier version")
    assert_whole(sweep, pd.read_csv(folder / out / f"{experiment}.csv"))


def test_running_it_after_a_change_replaces_its_table_and_keeps_its_results(released):
    folder = released("swept")
    table, study = pd.read_csv(folder / "out" / "setting.csv"), Study.open(folder).changed(seed=1)
    options = {"models": ["logistic"], "setting": "ridge", "values": [0.1, 10], "budget": "standard"}
    sweep = slopewise.run_experiment("setting", study, folder / "out", **options)
    assert not sweep.files & sweep.earlier[0].files
    assert_whole(stored_sweeps(study, "setting", folder / "out")[1], table)


def test_statistics_and_a_spelt_out_scheme_leave_it_current(released):
    study = Study.open(released("cells")).changed(validation={"scheme": "spatial"})
    statistics(study)
    assert not stored_sweeps(study, "setting", study.experiments)[0].warning


def test_an_mlp_that_took_the_swarm_of_the_studys_entry_is_told_as_such(made_by_release):
    study = Study.open(made_by_release / "swept")
    [sweep] = stored_sweeps(study, "setting", study.experiments)
    assert set(sweep.table()["model"]) == {"mlp-pso"} and not sweep.warning
    [sweep] = stored_sweeps(study.changed(models=[]), "setting", study.experiments)
    assert "trained mlp with the swarm" in sweep.warning


@pytest.mark.parametrize(
    ("name", "experiment", "told"),
    [("swept", "training-share", "capped shares"), ("units-off", "unit-scale", "An earlier version")],
)
def test_results_that_today_would_differ_are_never_current(made_by_release, name, experiment, told):
    study = Study.open(made_by_release / name)
    assert told in stored_sweeps(study, experiment, study.experiments)[0].warning
