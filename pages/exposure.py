"""Exposure: the buildings, roads and people in each zone and district."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import exposure as panels
from slopewise.web.panels import shown_on
from slopewise.web.panels.run_choice import select_current_run
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.runs.earlier_versions import restore_prepared

study = session.require_data()
run = select_current_run(study)
prepared = restore_prepared(study, run, session.get_prepared(study))
with st.container():
    shown = shown_on.study_as_shown(study, [run])
zones = classify_zones(shown, run, prepared)

panels.show_exposure_inputs(study, zones.grid)
exposure = panels.require_exposure(study, zones)
panels.show_exposure_summary(exposure, zones)
panels.show_cells_and_units(shown, run, prepared, zones)

st.subheader("By zone")
panels.show_exposure_by_zone(exposure, zones)
panels.show_exposure_in_masks(study, prepared, zones)

st.subheader("By district")
panels.show_exposure_by_district(exposure)

st.subheader("Where it matters most")
panels.show_most_exposed(study, prepared, zones, exposure)
