"""The Data page's first half: dropping files, and saving what they are for."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from slopewise.errors import InputError, PlacementError
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.confirm import confirmed
from slopewise.web.forms import bound, optional_number
from slopewise.web.panels.roles import file_row, remove_button
from slopewise.web.progress import progress_bar
from slopewise.web.text import plain
from slopewise.workflow.draft import discard_draft, has_draft
from slopewise.workflow.intake import add_files, adopt_draft, editing_draft, list_files


def drop_zone(study: Study) -> None:
    drops = st.session_state.setdefault("drops", 0)
    uploads = st.file_uploader(
        "Drop a DEM, the landslides and any factor layers, or a table of samples. Many files or a zip at once "
        "are fine; bring a shapefile's side files too.",
        accept_multiple_files=True,
        key=f"uploads/{drops}",
        disabled=study.read_only,
    )
    if uploads:
        st.session_state["drops"] += 1  # a new key empties the zone
        with st.spinner("Reading the files…"):
            session.guarded(add_files)(
                study, [(upload.name, upload) for upload in uploads], session.workspace().own.room_bytes()
            )
        st.rerun()


def file_list(study: Study) -> None:
    listing = list_files(study)
    for facts in listing.unreadable:
        if facts.source.layer and any(one.source.path == facts.source.path for one in listing.facts.values()):
            st.caption(
                plain(f"Not offered: {facts.source.layer}. {facts.problem}")
            )  # the rest of the file serves
            continue
        message, button = st.columns([6, 1], vertical_alignment="center")
        message.error(plain(facts.problem or ""), icon=":material/error:")
        with button:
            remove_button(study, facts.source.path, f"unreadable/{facts.source}")
    if not listing.draft.files:
        return
    with st.expander("Files and their roles", expanded=has_draft(study) or not study.settings.has_data):
        for index in range(len(listing.draft.files)):
            file_row(study, listing, index)
        _about(listing.draft.about)
    _save_or_discard(study)


def _about(about: dict[str, object]) -> None:
    def field(widget: Callable[..., object], key: str, label: str, **options: object) -> None:
        def save(value: object) -> None:
            with editing_draft(session.open_study()) as draft:
                draft.about[key] = value or None

        bound(widget, label, about[key], save, f"about/{key}", **options)

    name, trigger, crs, cell = st.columns([3, 3, 2, 2])
    with name:
        field(st.text_input, "name", "Study name")
    with trigger:
        field(
            st.text_input,
            "trigger",
            "What set the landslides off",
            placeholder="An earthquake, monsoon rain…",
        )
    with crs:
        field(st.text_input, "crs", "CRS of files that state none", placeholder="EPSG:32643")
    with cell:
        field(optional_number, "cell_size", "Cell size (m)", min_value=0.01, placeholder="The DEM's")


def _save_or_discard(study: Study) -> None:
    if study.read_only or not has_draft(study):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        wanted = st.button("Check and save", type="primary")
        if study.settings.has_data:
            question = "The roles and choices go back to what was last saved. Uploaded files stay."
            confirmed("Discard changes", question, partial(discard_draft, study), "draft")
        st.caption("The study changes only if every file fits.")
    if not (wanted or st.session_state.pop("check_again", False)):
        return
    try:
        with progress_bar() as report:
            adopt_draft(study, report)
    except InputError as error:
        st.error(plain(str(error)), icon=":material/error:")
        if isinstance(error, PlacementError) and error.cure:
            cure = "Swap x and y" if "swap_xy" in error.cure else f"Use {error.cure['crs']}"
            st.button(
                plain(f"{cure[:60]} for {error.file}"),
                on_click=session.guarded(_apply_cure),
                args=(study, error),
            )
    else:
        st.rerun()


def _apply_cure(study: Study, error: PlacementError) -> None:
    with editing_draft(study) as draft:
        draft.cure(error)
    st.session_state["check_again"] = True
