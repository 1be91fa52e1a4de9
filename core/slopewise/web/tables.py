"""Tables on screen, each with its downloads."""

from collections.abc import Callable, Iterable, Mapping

import pandas as pd
import streamlit as st

from slopewise.geodata.writing import table_csv, table_xlsx
from slopewise.web.text import plain, words

# A column's heading, its number format and the meaning of its term.
Column = tuple[str, str | None, str | None]
_COLUMNS: dict[str, Column] = {
    "landslides": ("Landslides", "localized", None),
    "units": ("Units", "localized", "Cells, slope units or table rows."),
    "lpp": ("LPP %", "%.2f", "The class's share of the landslides."),
    "sup": ("SUP %", "%.2f", "The class's share of the units."),
    "lf": ("LF", "%.2f", "Landslide frequency, LPP over SUP. Above 1 is landslide-prone."),
    "quantified": ("Quantified", "%.3f", "LF over the sum of this factor's LFs."),
    "tolerance": ("Tolerance", "%.3f", "The share of this factor that the others do not explain."),
    "vif": ("VIF", "%.2f", "Variance inflation factor, 1 over tolerance. Above 10 is flagged."),
    "auc": ("AUC", "%.3f", "How often a landslide outscores a non-landslide: 0.5 is chance, 1 is perfect."),
    "kappa": ("Kappa", "%.3f", "Agreement beyond chance: 0 is chance, 1 is perfect."),
    "capture": ("Capture", "%.3f", "Area under the curve of landslides captured against share of area."),
    "interval": ("95% interval", None, "From redrawing blocks of ground."),
    "seconds": ("Seconds", "%.1f", "To train and score every fold and the final model."),
    "threshold_m2": ("Threshold m²", "localized", None),
    "lowest_score": ("From score", "%.3f", None),
    "area_km2": ("Area km²", "%.1f", None),
    "area_share": ("Area %", "%.1f", None),
    "landslide_share": (
        "Landslides %",
        "%.1f",
        "Of landslides, each scored by a model that had not seen it.",
    ),
}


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
        label, style, meaning = {**_COLUMNS, **(columns or {})}.get(name, (words(name), "%.3f", None))
        if table[name].dtype.kind in "fi":
            style = "%d" if style == "%.3f" and table[name].dtype.kind == "i" else style
            config[name] = st.column_config.NumberColumn(label, format=style, help=meaning)
        else:
            config[name] = st.column_config.TextColumn(label, help=meaning)
    shown = table.assign(**{name: table[name].map(title) for name, title in (titles or {}).items()})
    st.dataframe(shown, hide_index=True, column_config=config, height="content", placeholder="")
    downloads(lambda: table, file_stem)


def downloads(table: Callable[[], pd.DataFrame], file_stem: str, what: str = "") -> None:
    """The table is made only when a button is pressed."""
    with st.container(horizontal=True):
        for suffix, data in {
            "csv": lambda: table_csv(table()),
            "xlsx": lambda: table_xlsx({file_stem: table()}),
        }.items():
            download(f"{what} {suffix.upper()}".strip(), data, f"{file_stem}.{suffix}")


def download(label: str, data: Callable[[], bytes], file_name: str) -> None:
    st.download_button(
        label,
        data,
        file_name,
        key=f"download/{file_name}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )


def bullets(notes: Iterable[str]) -> str:
    return "\n".join(f"- {plain(note)}" for note in dict.fromkeys(notes))
