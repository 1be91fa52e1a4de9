"""On a shared server, who the browser is: the teacher, who can sign out, or a visitor."""

import streamlit as st

from slopewise.study.classroom import SIGN_IN_HOURS, Workspace
from slopewise.web import access


def is_teacher(space: Workspace) -> bool:
    """Tell whether a workspace is the teacher's, on a shared server."""
    return space.is_host and space.classroom is not None


def show_user_role(space: Workspace) -> None:
    """Draw the role, with the teacher's Sign out button."""
    was_teacher, st.session_state["was teacher"] = st.session_state.get("was teacher"), is_teacher(space)
    if is_teacher(space):
        about = f"This browser opens your own studies until you sign out, for {SIGN_IN_HOURS} hours at most."
        st.badge("Teacher", icon=":material/school:", color="orange", help=about)
        st.button("Sign out", type="tertiary", on_click=access.sign_out, args=(st.context.cookies,))
    elif was_teacher:
        st.session_state.clear()
        st.session_state["signed out"] = True
        st.switch_page("pages/start.py")
    elif space.classroom:
        about = (
            "Only this browser opens the studies that you make. A teacher signs in with the teacher's link."
        )
        st.badge("Visitor", icon=":material/person:", color="gray", help=about)
        if st.session_state.pop("signed out", False):
            st.toast("The teacher is signed out. This is the browser's own workspace.", duration="long")
