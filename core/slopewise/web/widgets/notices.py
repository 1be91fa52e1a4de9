"""Warnings on a page."""

from collections.abc import Sequence

import streamlit as st

from slopewise.web.markdown import escape_markdown
from slopewise.web.widgets.tables import bullet_list


def show_warnings(warnings: Sequence[str]) -> None:
    """In one box, however many there are."""
    if warnings:
        st.warning(
            bullet_list(warnings) if warnings[1:] else escape_markdown(warnings[0]), icon=":material/warning:"
        )
