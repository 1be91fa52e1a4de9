"""The upper half of the Data page: uploading files, and saving what they are for."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from slopewise.questions import Question, QuestionError
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.controls import MORE_LABEL, study_control
from slopewise.web.messages import page_markdown
from slopewise.web.panels.data import unsaved
from slopewise.web.panels.data.corrections import show_corrections
from slopewise.web.panels.data.roles import show_file_row, show_remove_button
from slopewise.web.panels.file_choice import show_uploader
from slopewise.web.refusals import clear_refusal
from slopewise.web.widgets.confirm import show_confirm_button
from slopewise.web.widgets.forms import optional_number_input, show_bound_widget
from slopewise.web.widgets.progress import page_progress_bar
from slopewise.web.widgets.questions import show_questions
from slopewise.web.widgets.tables import bullet_list
from slopewise.workflow.inputs.draft import discard_draft, has_draft, read_draft
from slopewise.workflow.inputs.draft_edits import ListedFile, answer_in_draft, set_study_detail
from slopewise.workflow.inputs.editing import FileListing, add_files, commit_draft, list_files
from slopewise.workflow.inputs.unsaved import unsaved_changes

_CHECK, _QUESTIONS = "check and save", "draft questions"
_NEEDS = {
    "An elevation model": "A raster of heights (DEM), such as a GeoTIFF. Slope and the other terrain factors are "
    "worked out from it.",
    "The mapped landslides": "Points or outlines in a shapefile, GeoPackage or KML, a table of coordinates, or a "
    "raster.",
    "Optional: what else you know": "Geology, land cover, faults, roads or rainfall, and the outline of the area "
    "that was searched for landslides.",
}


def show_files_and_roles(study: Study) -> None:
    """Draw the uploader, the files with their roles, and the corrections. The files fold away once all is saved."""
    listing, is_unsaved = list_files(study), has_draft(study)
    if not listing.draft.files:
        _show_what_is_needed()
        show_uploader(study, "uploads", add_files)
        _show_unreadable_files(study, listing)
        return
    with st.container():  # so that the list keeps its place, and its open menus, when these come and go
        _show_unreadable_files(study, listing)
        if is_unsaved and not study.read_only:
            unsaved.show_replacement_questions(study, listing)
            _show_save_and_discard(study)
    is_open = is_unsaved or not study.settings.has_data
    with st.expander("Files and their roles: add or change", expanded=is_open):
        _show_study_details(study, listing.draft.about)
        with st.container():  # above the list, so that a question about an upload comes up within sight
            show_uploader(study, "uploads", add_files)
        for index in range(len(listing.draft.files)):
            show_file_row(ListedFile(study, listing, index))
    show_corrections(study)


def _show_what_is_needed() -> None:
    st.subheader("What a study needs")
    for column, (title, text) in zip(st.columns(len(_NEEDS), border=True), _NEEDS.items(), strict=True):
        column.markdown(f"**{title}**\n\n{text}")
    st.caption(
        "The files may differ in projection and cell size. A ready table of samples (CSV or XLSX), with a column "
        "that marks the landslides, can take the place of them all. Models can be trained and scored on such a "
        "table, but it gives no map."
    )


def _show_unreadable_files(study: Study, listing: FileListing) -> None:
    for metadata in listing.unreadable:
        if metadata.source.layer and any(
            one.source.path == metadata.source.path for one in listing.metadata.values()
        ):
            # The file's other layers can be used, so this is no error.
            st.caption(page_markdown(f"The layer {metadata.source.layer} cannot be used. {metadata.problem}"))
            continue
        message, button = st.columns([6, 1], vertical_alignment="center")
        with message:
            session.show_input_error(metadata.problem or "")
        with button:
            show_remove_button(study, metadata.source.path, f"unreadable/{metadata.source}")


def _show_study_details(study: Study, details: dict[str, object]) -> None:
    """Draw the boxes for the study's name, trigger and credit, and a menu with its CRS and cell size."""

    def field(widget: Callable[..., object], key: str, **options: object) -> None:
        def save(value: object) -> None:
            set_study_detail(study, key, None if value == "" else value)

        show_bound_widget(widget, study_control(key).label, details[key], save, f"about/{key}", **options)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        field(st.text_input, "name", width=150)
        field(
            st.text_input,
            "trigger",
            width=230,
            placeholder="An earthquake, monsoon rain…",
            help="The map holds only for landslides with this trigger, so the trigger is printed on the map.",
        )
        field(st.text_input, "credit", placeholder="Printed on the map")
        with st.popover(MORE_LABEL, key="more/study"):
            field(st.text_input, "crs", placeholder="EPSG:32643")
            field(optional_number_input, "cell_size", min_value=0.01, placeholder="As the elevation model")


def _show_save_and_discard(study: Study) -> None:
    """List the unsaved changes with their buttons, and check and save the draft when that is asked for."""
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        wanted = st.button("Check and save", type="primary")
        if study.settings.has_data:
            question = "The roles and choices go back to what was last saved. Uploaded files stay."
            show_confirm_button("Discard changes", question, partial(_discard, study), "draft")
        else:
            st.markdown(
                "Each file's role is a guess, which you can correct below. A *factor* is something about the "
                "ground that the model may learn from. Nothing is saved until every file passes the check.",
                width="stretch",
            )
    if study.settings.has_data:
        changes = unsaved_changes(study)
        st.markdown(
            f"These changes are not saved, and are not used until you press **Check and save**:\n{bullet_list(changes)}"
            if changes
            else "Nothing differs from what was last saved."
        )
    if not (wanted or st.session_state.pop("check_again", False)):
        _show_draft_questions(study)
        return
    st.session_state.pop(_QUESTIONS, None)
    with session.keep_input_errors(_CHECK):
        try:
            with page_progress_bar() as report:
                commit_draft(study, report)
        except QuestionError as error:
            if not error.question.choices:
                raise
            st.session_state[_QUESTIONS] = read_draft(study), error.questions
    st.rerun()


def _show_draft_questions(study: Study) -> None:
    """Ask what stopped the last check, for as long as the draft is as that check found it."""
    checked, questions = st.session_state.get(_QUESTIONS, (None, ()))
    if questions and checked == read_draft(study):
        show_questions(questions, partial(_answer, study), "draft")


def _discard(study: Study) -> None:
    discard_draft(study)
    clear_refusal(_CHECK)


def _answer(study: Study, question: Question, answer: str) -> None:
    answer_in_draft(study, question, answer)
    st.session_state["check_again"] = has_draft(study)
