"""Map: a run's zones over the terrain, the reasons for them and how sure they are."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import result_map, zones
from slopewise.workflow.comparison import compare_runs

study = session.require_data()
comparison = compare_runs(study)

with st.container(horizontal=True, gap="medium"):
    shown = result_map.pick_runs(study, comparison)
result_map.result_map(shown, result_map.layer_controls(shown[0], comparison))

st.subheader("Zones")
zones.zone_settings(shown[0])
for one in shown:
    zones.zone_table(one, titled=len(shown) > 1)
