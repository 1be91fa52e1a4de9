"""Factors: landslide frequency by class, collinearity, and which factors are used."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import factors

study = session.require_data()
prepared = session.prepared(study)


def collinearity_and_choice() -> None:
    factors.collinearity(study, prepared)
    st.subheader("Factors in use")
    factors.switches(study, prepared)
    if study.settings.dem:
        factors.terrain(study)


session.lazy_tabs(
    {
        "Landslide frequency": lambda: factors.frequency(study, prepared),
        "Collinearity and choice": collinearity_and_choice,
    }
)
