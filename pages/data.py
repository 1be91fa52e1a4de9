"""Data: the study's files, their roles, and what was done to them."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import accounts, answers, files, searched_ground

study = session.require_study()
files.files_and_roles(study)
answers.given(study)

if study.settings.has_data:
    prepared = session.prepared(study)
    answers.still_open(study)
    accounts.summary(prepared, asked=searched_ground.ask(study, prepared))
    left, right = st.columns([3, 2], gap="medium")
    with left:
        if searched_ground.is_drawing():
            searched_ground.draw(study, prepared)
        else:
            accounts.preview(prepared)
    with right:
        st.subheader("What was done")
        accounts.what_was_done(prepared)
    if prepared.layers and prepared.layers.inventory.dates is not None:
        st.subheader("Landslides by period")
        accounts.periods(prepared.layers.inventory)
