"""Map: a run's zones over the terrain, the factors behind them and their uncertainty."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import run_choice, shown_on
from slopewise.web.panels.data import searched_ground
from slopewise.web.panels.map import view, zones
from slopewise.workflow.runs.comparison import compare_runs

study = session.require_data()
comparison = compare_runs(study)
run_choice.require_map(comparison)

with st.container(horizontal=True, wrap=False, gap="medium", key="map_and_controls"):
    picture, controls = st.container(), st.container(width=230)
with controls:
    runs = view.select_map_runs(comparison)
with picture, st.container():
    shown = view.open_map_runs(study, comparison, runs)
with controls:
    shown_on.show_switch(shown[0].study, shown[0].run, shown[0].zone_map, with_score=False)
    choices = view.select_map_layers(shown[0], comparison)
with picture:
    view.show_result_map(shown, choices)
    searched_ground.show_searched_area_link(study)

st.subheader("What each zone holds")
zones.show_zone_tables(shown)
zones.show_zone_settings(shown[0])
