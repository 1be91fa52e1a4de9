"""Warnings on a page."""

from collections.abc import Sequence

import streamlit as st

from slopewise.web.tables import bullets
from slopewise.web.text import plain


def show_warnings(warnings: Sequence[str]) -> None:
    """In one box, however many there are."""
    if warnings:
        st.warning(bullets(warnings) if warnings[1:] else plain(warnings[0]), icon=":material/warning:")
