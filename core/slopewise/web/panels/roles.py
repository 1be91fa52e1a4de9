"""One row of the Data page: a file and its role."""

from functools import partial
from pathlib import Path
from typing import get_args

import streamlit as st

from slopewise.display.text import factor_title
from slopewise.geodata.facts import Form, Role
from slopewise.geodata.wording import listed
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.confirm import confirmed
from slopewise.web.forms import bound, optional_number
from slopewise.web.panels import role_choices
from slopewise.web.panels.file_choice import EXPOSURE_FORMS
from slopewise.web.panels.file_entry import Row
from slopewise.web.text import plain
from slopewise.workflow.draft import Assignment, drafted_unit_kind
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
    **{role: (f"Exposure: {role}", forms) for role, forms in EXPOSURE_FORMS.items()},
    "unused": ("Not used", _ANY),
}
_MEANINGS: dict[Role, str] = {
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
    "factor": role_choices.factor_choices,
    "inventory": role_choices.inventory_choices,
    "test_inventory": role_choices.inventory_choices,
    "table": role_choices.table_choices,
    "population": role_choices.population_choices,
    "districts": role_choices.district_choices,
}


def file_row(study: Study, listing: Listing, index: int) -> None:
    file = listing.draft.files[index]
    facts = listing.facts.get(file.dataset)
    name, rest = st.columns([1, 3])
    choices = rest.container(horizontal=True, vertical_alignment="bottom", gap="xsmall")
    layer = f" ({file.dataset[1]})" if file.dataset[1] else ""
    lines = [facts.summary if facts else "Cannot be read", *_remarks(study, listing, file)]
    small = "".join(f"  \n:small[:gray[{plain(line)}]]" for line in lines)
    name.markdown(f"**{plain(file.file_name + layer)}**{small}")
    titles = {role: title for role, (title, _) in _ROLES.items()}
    if in_scenarios := file.dataset[0] in listing.scenarios:
        titles["unused"] = "What-if only"

    def save_role(new: Role) -> None:
        with editing_draft(study) as draft:
            draft.give_role(draft.place_of(listing.draft, index), new, study, facts)

    roles = [
        one
        for one, (_, forms) in _ROLES.items()
        if one in (file.role, "unused") or (facts and facts.form in forms)
    ]
    with choices:
        bound(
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
    row = Row(study, listing, index, facts)
    if file.role == "unused":
        if not in_scenarios:
            with choices:
                remove_button(study, facts.source.path, f"{index}/{file.dataset}")
        return
    with choices:
        if file.role in _CHOICES:
            _CHOICES[file.role](row)
        with st.popover("More", key=f"more/{index}"):
            _more(row)
    if file.role in ("table", "units"):
        role_choices.factor_columns(row)


def use_title(file: Assignment) -> str:
    """What one entry uses its file for."""
    title = _ROLES[file.role][0]
    return f"{title}: {factor_title(file.options.get('name') or '')}" if file.role == "factor" else title


def _remarks(study: Study, listing: Listing, file: Assignment) -> list[str]:
    """What tells a row from others of the same file name, and what its role alone does not say."""
    path, remarks = file.dataset[0], []
    others = [one for one in listing.draft.files if one.dataset[0] != path]
    if has_namesake := any(one.file_name.casefold() == file.file_name.casefold() for one in others):
        remarks.append(path if "/" in path else "In the study's own folder")
    facts = listing.facts.get(file.dataset)
    if file.role == "factor" and (has_namesake or not facts or file.options.get("name") != facts.name):
        remarks.append(use_title(file))
    if file.role == "units" and drafted_unit_kind(study, listing.draft) != "polygons":
        remarks.append("Idle: other units are chosen on the Units page")
    if scenarios := listing.scenarios.get(path):
        remarks.append(f"What-if: {listed(scenarios, 3)}")
    return remarks


def remove_button(study: Study, path: Path, key: str) -> None:
    question = f"**{plain(path.name)}** is deleted from the study's folder, with its side files."
    confirmed(
        "Remove", question, partial(remove_file, study, path), f"remove/{key}", disabled=study.read_only
    )


def _more(row: Row) -> None:
    file, form = row.file, row.facts.form
    if file.role == "factor":
        row.ask(st.text_input, "name", "Name", "")
    row.ask(st.text_input, "crs", "True coordinate system", "", placeholder="As the file states")
    if form == "raster":
        row.ask(optional_number, "nodata", "Value for missing", placeholder="As the file states", format="%g")
    else:
        row.ask(st.checkbox, "swap_xy", "Swap x and y", False)
    if form == "table" and file.role != "table":
        role_choices.coordinates(row)
    if file.role != "factor":
        role_choices.band(row)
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
