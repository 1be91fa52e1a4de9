"""Tables on screen, each with its downloads."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from slopewise.display.columns import COLUMNS, ColumnFormat
from slopewise.display.names import humanize
from slopewise.geodata.writing import to_csv_bytes, to_xlsx_bytes
from slopewise.web.downloads import show_download
from slopewise.web.messages import page_markdown

_MAX_LETTERS, _LETTER_PX = 60, 7
_MAX_ROWS, _SCROLLING_PX = 24, 420


def show_table(
    table: pd.DataFrame,
    file_stem: str,
    titles: Mapping[str, Callable[[str], str] | Sequence[str]] | None = None,
    columns: Mapping[str, ColumnFormat] | None = None,
) -> DeltaGenerator:
    """Draw a table with its downloads, and return the row of downloads, which can take more.

    `titles` rewrites columns of identifiers for the screen, by a function or a list. The downloads keep the
    identifiers. `columns` describes the columns that only this table has.
    """
    shown = table.copy()
    for name, title in (titles or {}).items():
        shown[name] = table[name].map(title) if callable(title) else title
    config, known = {}, {**COLUMNS, **(columns or {})}
    for name in table:
        label, style, meaning = known.get(name, (humanize(name), "%.3f", None))
        if table[name].dtype.kind in "fi":
            style = "%d" if style == "%.3f" and table[name].dtype.kind == "i" else style
            config[name] = st.column_config.NumberColumn(label, format=style, help=meaning)
        else:
            # Left to itself, the grid cuts off the longest names, and keeps the widths of the table before.
            letters = min(max(len(str(text)) for text in (label, *shown[name])), _MAX_LETTERS)
            config[name] = st.column_config.TextColumn(label, help=meaning, width=24 + _LETTER_PX * letters)
    height: Literal["content"] | int = "content" if len(table) <= _MAX_ROWS else _SCROLLING_PX
    with st.container(gap=None):
        st.dataframe(shown, "content", height, hide_index=True, column_config=config, placeholder="")
        return show_table_downloads(lambda: table, file_stem)


def show_table_downloads(table: Callable[[], pd.DataFrame], file_stem: str, what: str = "") -> DeltaGenerator:
    """Draw CSV and XLSX buttons and return their row. The table is made only when one is pressed."""
    row = st.container(horizontal=True)
    with row:
        for suffix, data in {
            "csv": lambda: to_csv_bytes(table()),
            "xlsx": lambda: to_xlsx_bytes({file_stem: table()}),
        }.items():
            show_download(f"{what} {suffix.upper()}".strip(), data, f"{file_stem}.{suffix}")
    return row


def bullet_list(notes: Iterable[str]) -> str:
    """Write notes as a Markdown list, in the words of this page and without repeats."""
    return "\n".join(f"- {page_markdown(note)}" for note in dict.fromkeys(notes))
