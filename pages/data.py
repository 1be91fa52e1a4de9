"""Data: the study's files, their roles, and what was done to them."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels.data import answers, files, input_log, searched_ground

study = session.require_study()
files.show_files_and_roles(study)
answers.show_answers(study)

if study.settings.has_data:
    prepared = session.get_prepared(study)
    answers.show_open_questions(study)
    summary = st.container()
    left, right = st.columns([3, 2], gap="medium")
    with right:  # beside the map, which shows the outline that is asked about
        asked = searched_ground.show_searched_area_question(study, prepared)
    with summary:
        input_log.show_data_summary(prepared, skip_warning=asked)
    with left:
        if searched_ground.is_drawing():
            searched_ground.show_searched_area_editor(study, prepared)
        else:
            input_log.show_input_preview(prepared)
    with right:
        st.subheader("What was done")
        input_log.show_input_log(prepared)
    if prepared.layers and prepared.layers.inventory.dates is not None:
        st.subheader("Landslides by period")
        input_log.show_periods(prepared.layers.inventory)
