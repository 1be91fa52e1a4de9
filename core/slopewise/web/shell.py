"""What surrounds every page: the sidebar, the open study's place in the URL, and messages."""

import errno
from collections.abc import Sequence

import streamlit as st

from slopewise.errors import InputError
from slopewise.locations import app_folder
from slopewise.web import session
from slopewise.web.text import plain


def run_page(pages: Sequence[st.Page]) -> None:
    assets = app_folder() / "assets"
    st.set_page_config(page_icon=str(assets / "icon.svg"), layout="wide")
    st.logo(str(assets / "logo.svg"), icon_image=str(assets / "icon.svg"), size="large")
    st.html(assets / "dashboard.css")
    page = st.navigation(list(pages))
    session.sync_url()
    if refusal := session.take_refusal():
        st.toast(plain(refusal), icon=":material/error:", duration="long")
    try:
        page.run()
    except InputError as error:  # Streamlit would log it as a fault of ours
        show_fault(error)


def show_fault(error: Exception) -> bool:
    """A message in place of a traceback, wherever in a page or a callback it arose."""
    if isinstance(error, InputError):
        st.error(plain(str(error)), icon=":material/error:")
    elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        st.error(
            "The disk is full. What was saved is whole; free some space and try again.",
            icon=":material/error:",
        )
    else:
        st.container(key="fault").error(
            "Slopewise met an unexpected fault. What was saved is kept; the details are in the terminal that "
            "started it.",
            icon=":material/error:",
        )
    return True
