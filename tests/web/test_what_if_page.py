"""The What-if page's edits, without a browser."""

import shutil
from dataclasses import replace

import pytest
import streamlit as st

from slopewise.study.library import StudyLibrary
from slopewise.study.runs.reading import find_run
from slopewise.study.scenarios import Reclass, Scale, Scenario, read_scenarios, save_scenario, update_scenario
from slopewise.web import session
from slopewise.web.maps.what_if_map import MapTools, WhatIfMap
from slopewise.web.panels.what_if import changes
from slopewise.web.panels.what_if.editor import ScenarioEditor
from slopewise.web.panels.what_if.ground import WhatIf
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.scenarios.options import scenario_options
from tests.web.panel import find_widget, pending_input_error, run_panel


@pytest.fixture
def study(tmp_path, monkeypatch, trained_valley):
    monkeypatch.setenv("SLOPEWISE_HOME", str(tmp_path))
    return StudyLibrary.of_user().open(shutil.copytree(trained_valley, tmp_path / "valley").name)


def run_controls(study, **actions):
    """Run the page's controls, with a button for Undo and one for each of `actions` on the map."""

    def draw():
        run, prepared = find_run(study, "logistic"), session.get_prepared(study)
        what_if = WhatIf(ScenarioEditor.open(study), run, prepared, classify_zones(study, run, prepared))
        options = scenario_options(study, run, prepared)
        changes.show_presets(what_if.editor, options)
        changes.show_changes(what_if, options)
        for action, points in {"undo": (), **actions}.items():
            st.button(action, on_click=session.guard_callback(what_if.act), args=(action, points))

    return run_panel(draw, study)


def press(app, label):
    assert not find_widget(app.button, label).click().run().exception


def test_looking_saves_nothing_and_a_ready_made_change_pressed_twice_is_added_once(study):
    app = run_controls(study)
    assert read_scenarios(study) == ()
    for _ in range(2):
        press(app, "A wetter year")
    assert [change.factor for change in read_scenarios(study)[0].changes] == ["rainfall"]


def test_a_class_is_saved_once_it_is_picked_and_only_answerable_classes_are_offered(study):
    app = run_controls(study)
    find_widget(app.selectbox, "Add a change").set_value(("reclass", "land_use")).run()
    assert read_scenarios(study) == ()
    to = find_widget(app.selectbox, "To class")
    known = scenario_options(study, find_run(study, "logistic"), session.get_prepared(study))
    assert set(to.options) == {one.name for one in known.factors["land_use"].classes if one.is_sufficient}
    to.set_value(to.options[0]).run()
    assert read_scenarios(study)[0].changes == (Reclass(factor="land_use", to=to.options[0]),)


def test_a_slider_edits_its_own_change_even_beyond_its_usual_ends(study):
    first, second = Scale(factor="rainfall", percent=900), Scale(factor="rainfall", percent=5)
    save_scenario(study, Scenario(name="Twice", changes=[first, second]))
    app = run_controls(study)
    assert [slider.value for slider in app.slider] == [900, 5]
    app.slider[1].set_value(0.0).run()
    assert [change.percent for change in read_scenarios(study)[0].changes] == [900, 0]


def test_undo_takes_back_edits_in_turn_but_not_over_another_tabs_edit(study):
    app = run_controls(study)
    for label in "A wetter year", "Stronger shaking", "undo":
        press(app, label)
    assert [change.factor for change in read_scenarios(study)[0].changes] == ["rainfall"]
    update_scenario(study, "Scenario 1", lambda now: now.with_change(Scale(factor="pga", percent=3)))
    press(app, "undo")
    assert "another tab" in pending_input_error(app) and len(read_scenarios(study)[0].changes) == 2


def test_an_area_off_the_map_is_refused_and_not_saved(study):
    app = run_controls(study, area=((0, 0), (100, 0), (100, 100)))
    press(app, "area")
    assert "holds no cell of the map" in pending_input_error(app) and read_scenarios(study) == ()


def test_a_read_only_study_takes_edits_for_the_visit_and_saves_none(study):
    saved = Scenario(name="Wetter", changes=[Scale(factor="rainfall", percent=10)])
    save_scenario(study, saved)
    app = run_controls(replace(study, read_only=True))
    app.slider[0].set_value(5.0).run()
    press(app, "Stronger shaking")
    assert app.slider[0].value == 5 and len(app.slider) == 2
    press(app, "undo")
    assert len(app.slider) == 1 and read_scenarios(study) == (saved,) and not pending_input_error(app)


def test_an_action_that_the_browser_repeats_or_sends_to_a_restarted_server_is_not_done_again(study):
    done, receipt = [], {"session": "now", "handled": 1}
    sent = [("earlier", 7, "undo"), ("now", 1, "undo"), ("now", 2, "everywhere")]

    def draw():
        events = [{"session": name, "id": number, "kind": kind, "points": []} for name, number, kind in sent]
        st.session_state["what_if_state"] = {"events": events}
        tools = MapTools(lambda action, _: done.append(action), False, False, False, "")
        WhatIfMap(find_run(study, "logistic").grid)._receive(receipt, tools)

    run_panel(draw, study).run()
    assert done == ["everywhere"]
