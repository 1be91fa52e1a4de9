"""The What-if page's top: the open scenario and its changes. Every edit is saved at once."""

from functools import partial

import streamlit as st

from slopewise.display.scenarios import describe_change
from slopewise.study.folder import Study
from slopewise.study.scenarios import (
    Change,
    Scenario,
    add_numbered_scenario,
    read_scenarios,
    remove_change,
    remove_scenario,
    rename_scenario,
)
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.widgets.confirm import show_confirm_button
from slopewise.web.widgets.controlled import show_controlled_widget
from slopewise.web.widgets.forms import show_bound_widget


def select_scenario(study: Study) -> Scenario:
    """Draw the choice of a scenario with its buttons, and return it.

    A study with no scenario gets an empty one, which is saved with its first change.
    """
    saved = {scenario.name: scenario for scenario in read_scenarios(study)}
    name = st.query_params.get("scenario", "")
    scenario = saved.get(name) or next(iter(saved.values()), Scenario(name="Scenario 1"))
    if not saved:
        return scenario

    def add(changes: tuple[Change, ...]) -> None:
        _open(add_numbered_scenario(study, changes))

    def rename(name: str) -> None:
        _open(rename_scenario(study, scenario.name, name))

    show_controlled_widget(
        st.selectbox, "Scenario", scenario.name, _open, f"{session.study_id()}/scenario", options=saved
    )
    fixed = study.read_only
    with st.popover("Rename", disabled=fixed):
        show_bound_widget(
            st.text_input, "Scenario name", scenario.name, rename, "scenario/name", max_chars=100
        )
    for label, changes in (("New", ()), ("Copy", scenario.changes)):
        session.show_one_shot_button(label, partial(add, changes), f"scenario/{label}", disabled=fixed)
    question = f"This deletes **{escape_markdown(scenario.name)}** and its drawings, and cannot be undone."
    show_confirm_button(
        "Delete", question, partial(remove_scenario, study, scenario.name), "scenario", disabled=fixed
    )
    return scenario


def _open(name: str) -> None:
    st.query_params["scenario"] = name


def show_scenario_changes(study: Study, scenario: Scenario) -> None:
    """List a scenario's changes in order, each with a button to remove it."""
    for place, change in enumerate(scenario.changes):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(escape_markdown(f"{place + 1}. {describe_change(change)}"), width="content")
            show_confirm_button(
                "Remove",
                "This removes the change and its drawing, and cannot be undone.",
                partial(remove_change, study, scenario, place),
                f"change/{place}",
                type="tertiary",
                icon=":material/close:",
                disabled=study.read_only,
            )
