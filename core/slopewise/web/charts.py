"""Putting a chart on a page, with its picture and its numbers to download."""

import re
from collections.abc import Mapping, Sequence

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from slopewise.display.charts import for_paper
from slopewise.display.charts.numbers import numbers
from slopewise.geodata.writing import table_csv
from slopewise.locations import app_folder
from slopewise.study.folder import file_name
from slopewise.web.downloads import download, link
from slopewise.web.text import plain


def show(chart: go.Figure, key: str) -> None:
    """`key` tells the page's charts apart, and names the files."""
    stem = file_name("-".join(re.sub("[/,]", " ", key.lower()).split()))
    with st.container(gap=None):
        st.plotly_chart(chart, key=key, config={"displayModeBar": False})
        with st.container(horizontal=True, horizontal_alignment="right"):
            picture = {"data-kind": "chart", "title": "SVG, on white"}
            st.html(
                link("Picture", lambda: for_paper(chart).to_json().encode(), f"{stem}.json", key, **picture),
                width="content",
            )
            download("Numbers", lambda: table_csv(numbers(chart)), f"{stem}-numbers.csv", key)


def halves(key: str, widths: Sequence[int] = (1, 1)) -> Sequence[DeltaGenerator]:
    """Two columns for charts or tables, which stand one above the other on a narrow screen."""
    st.html(app_folder() / "assets" / "halves.css")
    return st.container(key=f"halves {key}").columns(widths)


def side_by_side(figures: Mapping[str, go.Figure], prefix: str = "") -> None:
    """Charts under their titles, two to a row. `prefix` begins the names of their files."""
    titles = list(figures)
    for start in range(0, len(titles), 2):
        for column, title in zip(halves(f"{prefix} {start}"), titles[start:], strict=False):
            with column:
                st.subheader(plain(title), anchor=False)
                show(figures[title], f"{prefix} {title}")
