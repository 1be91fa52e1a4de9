"""A question's buttons save its answer, and the Data page can take that back."""

from functools import partial

import pytest

from slopewise.jobs.job import Job
from slopewise.study.library import StudyLibrary
from slopewise.web import session
from slopewise.web.panels.data import answers, files
from slopewise.web.widgets.progress import show_job_status
from slopewise.web.widgets.questions import catch_questions
from slopewise.workflow.inputs.draft import has_draft
from slopewise.workflow.inputs.editing import editing_draft
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.questions import unanswered_questions
from tests.flawed.cases import SimulatedTerrain
from tests.flawed.test_label_leak import image_with_scars
from tests.web.panel import find_widget, run_panel

LEAVE_OUT = "Leave the factor out"


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setenv("SLOPEWISE_HOME", str(tmp_path))
    hills = SimulatedTerrain(side=120)
    cells = hills.sample_landslides(100)
    rasters = {"ndvi": image_with_scars(hills, cells)}
    hills.study(tmp_path / "scars", hills.points(*cells), rasters=rasters, terrain=["slope"])
    return StudyLibrary.of_user().open("scars")


def data_page():
    study = session.current_study()
    with catch_questions():
        files.show_files_and_roles(study)
        answers.show_answers(study)
        answers.show_open_questions(study)


def press(app, label):
    assert not find_widget(app.button, label).click().run().exception


def labels(app):
    return [button.label for button in app.button]


def test_an_answer_is_saved_shown_and_undone(study):
    app = run_panel(data_page, study)
    press(app, LEAVE_OUT)
    assert study.reload().settings.excluded_factors == {"ndvi"} and LEAVE_OUT not in labels(app)
    press(app, "Undo")
    assert not study.reload().settings.answers and LEAVE_OUT in labels(app)


def test_check_and_save_goes_on_once_it_is_answered(study):
    with editing_draft(study) as draft:
        draft.about["name"] = "Renamed"
    app = run_panel(data_page, study)
    press(app, "Check and save")
    assert has_draft(study)
    press(app, LEAVE_OUT)
    settings = study.reload().settings
    assert (settings.name, settings.excluded_factors, has_draft(study)) == ("Renamed", {"ndvi"}, False)


def test_a_saved_study_with_a_misplaced_file_is_asked_about_in_place_of_the_page(study):
    study.changed(inventory={"path": "landslides.gpkg", "crs": "EPSG:32643"}).save()
    app = run_panel(data_page, study)
    press(app, r"Read it in EPSG\:32633")
    assert LEAVE_OUT in labels(app)


def test_a_job_that_was_stopped_asks_until_it_is_answered(study):
    job = Job("task", {"study": study}, "owner")
    job.end("failed", "Stopped.", unanswered_questions(prepare(study)))
    app = run_panel(partial(show_job_status, job), study)
    press(app, LEAVE_OUT)
    assert not app.button and "answer is saved" in app.info[0].value
