"""Plotly figures, in one style."""

import plotly.graph_objects as go
import streamlit as st

from slopewise.display.charts import COLOURS, GREY, colour, figure, label  # noqa TEMP


def show(chart: go.Figure, key: str) -> None:
    st.plotly_chart(chart, key=key, config={"displaylogo": False})
