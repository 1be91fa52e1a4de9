"""The What-if page's top: the run, the open scenario and its changes. Every edit is saved at once."""

from itertools import count

import streamlit as st

from slopewise.study.folder import Study
from slopewise.study.results import Run
from slopewise.study.scenarios import Scenario, read_scenarios, remove_scenario, save_scenario
from slopewise.study.settings import checked
from slopewise.web import session
from slopewise.web.forms import bound
from slopewise.web.panels.result_map import pick_run
from slopewise.web.text import plain
from slopewise.workflow.comparison import compare_runs
from slopewise.workflow.what_if.outcome import describe_change


def pick_current_run(study: Study) -> Run:
    comparison = compare_runs(study)
    run = pick_run(comparison)
    if run not in comparison.current:
        session.stop_with("The study's data has changed since this run was made.", "train", "Train again")
    return run


def pick_scenario(study: Study) -> Scenario:
    """A study with none has an empty one, which is saved with its first change."""
    saved = {scenario.name: scenario for scenario in read_scenarios(study)}
    name = st.query_params.get("scenario", "")
    scenario = saved.get(name) or next(iter(saved.values()), Scenario(name="Scenario 1"))

    def store(written: dict[str, object], replacing: str | None = None) -> None:
        new = checked(Scenario, written, "The scenario")
        save_scenario(study, new, replacing)
        _open(new.name)

    def rename(name: str) -> None:
        store({"name": name, "changes": scenario.changes}, scenario.name)

    taken = {name.casefold() for name in saved}
    unused = {"name": next(f"Scenario {n}" for n in count(1) if f"scenario {n}" not in taken)}
    bound(
        st.selectbox,
        "Scenario",
        scenario.name,
        _open,
        "scenario",
        options=saved or [scenario.name],
        width=220,
    )
    bound(st.text_input, "Its name", scenario.name, rename, "scenario/name", max_chars=100, width=200)
    for label, action, arguments in (
        ("New", store, (unused,)),
        ("Copy", store, (unused | {"changes": scenario.changes},)),
        ("Delete", remove_scenario, (study, scenario.name)),
    ):
        st.button(label, on_click=session.guarded(action), args=arguments, disabled=not saved)
    return scenario


def _open(name: str) -> None:
    st.query_params["scenario"] = name


def list_changes(study: Study, scenario: Scenario) -> None:
    for place, change in enumerate(scenario.changes):
        others = scenario.changes[:place] + scenario.changes[place + 1 :]
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(plain(f"{place + 1}. {describe_change(change)}"), width="content")
            st.button(
                "Remove",
                key=f"change/{place}",
                type="tertiary",
                icon=":material/close:",
                on_click=session.guarded(save_scenario),
                args=(study, Scenario(name=scenario.name, changes=others), scenario.name),
            )
