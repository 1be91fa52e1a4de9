"""The list of a workspace's own studies."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial

import streamlit as st

from slopewise.errors import InputError
from slopewise.study.classroom import Workspace
from slopewise.study.folder import Study
from slopewise.study.library import StudyLibrary
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.messages import page_markdown
from slopewise.web.server import job_queue
from slopewise.web.widgets.confirm import show_confirm_button

_RECENT_COUNT = 8


def landing_page(study: Study) -> str:
    """Return the page to open a study on: Map if it has one, else Train if it has data, else Data."""
    return "map" if any(study.results.glob("*/zones.tif")) else "train" if study.settings.has_data else "data"


def open_readable_studies(library: StudyLibrary) -> dict[str, Study]:
    """Open a library's studies, by id. One that does not open is left out; `show_recent_studies` says why."""
    studies = {}
    for study_id in library.ids():
        with suppress(InputError):
            studies[study_id] = library.open(study_id)
    return studies


def study_titles(studies: Mapping[str, Study]) -> dict[str, str]:
    """Give each study a title of its own: its name, with its id if another has that name too."""
    names = {study_id: study.settings.name for study_id, study in studies.items()}
    counts = Counter(names.values())
    return {
        study_id: f"{name} ({study_id})" if counts[name] > 1 else name for study_id, name in names.items()
    }


def show_open_button(study: Study, title: str, key: str) -> None:
    """Draw a button that opens a study on its landing page."""
    study_id = study.folder.name
    if st.button(escape_markdown(title), key=f"{key}/{study_id}", icon=":material/folder_open:"):
        session.go_to_page(landing_page(study), study_id)


def show_recent_studies() -> None:
    """List the workspace's studies, the latest first, each with buttons to open it and to delete it."""
    space = session.current_workspace()
    ids, titled = space.library.ids(), study_titles(open_readable_studies(space.library))
    if not ids:
        st.caption("Your studies will be listed here. They are saved as you go.")
    for study_id in ids[:_RECENT_COUNT]:
        _show_study_row(space, study_id, titled.get(study_id, study_id))
    if ids[_RECENT_COUNT:]:
        with st.expander("Older studies"):
            for study_id in ids[_RECENT_COUNT:]:
                _show_study_row(space, study_id, titled.get(study_id, study_id))
    if (room := space.library.free_bytes()) is not None:
        st.caption(
            f"Only this browser can open these studies. You have {room / 1e6:,.0f} MB of space left. To keep a study, "
            "download its zip from the Report page."
        )


def _show_study_row(space: Workspace, study_id: str, title: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        try:
            study = space.library.open(study_id)
        except InputError as error:
            st.warning(f"**{escape_markdown(study_id)}** cannot be opened. {page_markdown(error)}")
        else:
            show_open_button(study, title, "open")
            changed = datetime.fromtimestamp(study.path.stat().st_mtime)
            st.caption(f"Changed {changed:%d %b %Y, %H:%M}", width="content")
        show_confirm_button(
            "Delete",
            f"Delete **{escape_markdown(title)}**, with its uploaded files, runs and scenarios? This cannot be "
            "undone.",
            partial(_delete, space, study_id),
            f"delete/{study_id}",
            type="tertiary",
        )


def _delete(space: Workspace, study_id: str) -> None:
    if (space.id, study_id) in job_queue().busy_studies():
        raise InputError(
            "This study has work under way. Cancel it, or let it finish, and then delete the study."
        )
    space.library.delete(study_id)
