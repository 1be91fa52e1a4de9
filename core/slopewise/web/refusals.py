"""Edits and clicks that were refused. Each stays in sight until it is put right or dismissed.

They are shown in a bar at the foot of the window, since the control itself may have been scrolled away or may lie
in a menu that has closed. A refusal belongs to the page and the study where it arose.
"""

from dataclasses import dataclass

import streamlit as st

from slopewise.errors import InputError
from slopewise.web.markdown import escape_markdown
from slopewise.web.messages import page_text
from slopewise.web.navigation import current_page


@dataclass(frozen=True)
class Refusal:
    """Why something was not done.

    `label` is that of the control, in Markdown, or empty for a button. `box_id` ends the widget key of a box that
    still holds the refused text, and is otherwise empty.
    """

    message: str
    label: str = ""
    box_id: str = ""


def page_refusals() -> dict[str, Refusal]:
    """Return the standing refusals of this page and study, by the key of the control or the action."""
    place = st.session_state.get("study_id", "") if current_page() != "start" else "", current_page()
    return st.session_state.setdefault("refusals", {}).setdefault(place, {})


def keep_refusal(key: str, error: InputError, label: str = "", box_id: str = "") -> None:
    """Show an error from the page's next run on, until `clear_refusal` is called with the same key."""
    page_refusals()[key] = Refusal(page_text(error), label, box_id)


def clear_refusal(key: str) -> None:
    """Stop showing a refusal, if there is one under this key."""
    page_refusals().pop(key, None)


def show_refusals() -> None:
    """Draw each standing refusal with a button that dismisses it, and outline the boxes that hold refused text."""
    for key, refusal in list(page_refusals().items()):
        with st.bottom.container(horizontal=True, vertical_alignment="center", key=f"refusal {key}"):
            lead = f"**“{refusal.label}” was not changed.** " if refusal.label else ""
            st.error(lead + escape_markdown(refusal.message), icon=":material/error:")
            button = "Restore the saved value" if refusal.box_id else "Dismiss"
            st.button(button, f"dismiss/{key}", on_click=clear_refusal, args=(key,))
            if refusal.box_id:
                box = f'[class*="{refusal.box_id}"]'
                st.html(
                    f"<style>{box} {{ outline: 2px solid #d33; outline-offset: 3px; border-radius: 0.3rem; }}</style>"
                )
