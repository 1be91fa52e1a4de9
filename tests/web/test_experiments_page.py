"""The Experiments page, drawn by Streamlit's test runner with a job queue that runs nothing."""

from types import SimpleNamespace

import pytest
from streamlit.testing.v1 import AppTest

import slopewise
from slopewise.jobs.job import Job
from slopewise.locations import app_folder
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.panels import experiments
from slopewise.workflow.experiments.requests import ExperimentRequest, read_last_request, write_request
from tests.simulated import copy_study_to

SHARES = ExperimentRequest(name="training-share", models=("logistic",), values=(0.8, 0.2))


@pytest.fixture
def study(valley, tmp_path, monkeypatch):
    study = copy_study_to(valley, tmp_path)
    workspace = SimpleNamespace(id="host", redact_paths=str)
    monkeypatch.setattr(session, "current_workspace", lambda: workspace)
    monkeypatch.setattr(experiments, "job_queue", lambda: SimpleNamespace(device=None))
    for name in ("require_data", "current_study"):
        monkeypatch.setattr(session, name, lambda: Study.open(study.path))
    monkeypatch.setattr(session, "is_read_only", lambda: False)
    monkeypatch.setattr(session, "latest_job", lambda task: None)
    monkeypatch.setattr(experiments.charts, "show_chart", lambda chart, key: None)
    monkeypatch.setattr(experiments, "show_table", lambda table, *others: experiments.st.dataframe(table))
    return study


def opened():
    return drawn(AppTest.from_file(app_folder() / "pages" / "experiments.py", default_timeout=120))


def drawn(changed):
    page = changed.run()
    assert not page.exception
    return page


def choose(page, experiment):
    return drawn(page.selectbox(key="experiment").set_value(experiment))


def test_looking_at_other_experiments_writes_nothing(study):
    choose(choose(opened(), "seeds"), "setting")
    assert not study.experiments.exists()


def test_ensemble_can_take_the_place_of_the_mlp_under_any_setting(study):
    page = drawn(choose(opened(), "setting").multiselect[0].select("ensemble"))
    assert "has no setting" in page.error[0].value
    page = drawn(page.multiselect[0].unselect("mlp"))
    assert not page.error and page.button[0].label == "Run (4 trials)"


def test_typed_percentages_are_saved_as_shares(study):
    page = drawn(choose(opened(), "training-share").text_input[0].set_value("80; 50; 20"))
    assert read_last_request(study).values == (0.8, 0.5, 0.2) and page.text_input[0].value == "0.8; 0.5; 0.2"


def test_results_stay_when_the_saved_request_can_no_longer_run(study):
    write_request(study, SHARES)
    scores = slopewise.run_experiment(study=study, **SHARES.model_dump()).table()["auc"].tolist()
    study.changed(validation={"scheme": "holdout"}).save()
    page = opened()
    assert "leaves for training" in page.error[0].value and "now holdout" in page.warning[0].value
    assert page.dataframe[0].value["auc"].tolist() == scores
    assert any("Each region was held out of training" in caption.value for caption in page.caption)


@pytest.mark.parametrize(("state", "element"), [("running", "progress"), ("failed", "error")])
def test_a_job_shows_only_under_its_own_experiment(study, monkeypatch, state, element):
    job = Job(
        "task", ExperimentRequest(name="seeds").model_dump() | {"study": study}, "owner", state, "It failed."
    )
    monkeypatch.setattr(session, "latest_job", lambda task: job)
    page = opened()
    assert not page.get(element)
    assert page.button[-1].label == "Run (10 trials)" and page.button[-1].disabled == job.active
    assert len(choose(page, "seeds").get(element)) == 1
