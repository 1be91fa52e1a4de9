"""What-if: change a factor and see the map move."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import run_choice
from slopewise.web.panels.what_if import changes, results, scenarios
from slopewise.workflow.runs.earlier_versions import restore_prepared

study = session.require_data()

with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
    run = run_choice.select_current_run(study)
    scenario = scenarios.select_scenario(study)
prepared = restore_prepared(study, run, session.get_prepared(study))

scenarios.show_scenario_changes(study, scenario)
changes.show_change_form(study, run, prepared, scenario)
if scenario.changes:
    results.show_scenario_result(study, run, prepared, scenario)
results.show_scenario_comparison(study, run, prepared)
