"""Widgets whose value the app owns, and which report only what the user does to them.

Streamlit's `on_change` does not mean that the user changed a widget. With every request, a timer's included, the
browser sends the values of all its widgets, and Streamlit calls back for each that differs from the server's. So a
request that crosses a redraw calls back for every widget that has just left the page, and for every one that has just
been given another value. A value that is set through the session state is also sent only once: a browser that misses
it shows the widget's default, and reports that as a change.

Here the value is the widget's default, a widget is replaced when it must show another value, and a report counts
only if it differs from what that very widget was last known to hold.
"""

import inspect
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from slopewise.errors import InputError
from slopewise.web import session
from slopewise.web.refusals import clear_refusal, keep_refusal, page_refusals

_BOXES = "text_input", "text_area", "number_input", "date_input"  # the widgets that are typed in


@dataclass
class _WidgetState:
    """One widget in the browser. It stands for `value`, and `held` is what it was last known to hold.

    The two differ when its choices lack the value, or when it keeps text that `is_refused`.
    """

    key: str
    labels: list[str]
    value: Any
    held: Any = None
    is_refused: bool = False

    def reported(self) -> Any:
        """Return what the browser last sent for the widget."""
        return st.session_state.get(self.key, self.held)

    def shows(self, value: Any, labels: list[str]) -> bool:
        """Tell whether the widget can stay on the page for this value and these choices."""
        return (self.value, self.labels, self.held) == (value, labels, self.reported())


def show_controlled_widget(
    widget: Callable[..., Any],
    label: str,
    value: Any,
    on_edit: Callable[[Any], object],
    key: str,
    **options: Any,
) -> Any:
    """Draw a widget that shows `value`, call `on_edit` once with each new one, and return the value in force.

    If `on_edit` raises an `InputError`, the refusal stays in sight. A box keeps what was typed until it is corrected
    or dismissed. A list or a switch goes back to `value`, since it would otherwise seem to be in force.

    `options` are the widget's own. Pass `index=None` for a select box that can be emptied.
    """
    state, state_key = st.session_state, f"{key}/drawn"
    labels = list(map(options.get("format_func", str), options.get("options", ())))
    old: _WidgetState | None = state.get(state_key)
    if old and old.is_refused and key in page_refusals() and old.value != value:
        clear_refusal(key)  # the setting has been changed in another way
        st.rerun()
    if not old or not old.shows(value, labels) or (old.is_refused and key not in page_refusals()):
        state[state_key] = _WidgetState(f"{key}/{secrets.token_hex(4)}", labels, value)
    drawn: _WidgetState = state[state_key]

    # Streamlit would hold back a number that is out of range, and the page would go on with the old one.
    widget = partial(widget, **options)
    is_number = widget.func.__name__ == "number_input"
    low, high = (
        widget.keywords.pop(name, None) if is_number else None for name in ("min_value", "max_value")
    )
    is_box = widget.func.__name__ in _BOXES

    def refuse(before: Any, error: InputError) -> None:
        keep_refusal(key, error, label, drawn.key.rpartition("/")[2] if is_box else "")
        if is_box:
            drawn.value, drawn.is_refused = before, True

    def report() -> None:
        if state.get(state_key) is drawn and (new := drawn.reported()) != drawn.held:
            state["refuse last edit"] = partial(refuse, drawn.value)
            drawn.value, drawn.held, drawn.is_refused = new, new, False
            clear_refusal(key)
            try:
                _require_within(new, low, high)
                on_edit(new)
            except InputError as error:
                refuse_last_edit(error)

    shown = drawn.held if drawn.is_refused else value
    parameter, default = _default(widget, shown)
    if widget.keywords.get(parameter, default) is None and default is not None:
        state[drawn.key] = shown  # a box can be emptied only if its default is empty
    else:
        widget = partial(widget, **{parameter: default})
    drawn.held = widget(label, key=drawn.key, on_change=session.guard_callback(report))
    return value if drawn.is_refused else drawn.held


def refuse_last_edit(error: InputError) -> None:
    """Refuse the user's latest edit of a controlled widget, also if its fault shows only when the page is drawn."""
    st.session_state["refuse last edit"](error)


def _require_within(number: Any, low: float | None, high: float | None) -> None:
    if number is None or not ((low is not None and number < low) or (high is not None and number > high)):
        return
    limits = [
        f"{word} {limit:,.12g}" for word, limit in (("at least", low), ("at most", high)) if limit is not None
    ]
    raise InputError(f"{number:.12g} is out of range. Type a number that is {' and '.join(limits)}.")


def _default(widget: partial[Any], value: Any) -> tuple[str, Any]:
    """Return the name of the parameter that sets a widget's default, and the argument that makes it `value`."""
    parameters, choices = inspect.signature(widget).parameters, list(widget.keywords.get("options", ()))
    if "index" in parameters:
        return "index", None if value is None or value not in choices else choices.index(value)
    if "default" not in parameters:
        return "value", value
    if isinstance(value, list):
        return "default", [one for one in value if one in choices]
    return "default", value if value in choices else None
