"""Widgets that show a saved value and save what the user makes of it, and forms made from typed settings."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import Field, fields
from functools import partial
from typing import Any, Literal, get_args, get_origin

import streamlit as st

from slopewise.number_lists import format_numbers, parse_numbers
from slopewise.web import session
from slopewise.web.controls import choice_title
from slopewise.web.messages import page_markdown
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
    """Draw a controlled widget for a setting of the open study, and disable it if the study is read-only."""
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
    """Draw a widget for each field of a dataclass, or for those in `only`. `save` gets a field's name and value.

    `choices` narrows what a field offers, and `placeholder` is what an empty field shows.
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
    """Draw the widget that suits a field's type and limits. With `optional` it can be emptied, whatever its type."""
    declared, kind = field.metadata, field.type
    show = partial(
        show_bound_widget, label=declared["title"], key=key, help=page_markdown(declared["description"])
    )
    if type(None) in get_args(kind):
        optional, kind = True, get_args(kind)[0]
    if get_origin(kind) is Literal:
        choices = [None] * optional + list(dict.fromkeys(filter(None, [*(offered or get_args(kind)), value])))
        show(
            st.selectbox,
            value=value,
            save=save,
            options=choices,
            format_func=lambda choice: choice_title(choice or placeholder),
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
        # A limit that excludes its own value (gt, lt) is left to the setting's check, which can say so.
        bounds = {"min_value": declared.get("ge"), "max_value": declared.get("le")}
        limits: dict[str, Any] = {name: cast(limit) for name, limit in bounds.items() if limit is not None}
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
