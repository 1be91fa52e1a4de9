"""Experiments: the papers' sweeps, and any of your own."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import experiments

st.title("Experiments")
study = session.require_data()

request = experiments.choose(study)
experiments.run_and_show(study, request, experiments.results)
session.next_step("map", "Next: explore the map")
