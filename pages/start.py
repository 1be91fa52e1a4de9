"""Start: examples, a new study, and the studies made so far."""

import streamlit as st

from slopewise.web.panels.start import classroom, examples, studies

classroom.show_published_studies()

st.header("Try an example")
examples.show_examples()

st.header("Use your own data")
examples.show_new_study_form()

st.header("Recent studies")
studies.show_recent_studies()

classroom.show_teacher_controls()
