"""Asking before something is done that cannot be undone."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from slopewise.web import session


def show_confirm_button(
    label: str, question: str, action: Callable[[], object], key: str, **options: Any
) -> None:
    """Draw a button that asks `question`, which is Markdown, and calls `action` only on a second click.

    `options` are the first button's, such as `icon`, `disabled` or `width`.
    """
    key = f"{session.study_id()}/confirm/{key}"

    def close() -> None:
        st.session_state[key] = False

    def act() -> None:
        close()
        action()

    with st.popover(label, key=key, on_change="rerun", **options):
        st.markdown(question)
        with st.container(horizontal=True):
            st.button(
                f"Yes, {label.lower()}",
                f"{key}/yes",
                on_click=session.guard_callback(act, key),
                type="primary",
            )
            st.button("No", f"{key}/no", on_click=close)
