"""One row of the Data page: a file and its role."""

from functools import partial
from pathlib import Path
from typing import get_args

import streamlit as st

from slopewise.display.names import factor_title
from slopewise.geodata.discover.metadata import DatasetRole, DatasetType
from slopewise.study.folder import Study
from slopewise.text import join_names
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.panels.data import role_choices
from slopewise.web.panels.data.file_entry import FileRow
from slopewise.web.panels.file_choice import EXPOSURE_FORMS
from slopewise.web.widgets.confirm import show_confirm_button
from slopewise.web.widgets.forms import optional_number_input, show_bound_widget
from slopewise.workflow.inputs.draft import FileAssignment, draft_unit_kind
from slopewise.workflow.inputs.editing import FileListing, editing_draft, remove_file

_ANY: tuple[DatasetType, ...] = get_args(DatasetType)
# Each role's title, and the forms of file that can take it.
_ROLES: dict[DatasetRole, tuple[str, tuple[DatasetType, ...]]] = {
    "dem": ("Elevation model", ("raster",)),
    "inventory": ("Landslides", _ANY),
    "factor": ("Factor", _ANY),
    "area": ("Mapped area", ("polygons", "raster")),
    "non_landslides": ("Non-landslides", _ANY),
    "units": ("Mapping units", ("polygons",)),
    "table": ("Sample table", ("table", "points", "polygons")),
    "test_inventory": ("Test landslides", _ANY),
    "test_area": ("Area mapped for the test", ("polygons", "raster")),
    **{role: (f"Exposure: {role}", forms) for role, forms in EXPOSURE_FORMS.items()},
    "unused": ("Not used", _ANY),
}
_MEANINGS: dict[DatasetRole, str] = {
    "area": "The outline of the ground that was searched for landslides. Only there does no landslide mean stable.",
    "non_landslides": "Places known to be stable, in place of ones drawn at random.",
    "units": "Your own polygons, which each get one score.",
    "table": "One row for each place, with its factors and whether it slid.",
    "test_inventory": "A second set of landslides, never learnt from, on which the model is scored.",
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


def show_file_row(study: Study, listing: FileListing, index: int) -> None:
    file = listing.draft.files[index]
    facts = listing.metadata.get(file.dataset)
    name, rest = st.columns([1, 3])
    choices = rest.container(horizontal=True, vertical_alignment="bottom", gap="xsmall")
    layer = f" ({file.dataset[1]})" if file.dataset[1] else ""
    lines = [facts.summary if facts else "Cannot be read", *_remarks(study, listing, file)]
    small = "".join(f"  \n:small[:gray[{escape_markdown(line)}]]" for line in lines)
    name.markdown(f"**{escape_markdown(file.file_name + layer)}**{small}")
    titles = {role: title for role, (title, _) in _ROLES.items()}
    if in_scenarios := file.dataset[0] in listing.scenarios:
        titles["unused"] = "What-if only"

    def save_role(new: DatasetRole) -> None:
        with editing_draft(study) as draft:
            draft.set_role(draft.current_index(listing.draft, index), new, study, facts)

    roles = [
        one
        for one, (_, forms) in _ROLES.items()
        if one in (file.role, "unused") or (facts and facts.dataset_type in forms)
    ]
    with choices:
        show_bound_widget(
            st.selectbox,
            "Role",
            file.role,
            save_role,
            f"file/{index}/role",
            options=roles,
            format_func=titles.__getitem__,
            width=200,
            help=_MEANINGS.get(file.role),
        )
    if facts is None:
        return
    row = FileRow(study, listing, index, facts)
    if file.role == "unused":
        if not in_scenarios:
            with choices:
                show_remove_button(study, facts.source.path, f"{index}/{file.dataset}")
        return
    with choices:
        if file.role in _CHOICES:
            _CHOICES[file.role](row)
        with st.popover("More", key=f"more/{index}"):
            _more(row)
    if file.role in ("table", "units"):
        role_choices.show_factor_columns(row)


def assignment_title(file: FileAssignment) -> str:
    """What one entry uses its file for."""
    title = _ROLES[file.role][0]
    return f"{title}: {factor_title(file.options.get('name') or '')}" if file.role == "factor" else title


def _remarks(study: Study, listing: FileListing, file: FileAssignment) -> list[str]:
    """What tells a row from others of the same file name, and what its role alone does not say."""
    path, remarks = file.dataset[0], []
    others = [one for one in listing.draft.files if one.dataset[0] != path]
    if has_namesake := any(one.file_name.casefold() == file.file_name.casefold() for one in others):
        remarks.append(path if "/" in path else "In the study's own folder")
    facts = listing.metadata.get(file.dataset)
    if file.role == "factor" and (has_namesake or not facts or file.options.get("name") != facts.name):
        remarks.append(assignment_title(file))
    if file.role == "units" and draft_unit_kind(study, listing.draft) != "polygons":
        remarks.append("Idle: other units are chosen on the Units page")
    if scenarios := listing.scenarios.get(path):
        remarks.append(f"What-if: {join_names(scenarios, 3)}")
    return remarks


def show_remove_button(study: Study, path: Path, key: str) -> None:
    question = f"**{escape_markdown(path.name)}** is deleted from the study's folder, with its side files."
    show_confirm_button(
        "Remove", question, partial(remove_file, study, path), f"remove/{key}", disabled=study.read_only
    )


def _more(row: FileRow) -> None:
    file, form = row.file, row.metadata.dataset_type
    if file.role == "factor":
        row.show_option(st.text_input, "name", "Name", "")
    row.show_option(st.text_input, "crs", "True coordinate system", "", placeholder="As the file states")
    if form == "raster":
        row.show_option(
            optional_number_input,
            "nodata",
            "Value for missing",
            placeholder="As the file states",
            format="%g",
        )
    else:
        row.show_option(st.checkbox, "swap_xy", "Swap x and y", False)
    if form == "table" and file.role != "table":
        role_choices.show_coordinate_columns(row)
    if file.role != "factor":
        role_choices.show_band_selector(row)
    if file.role == "dem":
        row.show_option(
            st.selectbox,
            "height_unit",
            "Heights in",
            options=["m", "ft"],
            index=None,
            placeholder="As the file states",
        )
    if file.role == "inventory" and form in ("polygons", "raster"):
        row.show_option(
            st.number_input,
            "samples_per_landslide",
            "Most samples per landslide",
            1,
            min_value=1,
            max_value=100,
        )

    def use_again() -> None:
        with editing_draft(row.study) as draft:
            draft.add_factor_from(draft.current_index(row.listing.draft, row.index), row.study, row.metadata)

    st.button(
        "Add a factor from this file",
        key=f"again/{row.index}",
        on_click=session.guard_callback(use_again),
        disabled=row.study.read_only,
    )
