"""Choosing among a study's files, and adding more."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import IO

import streamlit as st

from slopewise.geodata.facts import FileFacts, Form, Role
from slopewise.study.files import FileSettings
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.tables import bullets
from slopewise.workflow.intake import add_alternatives, list_files

# The forms of file that each of the Exposure page's choices can take.
EXPOSURE_FORMS: dict[Role, tuple[Form, ...]] = {
    "buildings": ("points", "polygons", "table"),
    "roads": ("lines",),
    "population": ("raster",),
    "districts": ("polygons",),
}
POPULATION_UNITS = {"cell": "People in each cell", "km2": "People per km²"}

# Takes the study, the named files and the room that is left for them, and returns notes for the user.
Store = Callable[[Study, list[tuple[str, IO[bytes]]], int | None], list[str]]


@dataclass(frozen=True)
class Offered:
    """A readable file of the study, with any options that the study already sets on it."""

    file: FileSettings
    facts: FileFacts


def title(file: FileSettings) -> str:
    return f"{file.path} ({file.layer})" if file.layer else file.path


def offered_files(study: Study, forms: Collection[Form]) -> dict[str, Offered]:
    """By title."""
    listing, offered = list_files(study), {}
    for one in listing.draft.files:
        facts = listing.facts.get(one.dataset)
        if facts and facts.form in forms:
            file = FileSettings(**one.keys_of(FileSettings))
            offered[title(file)] = Offered(file, facts)
    return dict(sorted(offered.items()))


def drop_zone(study: Study, key: str, store: Store) -> None:
    """Draw an uploader that hands its files to `store`, and show the notes that come back."""
    drops = st.session_state.setdefault("drops", 0)
    uploads = st.file_uploader(
        "Add files: many at once, or a zip. A shapefile needs its .shx, .dbf and .prj.",
        accept_multiple_files=True,
        key=f"{key}/{drops}",
        disabled=study.read_only,
    )
    if notes := st.session_state.pop("drop_notes", None):
        st.info(bullets(notes))

    def keep() -> None:
        named: list[tuple[str, IO[bytes]]] = [(upload.name, upload) for upload in uploads]
        st.session_state["drop_notes"] = store(study, named, session.workspace().own.room_bytes())

    if uploads:
        st.session_state["drops"] += 1  # a new key empties the zone
        with st.spinner("Reading the files…"):
            session.guarded(keep)()
        st.rerun()


def add_to_lists(study: Study, key: str, store: Store = add_alternatives) -> None:
    """Draw an uploader whose files get no role. One that cannot be read is named, with the reason."""
    drop_zone(study, key, store)
    for facts in list_files(study).unreadable:
        session.show_refusal(facts.problem or "")
