"""A button that creates something does so once, even if the second click comes before the page is drawn again."""

import shutil

import pytest
import streamlit as st
from streamlit.proto.WidgetStates_pb2 import WidgetStates
from streamlit.runtime.scriptrunner import get_script_run_ctx

from slopewise.study.library import StudyLibrary
from slopewise.study.scenarios import Scenario, read_scenarios, save_scenario
from slopewise.web import session
from slopewise.web.panels.start import examples, studies
from slopewise.web.panels.train import models
from slopewise.web.panels.what_if import scenarios
from slopewise.web.panels.what_if.editor import ScenarioEditor
from slopewise.workflow.archive.packing import pack_study
from tests.web.panel import find_widget, run_panel


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.setenv("SLOPEWISE_HOME", str(tmp_path))
    return StudyLibrary.of_user()


@pytest.fixture
def study(library, valley):
    return library.open(shutil.copytree(valley, library.folder / "valley").name)


def click_twice(app, label):
    """Send the same click twice, as a browser does that has not yet had the answer to the first."""
    changed = find_widget(app.button, label).click(), *app.text_input, *app.file_uploader
    request = WidgetStates(widgets=[widget._widget_state for widget in changed])
    for _ in range(2):
        assert not app._run(request).exception


def test_a_double_click_creates_one_study_and_opens_it(library):
    app = run_panel(examples.show_new_study_form)
    app.text_input[0].set_value("Kullu")
    click_twice(app, "Create study")
    [created] = library.ids()
    assert (library.open(created).settings.name, app.session_state["opening"]) == ("Kullu", (created, "data"))


def test_a_double_click_opens_a_zip_once(study, library, tmp_path):
    pack_study(study, tmp_path / "study.zip")
    app = run_panel(examples.show_new_study_form)
    app.file_uploader[0].set_value(
        ("study.zip", (tmp_path / "study.zip").read_bytes(), "application/zip")
    ).run()
    click_twice(app, "Open the study")
    opened, page = app.session_state["opening"]
    assert (set(library.ids()), page) == ({"valley", opened}, "train")


def test_a_double_click_adds_one_model_and_a_later_click_another(study):
    app = run_panel(lambda: models.show_model_entries(session.current_study()), study)
    click_twice(app, "Add a model")
    assert len(study.reload().settings.models) == 3
    find_widget(app.button, "Add a model").click().run()
    assert len(study.reload().settings.models) == 4


@pytest.mark.parametrize("label", ["New", "Copy"])
def test_a_double_click_makes_one_scenario(study, label):
    save_scenario(study, Scenario(name="Wetter"))
    click_twice(
        run_panel(
            lambda: scenarios.show_scenario_choice(ScenarioEditor.open(session.current_study())), study
        ),
        label,
    )
    assert {one.name for one in read_scenarios(study)} == {"Wetter", "Scenario 1"}


def test_a_callback_is_not_cut_short_by_the_next_click(study):
    def save():
        get_script_run_ctx().script_requests.request_stop()  # as the next click does
        session.update_settings(seed=5)

    run_panel(lambda: st.button("Save", on_click=session.guard_callback(save)), study).button[0].click().run()
    assert study.reload().settings.seed == 5


def test_copies_are_named_apart(library):
    original = library.create("Kullu")
    assert [library.copy(original).settings.name for _ in range(2)] == ["Kullu (copy)", "Kullu (copy 2)"]


def test_the_copy_of_a_study_with_the_longest_name_is_still_named_apart(library):
    assert library.copy(library.create("x" * 100)).settings.name == "x" * 93 + " (copy)"


def test_studies_of_one_name_are_listed_with_their_ids(library):
    ids = [library.create(name).folder.name for name in ("Kullu", "Kullu", "Mandi")]
    titles = studies.study_titles(studies.open_readable_studies(library))
    assert [titles[one] for one in ids] == [f"Kullu ({ids[0]})", f"Kullu ({ids[1]})", "Mandi"]
