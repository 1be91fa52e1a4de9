"""Putting a chart on a page, with its picture and its numbers to download."""

import re
from collections.abc import Mapping, Sequence

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from slopewise.display.charts import with_publication_style
from slopewise.display.charts.numbers import chart_to_table
from slopewise.geodata.writing import to_csv_bytes
from slopewise.locations import app_folder
from slopewise.study.folder import safe_file_name
from slopewise.web.downloads import download_link_html, show_download
from slopewise.web.markdown import escape_markdown


def show_chart(chart: go.Figure, key: str) -> None:
    """Draw a chart, with links to its picture and its numbers. `key` identifies it on the page and names the files."""
    stem = safe_file_name("-".join(re.sub("[/,]", " ", key.lower()).split()))
    with st.container(gap=None):
        st.plotly_chart(chart, key=key, config={"displayModeBar": False})
        with st.container(horizontal=True, horizontal_alignment="right"):
            picture = {"data-kind": "chart", "title": "SVG, on white"}
            st.html(
                download_link_html(
                    "Picture",
                    lambda: with_publication_style(chart).to_json().encode(),
                    f"{stem}.json",
                    key,
                    **picture,
                ),
                width="content",
            )
            show_download("Numbers", lambda: to_csv_bytes(chart_to_table(chart)), f"{stem}-numbers.csv", key)


def responsive_columns(key: str, widths: Sequence[int] = (1, 1)) -> Sequence[DeltaGenerator]:
    """Return two columns for charts or tables, which stand one above the other on a narrow screen."""
    st.html(app_folder() / "assets" / "halves.css")
    return st.container(key=f"halves {key}").columns(widths)


def show_chart_grid(figures: Mapping[str, go.Figure], prefix: str = "") -> None:
    """Draw charts under their titles, two to a row. `prefix` begins the names of their files."""
    titles = list(figures)
    for start in range(0, len(titles), 2):
        for column, title in zip(responsive_columns(f"{prefix} {start}"), titles[start:], strict=False):
            with column:
                st.subheader(escape_markdown(title), anchor=False)
                show_chart(figures[title], f"{prefix} {title}")
