"""The choices that go with a file's role."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from slopewise.display.text import words
from slopewise.errors import InputError
from slopewise.geodata.facts import Form
from slopewise.geodata.survey import column_values
from slopewise.study.files import FactorKind, FileSettings
from slopewise.study.folder import Study
from slopewise.web.forms import bound
from slopewise.web.panels.file_choice import POPULATION_UNITS
from slopewise.web.panels.file_entry import Row
from slopewise.web.picks import with_picks
from slopewise.workflow.columns import chosen_columns, column_entries
from slopewise.workflow.draft import Assignment, Draft

_KINDS: dict[FactorKind, tuple[str, tuple[Form, ...]]] = {
    "continuous": ("Numbers", ("raster", "polygons")),
    "categorical": ("Classes", ("raster", "polygons")),
    "circular": ("Compass bearings", ("raster", "polygons")),
    "distance": ("Distance to it", ("points", "lines", "polygons", "table")),
    "interpolated": ("Gauge readings", ("points", "table")),
    "ndvi": ("Greenness (NDVI)", ("raster",)),
}


def factor_choices(row: Row) -> None:
    kinds = [kind for kind, (_, forms) in _KINDS.items() if row.facts.form in forms]
    kind = row.file.options.get("kind")

    def save_kind(new: FactorKind) -> None:
        """NDVI is not named after the image that it comes from, unless the user chose that name."""

        def change(file: Assignment, draft: Draft) -> dict[str, Any]:
            is_free = all(use.get("name") != "ndvi" for use in draft.uses())
            renamed = new == "ndvi" and is_free and file.options.get("name") == row.facts.name
            return {"kind": new} | ({"name": "ndvi"} if renamed else {})

        row.edit(change)

    kind = bound(
        st.selectbox,
        "Use as",
        kind if kind in kinds else None,
        save_kind,
        f"file/{row.index}/kind",
        options=kinds,
        format_func=lambda kind: _KINDS[kind][0],
        help="Numbers are amounts, such as rainfall. Classes are kinds, such as rock types, even if coded as numbers.",
    )
    band(row, "Red band" if kind == "ndvi" else "Band")
    if kind == "ndvi":
        _near_infrared(row)
    elif kind != "distance" and row.facts.form != "raster":
        row.ask_column("column", "Column")
    if kind == "interpolated":
        row.ask(st.selectbox, "method", "Method", "idw", options=["idw", "kriging"], format_func=words)


def band(row: Row, label: str = "Band") -> None:
    bands = row.facts.bands
    if len(bands) > 1:
        row.ask(
            st.selectbox,
            "band",
            label,
            1,
            options=range(1, len(bands) + 1),
            format_func=lambda n: bands[n - 1],
        )


def _near_infrared(row: Row) -> None:
    bands = {
        (path, number): f"{facts.source.name}, {name}" if len(facts.bands) > 1 else facts.source.name
        for (path, _), facts in row.listing.facts.items()
        for number, name in enumerate(facts.bands, 1)
    }
    nir = row.file.options.get("nir")
    saved = nir and (nir["path"], nir.get("band", 1))

    def save(chosen: tuple[str, int]) -> None:
        placed = row.file.keys_of(FileSettings) if chosen[0] == row.file.options["path"] else {}
        row.save(nir=placed | {"path": chosen[0], "band": chosen[1]})

    value = saved if saved in bands else None
    bound(
        st.selectbox,
        "Near-infrared band",
        value,
        save,
        f"file/{row.index}/nir",
        options=bands,
        format_func=bands.get,
    )


def inventory_choices(row: Row) -> None:
    if row.facts.form == "raster":
        return
    row.ask_column("date", "Date column")
    where = row.file.options.get("where") or {}
    column = next((name for name in where if name in row.facts.columns), None)

    def save_column(new: str | None) -> None:
        row.save(where={new: []} if new else None)

    def save_values(values: Sequence[str]) -> None:
        def change(file: Assignment, draft: Draft) -> dict[str, Any]:
            now = file.options.get("where") or {}
            if column not in now:
                raise InputError(f"Not saved: the landslides are no longer filtered by {column}.")
            return {"where": now | {column: with_picks(list(map(str, now[column])), kept, values)}}

        row.edit(change)

    key = f"file/{row.index}/where"
    bound(
        st.selectbox,
        "Filter by",
        column,
        save_column,
        key,
        options=row.facts.columns,
        index=None,
        placeholder="None",
    )
    if column:
        kept = list(map(str, where[column]))
        choices = list(dict.fromkeys([*column_values(row.facts.source, column), *kept]))
        bound(st.multiselect, "Keep", kept, save_values, f"{key}/values", options=choices)


def table_choices(row: Row) -> None:
    row.ask_column("label", "Label column")
    if row.facts.form == "table":
        coordinates(row)


def population_choices(row: Row) -> None:
    row.ask(
        st.selectbox,
        "population_per",
        "It holds",
        "cell",
        options=POPULATION_UNITS,
        format_func=POPULATION_UNITS.get,
    )


def district_choices(row: Row) -> None:
    row.ask(
        st.selectbox,
        "district_name",
        "Named by",
        options=row.facts.columns,
        index=None,
        placeholder="The likeliest column",
    )


def coordinates(row: Row) -> None:
    row.ask_column("x", "X column")
    row.ask_column("y", "Y column")


def factor_columns(row: Row) -> None:
    """Which columns of a table, or of the user's polygons, are factors, and which of those hold classes."""
    if row.file.role == "table" and not row.file.options.get("label"):
        return
    _, used, classes = _picked_columns(row.study, row.listing.draft, row.file)

    def save(new_used: list[str], new_classes: list[str]) -> None:
        def change(file: Assignment, draft: Draft) -> dict[str, Any]:
            scales, now_used, now_classes = _picked_columns(row.study, draft, file)
            picked = with_picks(now_used, used, new_used), with_picks(now_classes, classes, new_classes)
            return {"factors": column_entries(file, scales, *picked)}

        row.edit(change)

    left, right = st.columns([2, 1])
    offered = dict.fromkeys(
        [*(name for name in row.facts.columns if name != row.file.options.get("label")), *used]
    )
    with left:
        bound(
            st.multiselect,
            "Factor columns",
            used,
            lambda new: save(new, classes),
            f"file/{row.index}/used",
            options=offered,
        )
    with right:
        bound(
            st.multiselect,
            "Of those, classes",
            classes,
            lambda new: save(used, new),
            f"file/{row.index}/classes",
            options=used,
        )


def _picked_columns(
    study: Study, draft: Draft, file: Assignment
) -> tuple[dict[str, str | None], list[str], list[str]]:
    try:
        scales = chosen_columns(study, draft, file)
    except InputError:
        scales = {}  # "Check and save" says what is wrong
    return scales, list(scales), [column for column, scale in scales.items() if scale == "categorical"]
