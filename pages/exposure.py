"""Exposure: the buildings, roads and people in each zone and district."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import exposure as panels
from slopewise.web.panels.run_choice import pick_current_run
from slopewise.workflow.earlier_runs import as_trained
from slopewise.workflow.maps.zoned import zoned

study = session.require_data()
run = pick_current_run(study)
prepared = as_trained(study, run, session.prepared(study))
zones = zoned(study, run, prepared)

panels.choose_files(study, zones.grid)
exposure = panels.counted(study, zones)
panels.headline(exposure, zones)

st.subheader("By zone")
panels.by_zone(exposure, zones)
panels.beside_zones(study, prepared, zones)

st.subheader("By district")
panels.by_district(exposure)

st.subheader("Where it matters most")
panels.ranked(study, prepared, zones, exposure)
