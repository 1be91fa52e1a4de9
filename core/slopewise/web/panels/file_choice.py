"""Choosing among a study's files, and adding more."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import streamlit as st

from slopewise.geodata.facts import FileFacts, Form
from slopewise.study.files import FileSettings
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.workflow.intake import list_files
from slopewise.workflow.uploads import store_uploads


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


def drop_zone(study: Study, key: str, store: Callable[..., object]) -> None:
    """`store` takes the study, the named files and the room that is left for them."""
    drops = st.session_state.setdefault("drops", 0)
    uploads = st.file_uploader(
        "Add files: many at once, or a zip. A shapefile needs its .shx, .dbf and .prj.",
        accept_multiple_files=True,
        key=f"{key}/{drops}",
        disabled=study.read_only,
    )
    if uploads:
        st.session_state["drops"] += 1  # a new key empties the zone
        room_bytes = session.workspace().own.room_bytes()
        with st.spinner("Reading the files…"):
            session.guarded(store)(study, [(upload.name, upload) for upload in uploads], room_bytes)
        st.rerun()


def add_to_lists(study: Study, key: str) -> None:
    """Files dropped here get no role. One that cannot be read is named, with the reason."""
    drop_zone(study, key, store_uploads)
    for facts in list_files(study).unreadable:
        session.show_refusal(facts.problem or "")
