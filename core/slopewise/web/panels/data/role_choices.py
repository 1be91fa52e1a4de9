"""The choices that go with a file's role."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from slopewise.display.names import humanize
from slopewise.errors import InputError
from slopewise.geodata.discover.datasets import column_values
from slopewise.geodata.discover.metadata import DatasetType
from slopewise.study.folder import Study
from slopewise.study.selection import merge_selection
from slopewise.study.settings.files import FactorKind, FileSettings
from slopewise.web.panels.data.file_entry import FileRow
from slopewise.web.panels.file_choice import POPULATION_UNITS
from slopewise.web.widgets.forms import show_bound_widget
from slopewise.workflow.inputs.draft import Draft, FileAssignment
from slopewise.workflow.inputs.factor_columns import factor_entries_for_columns, selected_factor_columns

_KINDS: dict[FactorKind, tuple[str, tuple[DatasetType, ...]]] = {
    "continuous": ("Numbers", ("raster", "polygons")),
    "categorical": ("Classes", ("raster", "polygons")),
    "circular": ("Compass bearings", ("raster", "polygons")),
    "distance": ("Distance to it", ("points", "lines", "polygons", "table")),
    "interpolated": ("Gauge readings", ("points", "table")),
    "ndvi": ("Greenness (NDVI)", ("raster",)),
}


def show_factor_options(row: FileRow) -> None:
    kinds = [kind for kind, (_, forms) in _KINDS.items() if row.metadata.dataset_type in forms]
    kind = row.file.options.get("kind")

    def save_kind(new: FactorKind) -> None:
        """NDVI is not named after the image that it comes from, unless the user chose that name."""

        def change(file: FileAssignment, draft: Draft) -> dict[str, Any]:
            is_free = all(use.get("name") != "ndvi" for use in draft.options_in_use())
            renamed = new == "ndvi" and is_free and file.options.get("name") == row.metadata.name
            return {"kind": new} | ({"name": "ndvi"} if renamed else {})

        row.edit(change)

    kind = show_bound_widget(
        st.selectbox,
        "Use as",
        kind if kind in kinds else None,
        save_kind,
        f"file/{row.index}/kind",
        options=kinds,
        format_func=lambda kind: _KINDS[kind][0],
        help="Numbers are amounts, such as rainfall. Classes are kinds, such as rock types, even if coded as numbers.",
    )
    show_band_selector(row, "Red band" if kind == "ndvi" else "Band")
    if kind == "ndvi":
        _near_infrared(row)
    elif kind != "distance" and row.metadata.dataset_type != "raster":
        row.show_column_option("column", "Column")
    if kind == "interpolated":
        row.show_option(
            st.selectbox, "method", "Method", "idw", options=["idw", "kriging"], format_func=humanize
        )


def show_band_selector(row: FileRow, label: str = "Band") -> None:
    bands = row.metadata.bands
    if len(bands) > 1:
        row.show_option(
            st.selectbox,
            "band",
            label,
            1,
            options=range(1, len(bands) + 1),
            format_func=lambda n: bands[n - 1],
        )


def _near_infrared(row: FileRow) -> None:
    bands = {
        (path, number): f"{facts.source.name}, {name}" if len(facts.bands) > 1 else facts.source.name
        for (path, _), facts in row.listing.metadata.items()
        for number, name in enumerate(facts.bands, 1)
    }
    nir = row.file.options.get("nir")
    saved = nir and (nir["path"], nir.get("band", 1))

    def save(chosen: tuple[str, int]) -> None:
        placed = row.file.options_for(FileSettings) if chosen[0] == row.file.options["path"] else {}
        row.save(nir=placed | {"path": chosen[0], "band": chosen[1]})

    value = saved if saved in bands else None
    show_bound_widget(
        st.selectbox,
        "Near-infrared band",
        value,
        save,
        f"file/{row.index}/nir",
        options=bands,
        format_func=bands.get,
    )


def show_inventory_options(row: FileRow) -> None:
    if row.metadata.dataset_type == "raster":
        return
    row.show_column_option("date", "Date column")
    where = row.file.options.get("where") or {}
    column = next((name for name in where if name in row.metadata.columns), None)

    def save_column(new: str | None) -> None:
        row.save(where={new: []} if new else None)

    def save_values(values: Sequence[str]) -> None:
        def change(file: FileAssignment, draft: Draft) -> dict[str, Any]:
            now = file.options.get("where") or {}
            if column not in now:
                raise InputError(f"Not saved: the landslides are no longer filtered by {column}.")
            return {"where": now | {column: merge_selection(list(map(str, now[column])), kept, values)}}

        row.edit(change)

    key = f"file/{row.index}/where"
    show_bound_widget(
        st.selectbox,
        "Filter by",
        column,
        save_column,
        key,
        options=row.metadata.columns,
        index=None,
        placeholder="None",
    )
    if column:
        kept = list(map(str, where[column]))
        choices = list(dict.fromkeys([*column_values(row.metadata.source, column), *kept]))
        show_bound_widget(st.multiselect, "Keep", kept, save_values, f"{key}/values", options=choices)


def show_table_options(row: FileRow) -> None:
    row.show_column_option("label", "Label column")
    if row.metadata.dataset_type == "table":
        show_coordinate_columns(row)


def show_population_options(row: FileRow) -> None:
    row.show_option(
        st.selectbox,
        "population_per",
        "It holds",
        "cell",
        options=POPULATION_UNITS,
        format_func=POPULATION_UNITS.get,
    )


def show_district_options(row: FileRow) -> None:
    row.show_option(
        st.selectbox,
        "district_name",
        "Named by",
        options=row.metadata.columns,
        index=None,
        placeholder="The likeliest column",
    )


def show_coordinate_columns(row: FileRow) -> None:
    row.show_column_option("x", "X column")
    row.show_column_option("y", "Y column")


def show_factor_columns(row: FileRow) -> None:
    """Which columns of a table, or of the user's polygons, are factors, and which of those hold classes."""
    if row.file.role == "table" and not row.file.options.get("label"):
        return
    _, used, classes = _picked_columns(row.study, row.listing.draft, row.file)

    def save(new_used: list[str], new_classes: list[str]) -> None:
        def change(file: FileAssignment, draft: Draft) -> dict[str, Any]:
            scales, now_used, now_classes = _picked_columns(row.study, draft, file)
            picked = (
                merge_selection(now_used, used, new_used),
                merge_selection(now_classes, classes, new_classes),
            )
            return {"factors": factor_entries_for_columns(file, scales, *picked)}

        row.edit(change)

    left, right = st.columns([2, 1])
    offered = dict.fromkeys(
        [*(name for name in row.metadata.columns if name != row.file.options.get("label")), *used]
    )
    with left:
        show_bound_widget(
            st.multiselect,
            "Factor columns",
            used,
            lambda new: save(new, classes),
            f"file/{row.index}/used",
            options=offered,
        )
    with right:
        show_bound_widget(
            st.multiselect,
            "Of those, classes",
            classes,
            lambda new: save(used, new),
            f"file/{row.index}/classes",
            options=used,
        )


def _picked_columns(
    study: Study, draft: Draft, file: FileAssignment
) -> tuple[dict[str, str | None], list[str], list[str]]:
    try:
        scales = selected_factor_columns(study, draft, file)
    except InputError:
        scales = {}  # "Check and save" says what is wrong
    return scales, list(scales), [column for column, scale in scales.items() if scale == "categorical"]
