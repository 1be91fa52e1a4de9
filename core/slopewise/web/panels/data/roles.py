"""One row of the Data page: a file and its role."""

from functools import partial
from pathlib import Path
from typing import get_args

import streamlit as st

from slopewise.display.names import factor_title
from slopewise.geodata.discover.metadata import DatasetRole, DatasetType
from slopewise.study.folder import Study
from slopewise.text import join_names
from slopewise.web.controls import MORE_LABEL, find_control
from slopewise.web.markdown import escape_markdown
from slopewise.web.panels.data import role_choices
from slopewise.web.panels.file_choice import EXPOSURE_FORMS
from slopewise.web.widgets.confirm import show_confirm_button
from slopewise.web.widgets.forms import show_bound_widget
from slopewise.workflow.inputs.draft import FileAssignment, draft_unit_kind
from slopewise.workflow.inputs.draft_edits import ListedFile
from slopewise.workflow.inputs.editing import FileListing, remove_file

_ANY: tuple[DatasetType, ...] = get_args(DatasetType)
# The types of dataset that can take each role.
_ROLE_TYPES: dict[DatasetRole, tuple[DatasetType, ...]] = {
    "dem": ("raster",),
    "inventory": _ANY,
    "factor": _ANY,
    "area": ("polygons", "raster"),
    "non_landslides": _ANY,
    "units": ("polygons",),
    "table": ("table", "points", "polygons"),
    "test_inventory": _ANY,
    "test_area": ("polygons", "raster"),
    **EXPOSURE_FORMS,
    "unused": _ANY,
}
_MEANINGS: dict[DatasetRole, str] = {
    "area": "The outline of the ground that was searched for landslides. Only inside it does a place "
    "without a landslide count as stable.",
    "non_landslides": "Places that are known to be stable. They are used instead of places drawn at random.",
    "units": "Your own polygons, which each get one score.",
    "table": "One row for each place, with its factors and whether it slid.",
    "test_inventory": "A second set of landslides. The model is scored on them, and never learns from them.",
    "test_area": "The ground that was searched for the test landslides.",
    **dict.fromkeys(
        EXPOSURE_FORMS, "Used to count what lies in each zone. The model does not learn from it."
    ),
}
_CHOICES = {
    "factor": role_choices.show_factor_options,
    "inventory": role_choices.show_inventory_options,
    "test_inventory": role_choices.show_inventory_options,
    "table": role_choices.show_table_options,
    "population": role_choices.show_population_options,
    "districts": role_choices.show_district_options,
}


def show_file_row(row: ListedFile) -> None:
    """Draw a file's name and summary, the choice of its role, and the options that go with that role."""
    file, metadata = row.file, row.metadata if row.is_readable else None
    name, rest = st.columns([1, 3])
    choices = rest.container(horizontal=True, vertical_alignment="bottom", gap="xsmall")
    layer = f" ({file.dataset[1]})" if file.dataset[1] else ""
    lines = [metadata.summary if metadata else "Cannot be read", *_remarks(row.study, row.listing, file)]
    small = "".join(f"  \n:small[:gray[{escape_markdown(line)}]]" for line in lines)
    name.markdown(f"**{escape_markdown(file.file_name + layer)}**{small}")
    titles = {role: _role_title(role) for role in _ROLE_TYPES}
    if in_scenarios := file.dataset[0] in row.listing.scenarios:
        titles["unused"] = "What-if only"
    roles = [
        role
        for role, types in _ROLE_TYPES.items()
        if role in (file.role, "unused") or (metadata and metadata.dataset_type in types)
    ]
    with choices:
        show_bound_widget(
            st.selectbox,
            "Role",
            file.role,
            row.set_role,
            f"file/{row.index}/role",
            options=roles,
            format_func=titles.__getitem__,
            width=200,
            help=_MEANINGS.get(file.role),
        )
    if metadata is None:
        return
    if file.role == "unused":
        if not in_scenarios:
            with choices:
                show_remove_button(row.study, metadata.source.path, f"{row.index}/{file.dataset}")
        return
    with choices:
        if file.role in _CHOICES:
            _CHOICES[file.role](row)
        with st.popover(MORE_LABEL, key=f"more/{row.index}"):
            role_choices.show_more_options(row)
    if file.role in ("table", "units"):
        role_choices.show_factor_columns(row)


def _role_title(role: DatasetRole) -> str:
    if role in EXPOSURE_FORMS:
        return f"Exposure: {role}"
    control = find_control("path", "units") if role == "units" else find_control(role, "study")
    return control.label if control else {"factor": "Factor", "unused": "Not used"}[role]


def assignment_title(file: FileAssignment) -> str:
    """Say what a file is used for: its role, and for a factor its name too."""
    title = _role_title(file.role)
    return f"{title}: {factor_title(file.options.get('name') or '')}" if file.role == "factor" else title


def _remarks(study: Study, listing: FileListing, file: FileAssignment) -> list[str]:
    """List what tells a row from others of the same file name, and what its role alone does not say."""
    path, remarks = file.dataset[0], []
    others = [one for one in listing.draft.files if one.dataset[0] != path]
    if has_namesake := any(one.file_name.casefold() == file.file_name.casefold() for one in others):
        remarks.append(path if "/" in path else "In the study's own folder")
    metadata = listing.metadata.get(file.dataset)
    if file.role == "factor" and (has_namesake or not metadata or file.options.get("name") != metadata.name):
        remarks.append(assignment_title(file))
    if file.role == "units" and draft_unit_kind(study, listing.draft) != "polygons":
        remarks.append("Not in use, since other units are chosen on the Units page")
    if scenarios := listing.scenarios.get(path):
        remarks.append(f"What-if: {join_names(scenarios, 3)}")
    return remarks


def show_remove_button(study: Study, path: Path, key: str) -> None:
    """Draw a button that deletes an uploaded file, after asking."""
    question = f"**{escape_markdown(path.name)}** is deleted from the study's folder, with its side files."
    show_confirm_button(
        "Remove", question, partial(remove_file, study, path), f"remove/{key}", disabled=study.read_only
    )
