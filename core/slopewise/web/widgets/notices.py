"""Warnings on a page."""

from collections.abc import Sequence

import streamlit as st

from slopewise.web.messages import page_markdown
from slopewise.web.widgets.tables import bullet_list


def show_warnings(warnings: Sequence[str]) -> None:
    """Draw all the warnings in one box, or nothing if there are none."""
    if warnings:
        st.warning(
            bullet_list(warnings) if warnings[1:] else page_markdown(warnings[0]), icon=":material/warning:"
        )
