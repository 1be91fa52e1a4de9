"""The study's saved scenarios: opening, renaming, adding, copying and deleting one."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from slopewise.study.scenarios import (
    Change,
    ScenarioArea,
    add_numbered_scenario,
    remove_scenario,
    rename_scenario,
)
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.panels.what_if.editor import ScenarioEditor, list_scenarios, open_scenario
from slopewise.web.widgets.confirm import show_confirm_button
from slopewise.web.widgets.controlled import show_controlled_widget
from slopewise.web.widgets.forms import show_bound_widget


def show_scenario_choice(editor: ScenarioEditor) -> None:
    """Draw the choice of a scenario with its buttons, if the study has any."""
    study, scenario = editor.study, editor.scenario
    names = [one.name for one in list_scenarios(study)]
    if study.read_only:
        st.caption(
            "You can try changes here, but they are lost on a reload. To save some, press Make my own copy."
        )
    elif not names:
        st.caption("The scenario is saved with your first change. You can then name it, and add others.")
    if not names:
        return

    def add(changes: Sequence[Change] = (), area: ScenarioArea | None = None) -> None:
        open_scenario(add_numbered_scenario(study, changes, area))

    def rename(name: str) -> None:
        open_scenario(rename_scenario(study, scenario.name, name))

    key = f"{session.study_id()}/scenario"
    show_controlled_widget(st.selectbox, "Scenario", scenario.name, open_scenario, key, options=names)
    if study.read_only:
        return
    show_bound_widget(st.text_input, "Scenario name", scenario.name, rename, "scenario/name", max_chars=100)
    with st.container(horizontal=True, gap="xsmall"):
        session.show_one_shot_button("New", add, "scenario/New")
        session.show_one_shot_button("Copy", partial(add, scenario.changes, scenario.area), "scenario/Copy")
        question = (
            f"This deletes **{escape_markdown(scenario.name)}** and its drawings, and cannot be undone."
        )
        show_confirm_button("Delete", question, partial(remove_scenario, study, scenario.name), "scenario")
