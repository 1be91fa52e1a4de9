"""Start: examples, a new study, and the studies made so far."""

import streamlit as st

from slopewise.web.panels import classroom, start, studies

classroom.published()

st.header("Try an example")
start.examples()

st.header("Use your own data")
start.new_study()

st.header("Recent studies")
studies.recent()

classroom.teachers_desk()
