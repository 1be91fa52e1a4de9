"""Lets the browser have its page redrawn, when the server has restarted or an offer is out of date."""

from collections.abc import Callable

import streamlit as st

from slopewise.locations import app_folder
from slopewise.web import tokens


def mount_page_script(is_teacher: bool) -> None:
    """Put assets/page.js on the page. It draws nothing."""
    script = (app_folder() / "assets" / "page.js").read_text(encoding="utf-8")
    page = st.components.v2.component("slopewise_page", js=script)
    page(
        key="redraw",
        data={"tab": tokens.tab_id(), "isTeacher": is_teacher},
        on_asked_change=tokens.renew_tab_id,
    )
    with st.container(key="echo"):
        _echo(page)


@st.fragment
def _echo(page: Callable[..., object]) -> None:
    """Send the browser's last number back to it, which tells it that all its earlier edits have been handled.

    As a fragment, it waits its turn. A request for the whole page would cut short the saving of an edit.
    """
    sent = st.session_state.get("echoed", {}).get("sent") or 0
    page(key="echoed", data={"echo": sent}, on_sent_change=lambda: None)
