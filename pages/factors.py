"""Factors: landslide frequency by class, collinearity, and which factors are used."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import factors

st.title("Factors")
study = session.require_data()
prepared = session.prepared(study)

frequency, collinearity = st.tabs(
    ["Landslide frequency", "Collinearity and choice"], key="factor_tab", on_change="rerun"
)
if frequency.open:
    with frequency:
        factors.frequency(study, prepared)
else:
    with collinearity:
        factors.collinearity(study, prepared)
        st.subheader("Factors in use")
        factors.switches(study, prepared)
        if study.settings.dem:
            factors.terrain(study)

session.next_step("units", "Next: choose the mapping units")
