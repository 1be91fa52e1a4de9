"""Report: the hand-over."""

import streamlit as st

st.title("Report")
