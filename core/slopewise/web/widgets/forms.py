"""Widgets that show a saved value and save what the user makes of it, and forms made from typed settings."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import Field, fields
from functools import partial
from typing import Any, Literal, get_args, get_origin

import streamlit as st

from slopewise.display.names import humanize
from slopewise.number_lists import format_numbers, parse_numbers
from slopewise.web import session
from slopewise.web.widgets.controlled import show_controlled_widget

# A number box can be emptied only if it starts empty.
optional_number_input = partial(st.number_input, value=None)


def show_bound_widget(
    widget: Callable[..., Any],
    label: str,
    value: Any,
    save: Callable[[Any], object],
    key: str,
    **options: Any,
) -> Any:
    """Draw a widget that saves the user's edits, and shows `value` even after a refusal or a change elsewhere."""
    options["disabled"] = options.get("disabled", False) or session.is_read_only()
    return show_controlled_widget(widget, label, value, save, f"{session.study_id()}/{key}", **options)


def show_settings_form(
    settings: Any,
    save: Callable[[str, Any], object],
    key: str,
    *,
    only: Collection[str] = (),
    choices: Mapping[str, Sequence[Any]] | None = None,
    columns: int = 3,
    placeholder: str = "Default",
) -> None:
    """One widget for each field of a dataclass, or for those in `only`. `save` gets a field's name and value.

    `choices` narrows what a field offers, and `unset` is what an empty field is called.
    """
    shown = [field for field in fields(settings) if not only or field.name in only]
    for start in range(0, len(shown), columns):
        for field, column in zip(shown[start:], st.columns(columns), strict=False):
            with column:
                name = field.name
                offered = (choices or {}).get(name, ())
                show_field_widget(
                    field, getattr(settings, name), partial(save, name), f"{key}/{name}", offered, placeholder
                )


def show_field_widget(
    field: Field[Any],
    value: Any,
    save: Callable[[Any], object],
    key: str,
    offered: Sequence[Any] = (),
    placeholder: str = "Default",
    optional: bool = False,
) -> None:
    """The widget for one field's type and limits. With `optional` it can be emptied, whatever its type."""
    about, kind = field.metadata, field.type
    show = partial(show_bound_widget, label=about["title"], key=key, help=about["description"])
    if type(None) in get_args(kind):
        optional, kind = True, get_args(kind)[0]
    if get_origin(kind) is Literal:
        choices = [None] * optional + list(dict.fromkeys(filter(None, [*(offered or get_args(kind)), value])))
        show(
            st.selectbox,
            value=value,
            save=save,
            options=choices,
            format_func=lambda c: humanize(c or placeholder),
            placeholder=placeholder,
        )
    elif kind is bool:
        show(st.toggle, value=value, save=save)
    elif get_origin(kind) is tuple:
        text = format_numbers(value)
        show(
            st.text_input, value=text, save=lambda typed: save(parse_numbers(typed)), placeholder="15; 25; 35"
        )
    else:
        cast = int if kind is int else float
        limits = {
            "min_value": about.get("ge", about.get("gt")),
            "max_value": about.get("le", about.get("lt")),
        }
        limits = {name: cast(limit) for name, limit in limits.items() if limit is not None}
        widget = partial(optional_number_input, placeholder=placeholder) if optional else st.number_input
        step = 1 if kind is int else 10.0 ** math.floor(math.log10(abs(value or 1)) - 0.5)
        style = "%d" if kind is int else "%.10g"
        show(
            widget,
            value=value if value is None else cast(value),
            save=save,
            step=step,
            format=style,
            **limits,
        )
