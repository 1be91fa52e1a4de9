"""The options that go with a file's role on the Data page."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from slopewise.geodata.discover.datasets import column_values
from slopewise.geodata.discover.metadata import DatasetType
from slopewise.study.settings.files import FactorKind
from slopewise.web import session
from slopewise.web.controls import choice_title, file_control
from slopewise.web.messages import page_markdown
from slopewise.web.widgets.forms import optional_number_input, show_bound_widget
from slopewise.workflow.inputs.draft_edits import ListedFile

# The types of dataset from which each kind of factor can be made.
_KIND_TYPES: dict[FactorKind, tuple[DatasetType, ...]] = {
    "continuous": ("raster", "polygons"),
    "categorical": ("raster", "polygons"),
    "circular": ("raster", "polygons"),
    "distance": ("points", "lines", "polygons", "table"),
    "interpolated": ("points", "table"),
    "ndvi": ("raster",),
}
_AS_STATED = "As the file states"


def show_factor_options(row: ListedFile) -> None:
    """Draw the choice of a factor's kind, and of the band or the column that this kind needs."""
    kinds = [kind for kind, types in _KIND_TYPES.items() if row.metadata.dataset_type in types]
    kind = row.file.options.get("kind")
    kind = show_bound_widget(
        st.selectbox,
        file_control("kind").label,
        kind if kind in kinds else None,
        row.set_factor_kind,
        f"file/{row.index}/kind",
        options=kinds,
        format_func=choice_title,
        help="Numbers are amounts, such as rainfall. Classes are kinds, such as rock types, even if coded as numbers.",
    )
    _show_band(row, "Red band" if kind == "ndvi" else "")
    if kind == "ndvi":
        _show_near_infrared(row)
    elif kind != "distance" and row.metadata.dataset_type != "raster":
        _show_column(row, "column")
    if kind == "interpolated":
        _show_choice(row, "method", "idw")


def show_inventory_options(row: ListedFile) -> None:
    """Draw the choice of the landslides' date column, and of a column and its values to filter them by."""
    if row.metadata.dataset_type == "raster":
        return
    _show_column(row, "date")
    where, key = row.file.options.get("where") or {}, f"file/{row.index}/where"
    column = next((name for name in where if name in row.metadata.columns), None)
    show_bound_widget(
        st.selectbox,
        file_control("where").label,
        column,
        lambda new: row.set_option("where", {new: []} if new else None),
        key,
        options=row.metadata.columns,
        index=None,
        placeholder="None",
    )
    if column:
        kept = list(map(str, where[column]))
        choices = list(dict.fromkeys([*column_values(row.metadata.source, column), *kept]))
        save = partial(row.set_kept_values, column)
        show_bound_widget(st.multiselect, "Keep", kept, save, f"{key}/values", options=choices)


def show_table_options(row: ListedFile) -> None:
    """Draw the choice of a sample table's label column, and of its coordinate columns if it has no geometry."""
    _show_column(row, "label")
    if row.metadata.dataset_type == "table":
        _show_column(row, "x")
        _show_column(row, "y")


def show_population_options(row: ListedFile) -> None:
    """Draw the choice between people in each cell and people per square kilometre."""
    _show_choice(row, "population_per", "cell")


def show_district_options(row: ListedFile) -> None:
    """Draw the choice of the column that names the districts."""
    _show_column(row, "district_name", "The likeliest column")


def show_more_options(row: ListedFile) -> None:
    """Draw the options that few files need, such as a true CRS, and the button that adds another factor."""
    role, dataset_type = row.file.role, row.metadata.dataset_type
    if role == "factor":
        _show_option(row, st.text_input, "name", "")
    _show_option(row, st.text_input, "crs", "", placeholder=_AS_STATED)
    if dataset_type == "raster":
        _show_option(row, optional_number_input, "nodata", placeholder=_AS_STATED, format="%g")
    else:
        _show_option(row, st.checkbox, "swap_xy", False)
    if dataset_type == "table" and role != "table":
        _show_column(row, "x")
        _show_column(row, "y")
    if role != "factor":
        _show_band(row)
    if role == "dem":
        _show_choice(row, "height_unit", index=None, placeholder=_AS_STATED)
    if role == "inventory" and dataset_type in ("polygons", "raster"):
        _show_option(row, st.number_input, "samples_per_landslide", 1, min_value=1, max_value=100)
    st.button(
        "Add a factor from this file",
        key=f"again/{row.index}",
        on_click=session.guard_callback(row.add_factor),
        disabled=row.study.read_only,
    )


def show_factor_columns(row: ListedFile) -> None:
    """Draw the choice of the columns of a table or of polygons that are factors, and of those that hold classes."""
    label = row.file.options.get("label")
    if row.file.role == "table" and not label:
        return
    used, categorical = row.factor_columns()
    left, right = st.columns([2, 1])
    with left:
        show_bound_widget(
            st.multiselect,
            "Factor columns",
            used,
            lambda new: row.set_factor_columns(new, categorical),
            f"file/{row.index}/used",
            options=dict.fromkeys([*(name for name in row.metadata.columns if name != label), *used]),
        )
    with right:
        show_bound_widget(
            st.multiselect,
            "Of those, classes",
            categorical,
            lambda new: row.set_factor_columns(used, new),
            f"file/{row.index}/classes",
            options=used,
            help="The columns that hold kinds, such as rock types, and not amounts.",
        )


def _show_option(
    row: ListedFile, widget: Callable[..., Any], key: str, unset: Any = None, label: str = "", **options: Any
) -> None:
    """Draw the widget for one option. It shows `unset` if the option has no value among its choices."""
    value, control = row.file.options.get(key), file_control(key)
    if value is None or ("options" in options and value not in options["options"]):
        value = unset
    show_bound_widget(
        widget,
        label or control.label,
        value,
        lambda new: row.set_option(key, None if new == "" else new),
        f"file/{row.index}/{key}",
        help=control.help and page_markdown(control.help),
        **options,
    )


def _show_choice(row: ListedFile, key: str, unset: str | None = None, **options: Any) -> None:
    titles = file_control(key).choices
    _show_option(row, st.selectbox, key, unset, options=list(titles), format_func=titles.get, **options)


def _show_column(row: ListedFile, key: str, placeholder: str = "None") -> None:
    _show_option(row, st.selectbox, key, options=row.metadata.columns, index=None, placeholder=placeholder)


def _show_band(row: ListedFile, label: str = "") -> None:
    bands = dict(enumerate(row.metadata.bands, 1))
    if len(bands) > 1:
        _show_option(row, st.selectbox, "band", 1, label, options=list(bands), format_func=bands.get)


def _show_near_infrared(row: ListedFile) -> None:
    """Offer every band of every raster in the study."""
    bands = {
        (path, number): f"{metadata.source.name}, {name}" if len(metadata.bands) > 1 else metadata.source.name
        for (path, _), metadata in row.listing.metadata.items()
        for number, name in enumerate(metadata.bands, 1)
    }
    nir = row.file.options.get("nir")
    saved = nir and (nir["path"], nir.get("band", 1))
    show_bound_widget(
        st.selectbox,
        file_control("nir").label,
        saved if saved in bands else None,
        lambda chosen: row.set_near_infrared(*chosen),
        f"file/{row.index}/nir",
        options=bands,
        format_func=bands.get,
    )
