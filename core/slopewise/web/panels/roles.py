"""One row of the Data page: a file, its role, and the choices that go with the role."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, get_args

import streamlit as st

from slopewise.display.text import words
from slopewise.errors import InputError
from slopewise.geodata.facts import FileFacts, Form, Role
from slopewise.geodata.survey import column_values
from slopewise.study.files import FactorKind, FactorSettings, FileSettings, InventorySettings
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.confirm import confirmed
from slopewise.web.forms import bound, optional_number
from slopewise.web.picks import with_picks
from slopewise.web.text import plain
from slopewise.workflow.columns import chosen_columns, column_entries
from slopewise.workflow.draft import Assignment, Draft
from slopewise.workflow.intake import Listing, editing_draft, remove_file

_ANY: tuple[Form, ...] = get_args(Form)
# Each role's title, and the forms of file that can take it.
_ROLES: dict[Role, tuple[str, tuple[Form, ...]]] = {
    "dem": ("Elevation model", ("raster",)),
    "inventory": ("Landslides", _ANY),
    "factor": ("Factor", _ANY),
    "area": ("Mapped area", ("polygons", "raster")),
    "non_landslides": ("Non-landslides", _ANY),
    "units": ("Mapping units", ("polygons",)),
    "table": ("Sample table", ("table", "points", "polygons")),
    "test_inventory": ("Test landslides", _ANY),
    "test_area": ("Area mapped for the test", ("polygons", "raster")),
    "unused": ("Not used", _ANY),
}
_KINDS: dict[FactorKind, tuple[str, tuple[Form, ...]]] = {
    "continuous": ("Numbers", ("raster", "polygons")),
    "categorical": ("Classes", ("raster", "polygons")),
    "circular": ("Compass bearings", ("raster", "polygons")),
    "distance": ("Distance to it", ("points", "lines", "polygons", "table")),
    "interpolated": ("Gauge readings", ("points", "table")),
    "ndvi": ("NDVI (red band)", ("raster",)),
}
_FIELDS = FactorSettings.model_fields | InventorySettings.model_fields


@dataclass(frozen=True)
class _Row:
    study: Study
    listing: Listing
    index: int
    facts: FileFacts

    @property
    def file(self) -> Assignment:
        return self.listing.draft.files[self.index]

    def edit(self, change: Callable[[Assignment, Draft], dict[str, Any]]) -> None:
        """Save the options that `change` makes of this row's entry and its draft, as they are on disk."""
        with editing_draft(self.study) as draft:
            file = draft.files[draft.place_of(self.listing.draft, self.index)]
            file.options |= change(file, draft)

    def save(self, **options: Any) -> None:
        self.edit(lambda file, draft: options)

    def ask(
        self, widget: Callable[..., Any], option: str, label: str, unset: Any = None, **options: Any
    ) -> Any:
        value, about = self.file.options.get(option), _FIELDS.get(option)
        if value is None or ("options" in options and value not in options["options"]):
            value = unset

        def save(new: Any) -> None:
            self.save(**{option: None if new == "" else new})

        return bound(
            widget,
            label,
            value,
            save,
            f"file/{self.index}/{option}",
            help=about and about.description,
            **options,
        )

    def ask_column(self, option: str, label: str) -> Any:
        return self.ask(
            st.selectbox, option, label, options=self.facts.columns, index=None, placeholder="None"
        )


def file_row(study: Study, listing: Listing, index: int) -> None:
    file = listing.draft.files[index]
    facts = listing.facts.get(file.dataset)
    name, role, choices, more = st.columns([3.2, 2, 6, 1], vertical_alignment="bottom")
    layer = f" ({file.dataset[1]})" if file.dataset[1] else ""
    summary = facts.summary if facts else "Cannot be read"
    name.markdown(f"**{plain(file.file_name + layer)}**  \n:small[:gray[{plain(summary)}]]")

    def save_role(new: Role) -> None:
        with editing_draft(study) as draft:
            draft.give_role(draft.place_of(listing.draft, index), new, study, facts)

    roles = [
        one
        for one, (_, forms) in _ROLES.items()
        if one in (file.role, "unused") or (facts and facts.form in forms)
    ]
    with role:
        bound(
            st.selectbox,
            "Role",
            file.role,
            save_role,
            f"file/{index}/role",
            options=roles,
            format_func=lambda r: _ROLES[r][0],
        )
    if facts is None:
        return
    row = _Row(study, listing, index, facts)
    if file.role == "unused":
        with choices:
            remove_button(study, facts.source.path, f"{index}/{file.dataset}")
        return
    with choices.container(horizontal=True):
        {"factor": _factor, "inventory": _inventory, "test_inventory": _inventory, "table": _table}.get(
            file.role, lambda row: None
        )(row)
    with more.popover("More", key=f"more/{index}"):
        _more(row)
    if file.role in ("table", "units"):
        _columns(row)


def _factor(row: _Row) -> None:
    row.ask(st.text_input, "name", "Name", "")
    kinds = [kind for kind, (_, forms) in _KINDS.items() if row.facts.form in forms]
    kind = row.ask(st.selectbox, "kind", "Holds", options=kinds, format_func=lambda kind: _KINDS[kind][0])
    if kind == "ndvi":
        _near_infrared(row)
    elif kind != "distance" and row.facts.form != "raster":
        row.ask_column("column", "Column")
    if kind == "interpolated":
        row.ask(st.selectbox, "method", "Method", "idw", options=["idw", "kriging"], format_func=words)
    _band(row)


def _band(row: _Row) -> None:
    bands = row.facts.bands
    if len(bands) > 1:
        row.ask(
            st.selectbox,
            "band",
            "Band",
            1,
            options=range(1, len(bands) + 1),
            format_func=lambda n: bands[n - 1],
        )


def _near_infrared(row: _Row) -> None:
    bands = {
        (path, number): f"{facts.source.name}, {band}" if len(facts.bands) > 1 else facts.source.name
        for (path, _), facts in row.listing.facts.items()
        for number, band in enumerate(facts.bands, 1)
    }
    nir = row.file.options.get("nir")
    chosen = nir and (nir["path"], nir.get("band", 1))

    def save(band: tuple[str, int]) -> None:
        placed = row.file.keys_of(FileSettings) if band[0] == row.file.options["path"] else {}
        row.save(nir=placed | {"path": band[0], "band": band[1]})

    value = chosen if chosen in bands else None
    bound(
        st.selectbox,
        "Near-infrared band",
        value,
        save,
        f"file/{row.index}/nir",
        options=bands,
        format_func=bands.get,
    )


def _inventory(row: _Row) -> None:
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


def _table(row: _Row) -> None:
    row.ask_column("label", "Label column")
    if row.facts.form == "table":
        _coordinates(row)


def _coordinates(row: _Row) -> None:
    row.ask_column("x", "X column")
    row.ask_column("y", "Y column")


def _columns(row: _Row) -> None:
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


def remove_button(study: Study, path: Path, key: str) -> None:
    question = f"**{plain(path.name)}** is deleted from the study's folder, with its side files."
    confirmed(
        "Remove", question, partial(remove_file, study, path), f"remove/{key}", disabled=study.read_only
    )


def _more(row: _Row) -> None:
    file, form = row.file, row.facts.form
    row.ask(st.text_input, "crs", "True CRS", "", placeholder="As the file states")
    if form == "raster":
        row.ask(optional_number, "nodata", "Value for missing", placeholder="As the file states", format="%g")
    else:
        row.ask(st.checkbox, "swap_xy", "Swap x and y", False)
    if form == "table" and file.role != "table":
        _coordinates(row)
    if file.role != "factor":
        _band(row)
    if file.role == "dem":
        row.ask(
            st.selectbox,
            "height_unit",
            "Heights in",
            options=["m", "ft"],
            index=None,
            placeholder="As the file states",
        )
    if file.role == "inventory" and form in ("polygons", "raster"):
        row.ask(
            st.number_input,
            "samples_per_landslide",
            "Most samples per landslide",
            1,
            min_value=1,
            max_value=100,
        )

    def use_again() -> None:
        with editing_draft(row.study) as draft:
            draft.use_again(draft.place_of(row.listing.draft, row.index), row.study, row.facts)

    st.button(
        "Add a factor from this file",
        key=f"again/{row.index}",
        on_click=session.guarded(use_again),
        disabled=row.study.read_only,
    )
