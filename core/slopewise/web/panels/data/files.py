"""The Data page's first half: dropping files, and saving what they are for."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from slopewise.errors import InputError
from slopewise.questions import Question, QuestionError
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.panels.data import unsaved
from slopewise.web.panels.data.roles import show_file_row, show_remove_button
from slopewise.web.panels.file_choice import show_uploader
from slopewise.web.widgets.confirm import show_confirm_button
from slopewise.web.widgets.forms import optional_number_input, show_bound_widget
from slopewise.web.widgets.progress import page_progress_bar
from slopewise.web.widgets.questions import show_questions
from slopewise.web.widgets.tables import bullet_list
from slopewise.workflow.inputs.draft import discard_draft, has_draft
from slopewise.workflow.inputs.editing import FileListing, add_files, commit_draft, editing_draft, list_files
from slopewise.workflow.inputs.unsaved import unsaved_changes

_NEEDS = {
    "An elevation model": "A raster of heights (DEM), such as a GeoTIFF. Slope and the other terrain factors are "
    "worked out from it.",
    "The mapped landslides": "Points or outlines in a shapefile, GeoPackage or KML, a table of coordinates, or a "
    "raster.",
    "Optional: what else you know": "Geology, land cover, faults, roads or rainfall, and the outline of the area "
    "that was searched for landslides.",
}


def show_files_and_roles(study: Study) -> None:
    """Once all is saved, the files fold away and leave the page to what was made of them."""
    listing, is_unsaved = list_files(study), has_draft(study)
    if not listing.draft.files:
        _what_is_needed()
        show_uploader(study, "uploads", add_files)
        _unreadable(study, listing)
        return
    with st.container():  # so that the list keeps its place, and its open menus, when these come and go
        _unreadable(study, listing)
        if is_unsaved and not study.read_only:
            unsaved.show_replacement_questions(study, listing)
            _save_or_discard(study)
    is_open = is_unsaved or not study.settings.has_data
    with st.expander("Files and their roles: add or change", expanded=is_open):
        _about(listing.draft.about)
        with st.container():  # above the list, so that a question about an upload comes up within sight
            show_uploader(study, "uploads", add_files)
        for index in range(len(listing.draft.files)):
            show_file_row(study, listing, index)


def _what_is_needed() -> None:
    st.subheader("What a study needs")
    for column, (title, text) in zip(st.columns(len(_NEEDS), border=True), _NEEDS.items(), strict=True):
        column.markdown(f"**{title}**\n\n{text}")
    st.caption(
        "The files may differ in projection and cell size. A ready table of samples (CSV or XLSX), with a column "
        "that marks the landslides, can take the place of them all; it is scored but not mapped."
    )


def _unreadable(study: Study, listing: FileListing) -> None:
    for facts in listing.unreadable:
        if facts.source.layer and any(
            one.source.path == facts.source.path for one in listing.metadata.values()
        ):
            st.caption(
                escape_markdown(f"Not offered: {facts.source.layer}. {facts.problem}")
            )  # the rest of the file serves
            continue
        message, button = st.columns([6, 1], vertical_alignment="center")
        with message:
            session.show_input_error(facts.problem or "")
        with button:
            show_remove_button(study, facts.source.path, f"unreadable/{facts.source}")


def _about(about: dict[str, object]) -> None:
    def field(widget: Callable[..., object], key: str, label: str, **options: object) -> None:
        def save(value: object) -> None:
            with editing_draft(session.current_study()) as draft:
                draft.about[key] = value or None

        show_bound_widget(widget, label, about[key], save, f"about/{key}", **options)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        field(st.text_input, "name", "Study name", width=150)
        field(
            st.text_input,
            "trigger",
            "What set the landslides off",
            width=230,
            placeholder="An earthquake, monsoon rain…",
            help="The map holds for this trigger only, so it is printed on it.",
        )
        field(st.text_input, "credit", "Whose data this is", placeholder="Printed on the map")
        with st.popover("More", key="more/study"):
            field(
                st.text_input, "crs", "Coordinate system of files that state none", placeholder="EPSG:32643"
            )
            field(
                optional_number_input, "cell_size", "Cell size (m)", min_value=0.01, placeholder="The DEM's"
            )


def _save_or_discard(study: Study) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        wanted = st.button("Check and save", type="primary")
        if study.settings.has_data:
            question = "The roles and choices go back to what was last saved. Uploaded files stay."
            show_confirm_button("Discard changes", question, partial(discard_draft, study), "draft")
        else:
            st.markdown(
                "Each file's role is a guess: correct it below if need be. A *factor* is something about the "
                "ground that the model may learn from. Nothing is saved unless every file fits.",
                width="stretch",
            )
    if study.settings.has_data:
        changes = unsaved_changes(study)
        st.markdown(
            f"Not saved, and not in use until every file has been checked:\n{bullet_list(changes)}"
            if changes
            else "Nothing differs from what was last saved."
        )
    if not (wanted or st.session_state.pop("check_again", False)):
        return
    try:
        with page_progress_bar() as report:
            commit_draft(study, report)
    except InputError as error:
        if isinstance(error, QuestionError) and error.question.choices:
            show_questions(error.questions, partial(_answer, study), "draft")
        else:
            session.show_input_error(error)
    else:
        st.rerun()


def _answer(study: Study, question: Question, answer: str) -> None:
    with study.locked():
        if has_draft(study):  # or a second click would start a draft after the first had saved it
            with editing_draft(study) as draft:
                draft.set_answer(question, answer)
    st.session_state["check_again"] = has_draft(study)
