"""Factors: the frequency ratio of each class, collinearity, and which factors are used."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import factors

study = session.require_data()
prepared = session.get_prepared(study)


def show_collinearity_and_choice() -> None:
    """Draw the tab with the collinearity check and the choice of factors."""
    factors.show_collinearity(study, prepared)
    st.subheader("Factors in use")
    factors.show_factor_toggles(study, prepared)
    if study.settings.dem:
        factors.show_terrain_settings(study)


session.show_lazy_tabs(
    {
        "Landslide frequency": lambda: factors.show_frequency_ratio(study, prepared),
        "Collinearity and choice": show_collinearity_and_choice,
    }
)
