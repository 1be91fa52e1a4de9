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
from slopewise.study.library import Library
from slopewise.web import session
from slopewise.web.confirm import confirmed
from slopewise.web.server import job_queue
from slopewise.web.text import plain

_RECENT = 8


def opening_page(study: Study) -> str:
    return "map" if any(study.results.glob("*/zones.tif")) else "train" if study.settings.has_data else "data"


def readable(library: Library) -> dict[str, Study]:
    """Open a library's studies, by id. One that does not open is left to `recent`, which gives the reason."""
    studies = {}
    for study_id in library.ids():
        with suppress(InputError):
            studies[study_id] = library.open(study_id)
    return studies


def titles(studies: Mapping[str, Study]) -> dict[str, str]:
    """Give each study a title of its own: its name, with its id if another has that name too."""
    names = {study_id: study.settings.name for study_id, study in studies.items()}
    counts = Counter(names.values())
    return {
        study_id: f"{name} ({study_id})" if counts[name] > 1 else name for study_id, name in names.items()
    }


def open_button(study: Study, title: str, key: str) -> None:
    study_id = study.folder.name
    if st.button(plain(title), key=f"{key}/{study_id}", icon=":material/folder_open:"):
        session.go_to(opening_page(study), study_id)


def recent() -> None:
    space = session.workspace()
    ids, titled = space.own.ids(), titles(readable(space.own))
    if not ids:
        st.caption("Your studies will be listed here. They are saved as you go.")
    for study_id in ids[:_RECENT]:
        _row(space, study_id, titled.get(study_id, study_id))
    if ids[_RECENT:]:
        with st.expander("Older studies"):
            for study_id in ids[_RECENT:]:
                _row(space, study_id, titled.get(study_id, study_id))
    if (room := space.own.room_bytes()) is not None:
        st.caption(
            f"Only this browser can open these, and it has {room / 1e6:,.0f} MB left. To keep a study, download "
            "its zip from the Report page."
        )


def _row(space: Workspace, study_id: str, title: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        try:
            study = space.own.open(study_id)
        except InputError as error:
            st.warning(plain(space.without_paths(f"{study_id}: {error}")))
        else:
            open_button(study, title, "open")
            changed = datetime.fromtimestamp(study.path.stat().st_mtime)
            st.caption(f"Changed {changed:%d %b %Y, %H:%M}", width="content")
        confirmed(
            "Delete",
            f"Delete **{plain(title)}**, with its uploaded files, runs and scenarios? This cannot be undone.",
            partial(_delete, space, study_id),
            f"delete/{study_id}",
            type="tertiary",
        )


def _delete(space: Workspace, study_id: str) -> None:
    if (space.id, study_id) in job_queue().busy():
        raise InputError(
            "This study has work under way. Cancel it, or let it finish, and then delete the study."
        )
    space.own.delete(study_id)
