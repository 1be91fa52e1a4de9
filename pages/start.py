"""Start: examples, a new study, and the studies made so far."""

import streamlit as st

from slopewise.web.panels import classroom, start, studies

st.title("Where do landslides start?")
st.write("Bring terrain and mapped landslides. Get a susceptibility map, scored on ground that it never saw.")

classroom.published()

st.header("Try an example")
start.examples()

st.header("Use your own data")
start.new_study()

st.header("Recent studies")
studies.recent()

classroom.teachers_desk()
