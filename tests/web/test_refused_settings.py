"""No control keeps a setting with which the study could not be prepared or trained."""

import shutil
from dataclasses import replace

import pytest

from slopewise.errors import InputError
from slopewise.sampling.settings import SamplingSettings
from slopewise.study.library import Library
from slopewise.web import session
from slopewise.web.panels import factors, units
from slopewise.workflow.intake import adopt
from slopewise.workflow.preparation import prepare
from slopewise.workflow.screening import class_frequencies, screen_factors
from tests.web.panel import labelled, refusal, run_panel


@pytest.fixture
def study(tmp_path, monkeypatch, valley):
    monkeypatch.setenv("SLOPEWISE_HOME", str(tmp_path))
    return Library.of_user().open(shutil.copytree(valley, tmp_path / "valley").name)


def units_page():
    study = session.open_study()
    prepared = session.prepared(study)
    units.kind_picker(study)
    units.explorer(study, prepared, prepared.layers.dem)


def factors_page():
    study = session.open_study()
    factors.frequency(study, session.prepared(study))


@pytest.mark.parametrize(
    ("label", "value", "why"),
    [("Threshold (m²)", 1.0, "too small"), ("Number of units", 10**8, "cannot be cut into")],
)
def test_a_refused_scale_is_taken_back_and_the_last_good_one_can_be_adopted(study, label, value, why):
    app = run_panel(units_page, study)
    labelled(app.number_input, "Threshold (m²)").set_value(200_000.0).run()
    labelled(app.number_input, label).set_value(value).run()
    assert why in refusal(app)
    assert labelled(app.number_input, "Threshold (m²)").value == 200_000
    labelled(app.button, "Use these units").click().run()
    saved = study.reread().settings.units
    assert (saved.kind, saved.threshold_m2, saved.count) == ("slope_units", 200_000, None)


@pytest.mark.parametrize("name", ["slope", "aspect"])
def test_typed_breaks_start_from_natural_ones_so_that_the_factor_still_has_classes(study, name):
    app = run_panel(factors_page, study)
    labelled(app.selectbox, "Factor").set_value(name).run()
    labelled(app.selectbox, "Classes by").set_value("typed").run()
    saved = study.reread().settings.screening[name]
    natural, _ = class_frequencies(prepare(study), name, replace(saved, method="natural_breaks"))
    assert (saved.method, saved.breaks) == ("typed", pytest.approx(natural.breaks, rel=1e-3))
    assert not app.error
    assert name in set(screen_factors(study.reread()).frequency["factor"])


def test_emptied_breaks_return_a_factor_to_its_default_classes(study):
    study.screened(["slope"], method="typed", breaks=(15, 30)).save()
    app = run_panel(factors_page, study)
    labelled(app.text_input, "Breaks").set_value("").run()
    assert (study.reread().settings.screening, list(app.error)) == ({}, [])


def test_a_break_that_is_no_number_is_refused(study):
    study.screened(["slope"], method="typed", breaks=(15, 30)).save()
    app = run_panel(factors_page, study)
    labelled(app.text_input, "Breaks").set_value("15; nan").run()
    assert "not a number" in refusal(app)
    assert study.reread().settings.screening["slope"].breaks == (15, 30)
    assert labelled(app.text_input, "Breaks").value == "15; 30"


def test_a_study_that_was_saved_with_no_typed_breaks_can_be_mended(study):
    study.screened(["slope"], method="typed").save()
    app = run_panel(factors_page, study)
    labelled(app.text_input, "Breaks").set_value("15; 30").run()
    assert (study.reread().settings.screening["slope"].breaks, list(app.error)) == ((15, 30), [])


def test_a_setting_is_not_adopted_if_the_buffer_would_leave_no_ground_to_train_on(study):
    with pytest.raises(InputError, match="The largest that works"):
        adopt(study, lambda now: now.changed(sampling=SamplingSettings("buffer", buffer_m=50_000)))
    assert study.reread().settings == study.settings
