"""Exposure: what lies in each zone."""

import streamlit as st

st.title("Exposure")
