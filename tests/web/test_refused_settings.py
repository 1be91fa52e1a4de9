"""No control keeps a setting with which the study could not be prepared or trained."""

import shutil
from dataclasses import replace

import pytest

from slopewise.errors import InputError
from slopewise.sampling.settings import SamplingSettings
from slopewise.study.library import StudyLibrary
from slopewise.web import session
from slopewise.web.panels import factors
from slopewise.web.panels.units import explorer
from slopewise.workflow.inputs.editing import validate_and_save
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.screening import class_frequencies, screen_factors
from tests.web.panel import find_widget, pending_input_error, run_panel


@pytest.fixture
def study(tmp_path, monkeypatch, valley):
    monkeypatch.setenv("SLOPEWISE_HOME", str(tmp_path))
    return StudyLibrary.of_user().open(shutil.copytree(valley, tmp_path / "valley").name)


def units_page():
    study = session.current_study()
    prepared = session.get_prepared(study)
    explorer.show_unit_kind_selector(study)
    explorer.show_slope_unit_explorer(study, prepared, prepared.layers.dem)


def factors_page():
    study = session.current_study()
    factors.show_frequency_ratio(study, session.get_prepared(study))


@pytest.mark.parametrize(
    ("label", "value", "why"),
    [("Threshold (m²)", 1.0, "too small"), ("Number of units", 10**8, "cannot be cut into")],
)
def test_a_refused_scale_stays_typed_and_the_last_good_one_can_be_adopted(study, label, value, why):
    app = run_panel(units_page, study)
    find_widget(app.number_input, "Threshold (m²)").set_value(200_000.0).run()
    find_widget(app.number_input, label).set_value(value).run()
    assert why in pending_input_error(app)
    assert find_widget(app.number_input, label).value == value
    find_widget(app.button, "Use these units").click().run()
    saved = study.reload().settings.units
    assert (saved.kind, saved.threshold_m2, saved.count) == ("slope_units", 200_000, None)


@pytest.mark.parametrize("name", ["slope", "aspect"])
def test_typed_breaks_start_from_natural_ones_so_that_the_factor_still_has_classes(study, name):
    app = run_panel(factors_page, study)
    find_widget(app.selectbox, "Factor").set_value(name).run()
    find_widget(app.selectbox, "Classes by").set_value("typed").run()
    saved = study.reload().settings.screening[name]
    natural, _ = class_frequencies(prepare(study), name, replace(saved, method="natural_breaks"))
    assert (saved.method, saved.breaks) == ("typed", pytest.approx(natural.breaks, rel=1e-3))
    assert not app.error
    assert name in set(screen_factors(study.reload()).frequency["factor"])


def test_emptied_breaks_return_a_factor_to_its_default_classes(study):
    study.with_screening(["slope"], method="typed", breaks=(15, 30)).save()
    app = run_panel(factors_page, study)
    find_widget(app.text_input, "Breaks").set_value("").run()
    assert (study.reload().settings.screening, list(app.error)) == ({}, [])


def test_a_break_that_is_no_number_is_refused(study):
    study.with_screening(["slope"], method="typed", breaks=(15, 30)).save()
    app = run_panel(factors_page, study)
    find_widget(app.text_input, "Breaks").set_value("15; nan").run()
    assert "not a number" in pending_input_error(app)
    assert study.reload().settings.screening["slope"].breaks == (15, 30)
    assert find_widget(app.text_input, "Breaks").value == "15; nan"


def test_a_study_that_was_saved_with_no_typed_breaks_can_be_mended(study):
    study.with_screening(["slope"], method="typed").save()
    app = run_panel(factors_page, study)
    find_widget(app.text_input, "Breaks").set_value("15; 30").run()
    assert (study.reload().settings.screening["slope"].breaks, list(app.error)) == ((15, 30), [])


def test_a_setting_is_not_adopted_if_the_buffer_would_leave_no_ground_to_train_on(study):
    with pytest.raises(InputError, match="The largest that works"):
        validate_and_save(
            study, lambda now: now.changed(sampling=SamplingSettings("buffer", buffer_m=50_000))
        )
    assert study.reload().settings == study.settings
