"""What-if: change a factor and see the map move."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import run_choice, scenario_change, scenario_outcome, scenarios
from slopewise.workflow.earlier_runs import as_trained

study = session.require_data()

with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
    run = run_choice.pick_current_run(study)
    scenario = scenarios.pick_scenario(study)
prepared = as_trained(study, run, session.prepared(study))

scenarios.list_changes(study, scenario)
scenario_change.add_change(study, run, prepared, scenario)
if scenario.changes:
    scenario_outcome.show_outcome(study, run, prepared, scenario)
scenario_outcome.compare(study, run, prepared)
