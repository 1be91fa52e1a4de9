"""Units: cells, slope units at any scale, or the user's own polygons."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import scales, units

study = session.require_data()
prepared = session.prepared(study)
dem, unit_map = prepared.layers and prepared.layers.dem, prepared.built.unit_map

if prepared.layers:
    units.kind_picker(study)
if unit_map and study.settings.units.kind != "slope_units":
    units.own_polygons(prepared, unit_map)
elif dem:
    st.caption("A slope unit is one face of a hill, from a valley line up to the ridge, and gets one score.")
    units.explorer(study, prepared, dem)
    st.header("Which scale predicts best?")
    scales.experiment(study)
else:
    st.info("Slope units are cut from an elevation model, and this study has none.")
