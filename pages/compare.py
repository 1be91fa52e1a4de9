"""Compare: held-out scores, side by side."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import compare
from slopewise.workflow.comparison import compare_runs

st.title("Compare")
comparison = compare_runs(session.require_data())
runs = comparison.current

compare.stale(comparison.stale)
if not runs:
    session.stop_with("No model has been trained on the study's data as it is now.", "train", "Train one")

compare.headline(runs)
compare.curves(runs)
st.subheader("Every metric")
compare.all_metrics(runs)
compare.factor_weights(runs)
session.next_step("map", "Next: explore the map")
