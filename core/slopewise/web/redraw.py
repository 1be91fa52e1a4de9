"""Lets the browser have its page redrawn, when the server has restarted or an offer is out of date."""

import streamlit as st

from slopewise.locations import app_folder
from slopewise.web import offers


def mount(is_teacher: bool) -> None:
    """Put assets/page.js on the page. It draws nothing."""
    script = (app_folder() / "assets" / "page.js").read_text(encoding="utf-8")
    st.components.v2.component("slopewise_page", js=script)(
        key="redraw",
        data={"tab": offers.tab(), "isTeacher": is_teacher},
        on_asked_change=offers.renew_tab,
    )
