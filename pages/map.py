"""Map: a run's zones or scores over the terrain."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import result_map
from slopewise.workflow.comparison import compare_runs

st.title("Map")
study = session.require_data()
comparison = compare_runs(study)

with st.container(horizontal=True, gap="medium"):
    run = result_map.pick_run(comparison)
    layer, opacity, extras = result_map.layer_controls(run)
result_map.result_map(study, run, run in comparison.current, layer, opacity, extras)
result_map.meaning(study)

st.subheader("Zones")
result_map.zones(study, run)
