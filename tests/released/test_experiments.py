"""The experiments of a release open whole."""

import pandas as pd
import pytest

import slopewise
from slopewise import InputError, Study
from slopewise.display.charts.experiments import sweep_charts
from slopewise.workflow.experiments.stored import read_sweeps

# A study, an experiment, and the folder that it was written to.
MADE = [
    ("cells", "setting", "results/.experiments"),
    ("table", "seeds", "results/.experiments"),
    ("units", "unit-scale", "results/.experiments"),
    ("swept", "random-settings", "results/.experiments"),
    ("swept", "setting", "out"),
]


def assert_whole(sweep, table):
    pd.testing.assert_frame_equal(sweep.table(), table, check_dtype=False)
    assert all(chart.data for chart in sweep_charts(sweep).values())


@pytest.mark.parametrize(("name", "experiment", "out"), MADE)
def test_an_experiment_opens_as_an_earlier_versions_and_nothing_is_written(
    made_by_release, name, experiment, out
):
    folder = made_by_release / name
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    [sweep] = read_sweeps(Study.open(folder), experiment, folder / out)
    assert sweep.warning.startswith("An earlier version")
    assert_whole(sweep, pd.read_csv(folder / out / f"{experiment}.csv"))
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before


@pytest.mark.parametrize(("name", "experiment", "out"), MADE)
def test_it_is_still_shown_after_a_change(made_by_release, name, experiment, out):
    folder = made_by_release / name
    [sweep] = read_sweeps(Study.open(folder).changed(validation={"folds": 3}), experiment, folder / out)
    assert_whole(sweep, pd.read_csv(folder / out / f"{experiment}.csv"))


def test_running_it_again_replaces_its_table_and_keeps_its_results(released):
    folder = released("swept")
    table, study = pd.read_csv(folder / "out" / "setting.csv"), Study.open(folder).changed(seed=1)
    options = {"models": ["logistic"], "setting": "ridge", "values": [0.1, 10], "budget": "standard"}
    with pytest.raises(InputError, match=r"setting-ranking\.csv is in the way"):
        slopewise.run_experiment("setting", study, folder / "out", **options)
    (folder / "out" / "setting-ranking.csv").unlink()
    sweep = slopewise.run_experiment("setting", study, folder / "out", **options)
    assert not sweep.files & sweep.earlier[0].files
    assert_whole(read_sweeps(study, "setting", folder / "out")[1], table)


def test_an_mlp_that_took_the_swarm_of_the_studys_entry_is_told_as_such(made_by_release):
    study = Study.open(made_by_release / "swept")
    [sweep] = read_sweeps(study, "setting", study.experiments)
    assert "trained mlp with the swarm" in sweep.warning


def test_training_shares_that_were_capped_are_told_as_such(made_by_release):
    study = Study.open(made_by_release / "swept")
    assert "capped shares" in read_sweeps(study, "training-share", study.experiments)[0].warning
