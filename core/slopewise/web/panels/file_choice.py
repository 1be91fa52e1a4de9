"""Choosing among a study's files, and adding more, away from the Data page."""

from collections.abc import Collection
from dataclasses import dataclass

import streamlit as st

from slopewise.geodata.facts import FileFacts, Form
from slopewise.study.files import FileSettings
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.text import plain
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


def uploader(study: Study, key: str) -> None:
    """Files dropped here join the lists. One that cannot be read is named, with the reason."""
    drops = st.session_state.setdefault("drops", 0)
    uploads = st.file_uploader(
        "Add files to the lists. Bring a shapefile's side files too, or a zip.",
        accept_multiple_files=True,
        key=f"{key}/{drops}",
        disabled=study.read_only,
    )
    if uploads:
        st.session_state["drops"] += 1  # a new key empties the zone
        room_bytes = session.workspace().own.room_bytes()
        session.guarded(store_uploads)(study, [(upload.name, upload) for upload in uploads], room_bytes)
        st.rerun()
    for facts in list_files(study).unreadable:
        st.error(plain(facts.problem or ""), icon=":material/error:")
