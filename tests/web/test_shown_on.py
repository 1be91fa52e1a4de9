"""The switch between cells and units, and the slider for their size."""

import shutil
from dataclasses import replace

import pytest

from slopewise.jobs import tasks
from slopewise.progress import silent
from slopewise.study.library import StudyLibrary
from slopewise.study.runs.reading import find_run
from slopewise.web import session
from slopewise.web.panels import shown_on
from slopewise.workflow.maps.held_out_cells import compute_held_out_cells
from slopewise.workflow.maps.shown_units import offered_thresholds
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.settings_edits import with_shown_units
from tests.web.panel import find_widget, run_panel


@pytest.fixture
def study(tmp_path, monkeypatch, trained_valley):
    monkeypatch.setenv("SLOPEWISE_HOME", str(tmp_path))
    return StudyLibrary.of_user().open(shutil.copytree(trained_valley, tmp_path / "valley").name)


@pytest.fixture
def size_m2(study):
    """The largest size on the slider."""
    return offered_thresholds(study, prepare(study))[-1]


@pytest.fixture(autouse=True)
def jobs(monkeypatch):
    """The jobs that the page has asked for. None is run."""
    asked = []
    monkeypatch.setattr(session, "latest_job", lambda task: None)
    monkeypatch.setattr(session, "submit_job", lambda task, needs_room, **given: asked.append((task, given)))
    return asked


def page():
    study = session.current_study()
    run = find_run(study, "mlp")
    study = shown_on.study_as_shown(study, [run])
    shown_on.show_switch(study, run, classify_zones(study, run, session.get_prepared(study)))


def captions(app):
    assert not app.exception
    return " ".join(one.value for one in app.caption)


def test_the_first_switch_waits_for_the_worker_and_later_sizes_do_not(study, jobs, size_m2):
    (study.results / "mlp" / "note.txt").write_text("A run with another file is new to the cache.")
    app = run_panel(page, study)
    find_widget(app.button_group, "Map on").set_value("slope_units").run()
    assert "The map is on cells" in captions(app) and "first switch" in captions(app)
    [(task, arguments)] = jobs
    assert task == tasks.HELD_OUT_CELLS_TASK
    compute_held_out_cells(**arguments, report=silent)
    before = captions(app.run())
    find_widget(app.select_slider, "Unit size").set_value(size_m2).run()
    assert before != captions(app) and "slope units, where its held-out score" in captions(app)
    assert len(jobs) == 1 and study.reload().settings.zones.unit_threshold_m2 == size_m2


def test_a_read_only_study_switches_for_the_visit_alone(study, monkeypatch):
    monkeypatch.setattr(session, "is_read_only", lambda: True)
    compute_held_out_cells(study, find_run(study, "mlp"), silent)
    saved, app = study.path.read_text(), run_panel(page, study)
    find_widget(app.button_group, "Map on").set_value("slope_units").run()
    assert "slope units, where" in captions(app) and study.path.read_text() == saved


def test_a_size_that_cannot_be_cut_is_refused_beside_a_slider_that_mends_it(study, size_m2):
    with_shown_units(study, shown_on="slope_units", unit_threshold_m2=1).save()
    app = run_panel(page, study)
    assert "too small to form slope units" in app.error[0].value and "The map is on cells" in captions(app)
    assert not find_widget(app.select_slider, "Unit size").set_value(size_m2).run().error


def test_a_run_that_learnt_on_units_says_why_it_has_no_switch(study):
    def without_cells():
        run = find_run(study, "mlp")
        zones = classify_zones(study, run, session.get_prepared(study))
        shown_on.show_switch(study, run, replace(zones, cell_scores_path=None))

    app = run_panel(without_cells, study)
    assert "learnt on the units themselves" in captions(app) and not app.button_group
