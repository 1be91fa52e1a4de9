"""Tables on screen, each with its downloads."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal

import pandas as pd
import streamlit as st

from slopewise.display.columns import COLUMNS, Column
from slopewise.display.text import words
from slopewise.geodata.writing import table_csv, table_xlsx
from slopewise.web.downloads import download
from slopewise.web.text import plain

_MOST_ROWS, _SCROLLING_PX = 24, 420


def show_table(
    table: pd.DataFrame,
    file_stem: str,
    titles: Mapping[str, Callable[[str], str]] | None = None,
    columns: Mapping[str, Column] | None = None,
) -> None:
    """`titles` rewrites columns of identifiers for the screen; the downloads keep them.

    `columns` describes those that only this table has.
    """
    config = {}
    for name in table:
        label, style, meaning = {**COLUMNS, **(columns or {})}.get(name, (words(name), "%.3f", None))
        if table[name].dtype.kind in "fi":
            style = "%d" if style == "%.3f" and table[name].dtype.kind == "i" else style
            config[name] = st.column_config.NumberColumn(label, format=style, help=meaning)
        else:
            config[name] = st.column_config.TextColumn(label, help=meaning)
    shown = table.assign(**{name: table[name].map(title) for name, title in (titles or {}).items()})
    height: Literal["content"] | int = "content" if len(table) <= _MOST_ROWS else _SCROLLING_PX
    with st.container(gap=None):
        st.dataframe(shown, "content", height, hide_index=True, column_config=config, placeholder="")
        downloads(lambda: table, file_stem)


def downloads(table: Callable[[], pd.DataFrame], file_stem: str, what: str = "") -> None:
    """The table is made only when a button is pressed."""
    with st.container(horizontal=True):
        for suffix, data in {
            "csv": lambda: table_csv(table()),
            "xlsx": lambda: table_xlsx({file_stem: table()}),
        }.items():
            download(f"{what} {suffix.upper()}".strip(), data, f"{file_stem}.{suffix}")


def bullets(notes: Iterable[str]) -> str:
    return "\n".join(f"- {plain(note)}" for note in dict.fromkeys(notes))
