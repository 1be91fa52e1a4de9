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

from slopewise.web import session


@dataclass
class _Drawn:
    """One widget in the browser. It stands for `value`, and holds as much of it as its choices allow."""

    key: str
    labels: list[str]
    value: Any
    held: Any = None

    def reported(self) -> Any:
        return st.session_state.get(self.key, self.held)

    def shows(self, value: Any, labels: list[str]) -> bool:
        return (self.value, self.labels, self.held) == (value, labels, self.reported())


def show_controlled_widget(
    widget: Callable[..., Any],
    label: str,
    value: Any,
    on_edit: Callable[[Any], object],
    key: str,
    **options: Any,
) -> Any:
    """Draw a widget that shows `value`, and call `on_edit` once with each value that the user gives it.

    `options` are the widget's own. Pass `index=None` for a select box that can be emptied.
    """
    state, record = st.session_state, f"{key}/drawn"
    labels = list(map(options.get("format_func", str), options.get("options", ())))
    if record not in state or not state[record].shows(value, labels):
        state[record] = _Drawn(f"{key}/{secrets.token_hex(4)}", labels, value)
    drawn: _Drawn = state[record]

    def report() -> None:
        if state.get(record) is drawn and (new := drawn.reported()) != drawn.held:
            drawn.value = drawn.held = new
            on_edit(new)

    widget = partial(widget, **options)
    parameter, default = _default(widget, value)
    if widget.keywords.get(parameter, default) is None and default is not None:
        state[drawn.key] = value  # a box can be emptied only if its default is empty
    else:
        widget = partial(widget, **{parameter: default})
    drawn.held = widget(label, key=drawn.key, on_change=session.guard_callback(report))
    return drawn.held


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
