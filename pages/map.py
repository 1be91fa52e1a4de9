"""Map: a run's zones over the terrain, the reasons for them and how sure they are."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import result_map, run_choice, searched_ground, zones
from slopewise.workflow.comparison import compare_runs

study = session.require_data()
comparison = compare_runs(study)
run_choice.require_map(comparison)

with st.container(horizontal=True, wrap=False, gap="medium", key="map_and_controls"):
    picture, controls = st.container(), st.container(width=230)
with controls:
    shown = result_map.pick_runs(study, comparison)
    choices = result_map.layer_controls(shown[0], comparison)
with picture:
    result_map.result_map(shown, choices)
    searched_ground.pointer(study)

st.subheader("What each zone holds")
zones.zone_tables(shown)
zones.zone_settings(shown[0])
