"""Putting a chart on a page."""

import plotly.graph_objects as go
import streamlit as st


def show(chart: go.Figure, key: str) -> None:
    st.plotly_chart(chart, key=key, config={"displaylogo": False})
