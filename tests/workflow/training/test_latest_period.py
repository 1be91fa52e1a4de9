"""A dated study's runs are also tested on its latest landslides."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import slopewise
from slopewise import Study
from slopewise.cli.commands import app
from slopewise.errors import InputError
from slopewise.evaluation.periods import choose_latest_period
from slopewise.evaluation.warnings import latest_period_warnings
from slopewise.geodata.columns.dates import parse_dates, undated_notes
from slopewise.study.runs.reading import read_runs
from slopewise.workflow.prepare.periods import latest_period_test_start
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.runs.comparison import describe_latest_period_test, held_out_table
from tests.simulated import copy_study_to


@pytest.fixture
def runs(trained_valley):
    return read_runs(trained_valley / "results")


@pytest.mark.parametrize(
    ("counts", "start"),
    [
        ({"2001": 100, "2002": 100, "2003": 70, "2004": 30}, "2003"),
        ({"2001": 145, "2006": 2700, "2010": 50}, "2010"),
        ({"2001": 100, "2002": 100, "NaT": 900}, "2002"),
        ({"2020-02": 90, "2020-07-01": 15, "2020-07-30": 15}, "2020-07"),
        ({"2001": 19, "2006": 500, "2010": 19}, None),
        ({"2006": 500}, None),
        ({"NaT": 500}, None),
    ],
)
def test_the_latest_period_is_whole_years_with_about_a_quarter_of_the_landslides(counts, start):
    dates = np.repeat(np.array(list(counts), "datetime64[D]"), list(counts.values()))
    assert choose_latest_period(dates, np.ones(len(dates))) == start


def test_the_score_is_that_of_temporal_validation_from_the_same_day(valley, runs, tmp_path):
    latest = runs[0].latest
    study = Study.open(valley).changed(validation={"scheme": "temporal", "date": f"{latest.start}-01-01"})
    [temporal] = slopewise.run_study(study, tmp_path, ["logistic"])
    assert latest.ranking == temporal.scores.held_out
    assert latest.ranking.auc != runs[0].scores.held_out.auc
    assert temporal.latest is None and "latest" not in held_out_table([temporal])
    years = pd.to_datetime(gpd.read_file(valley / "landslides.gpkg")["date"]).dt.year
    assert latest.earlier == pytest.approx((years < int(latest.start)).sum(), rel=0.05)


def test_a_study_without_dates_has_no_latest_period(valley):
    assert latest_period_test_start(prepare(Study.open(valley).changed(inventory="landslides.gpkg"))) is None


def test_a_test_that_cannot_be_made_leaves_a_note_and_the_run(valley, tmp_path):
    study = copy_study_to(valley, tmp_path)
    slides = gpd.read_file(valley / "landslides.gpkg")
    mapped_again = pd.concat([slides.assign(date="2001"), slides.assign(date="2002")])
    mapped_again.to_file(study.folder / "landslides.gpkg")
    [run] = slopewise.run_study(study, models=["logistic"])
    assert run.latest is None
    assert any(note.startswith("There is no score on the landslides from 2002 on.") for note in run.notes)


def test_the_table_has_each_runs_latest_score_and_none_for_the_baselines(runs):
    column = held_out_table(runs)["latest"]
    assert column[:2].tolist() == [run.latest.ranking.auc for run in runs]
    assert column[2:].isna().all()


def test_the_command_prints_the_latest_score(valley, tmp_path):
    result = CliRunner().invoke(app, ["run", str(valley), "--out", str(tmp_path), "--model", "logistic"])
    [run] = read_runs(tmp_path)
    assert describe_latest_period_test([run]) in result.output
    assert f"an AUC of {run.latest.ranking.auc:.3f}" in result.output


def test_a_model_that_fails_on_the_latest_landslides_is_warned_of(runs):
    latest = runs[0].latest
    failed = replace(latest, ranking=replace(latest.ranking, auc=0.55, auc_interval=(0.52, 0.58)))
    assert not latest_period_warnings(latest, has_unequal_units=False)
    assert "55% of the time" in latest_period_warnings(failed, has_unequal_units=False)[0]


def test_a_few_mistyped_dates_are_quoted_and_never_guessed():
    column = pd.Series(["202", "20123", "Placemark", "202", None, *["2012"] * 95])
    days = parse_dates(column, "a.gpkg")
    assert np.isnat(days).tolist() == [True] * 5 + [False] * 95
    blank, mistyped = undated_notes(column, days)
    assert blank == "Found no date for 1 landslide."
    assert all(text in mistyped for text in ("4 landslides", '"202"', '"20123"', '"Placemark"'))


def test_a_column_with_many_mistyped_dates_is_refused():
    with pytest.raises(InputError, match="Placemark"):
        parse_dates(pd.Series(["2012"] * 9 + ["Placemark"]), "a.gpkg")


def test_iguanas_mistyped_years_stay_in_the_study_and_out_of_both_periods(real_data):
    inventory = {"path": "Deslizamientos_Iguana.gpkg", "date": "Name"}
    study = Study.open(real_data / "iguana").changed(inventory=inventory, terrain=["slope"], factors=[])
    prepared = prepare(study)
    assert np.isnat(prepared.layers.inventory.dates).sum() == 9
    assert "Kept 9 landslides as undated" in " ".join(prepared.input_log_lines)
    split = prepare(study.changed(validation={"scheme": "temporal", "date": "2019-01-01"})).layers
    assert not np.isnat(np.r_[split.training.dates, split.test.dates]).any()
