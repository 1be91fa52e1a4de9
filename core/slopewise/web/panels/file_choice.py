"""Choosing among a study's files, and adding more."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import IO

import streamlit as st

from slopewise.geodata.discover.metadata import DatasetMetadata, DatasetRole, DatasetType
from slopewise.study.folder import Study
from slopewise.study.settings.files import FileSettings
from slopewise.web import session
from slopewise.web.controls import file_control
from slopewise.web.widgets.tables import bullet_list
from slopewise.workflow.inputs.editing import add_scenario_files, list_files

# The types of dataset that each of the Exposure page's choices can take.
EXPOSURE_FORMS: dict[DatasetRole, tuple[DatasetType, ...]] = {
    "buildings": ("points", "polygons", "table"),
    "roads": ("lines",),
    "population": ("raster",),
    "districts": ("polygons",),
}
POPULATION_UNITS = file_control("population_per").choices

# Takes the study, the named files and the room that is left for them, and returns notes for the user.
UploadHandler = Callable[[Study, list[tuple[str, IO[bytes]]], int | None], list[str]]


@dataclass(frozen=True)
class FileOption:
    """A readable file of the study, with any options that the study already sets on it."""

    file: FileSettings
    metadata: DatasetMetadata


def file_title(file: FileSettings) -> str:
    """Return a file's path, followed by its layer if it has one."""
    return f"{file.path} ({file.layer})" if file.layer else file.path


def list_file_options(study: Study, types: Collection[DatasetType]) -> dict[str, FileOption]:
    """Return the study's readable files of the given types, by title and in the order of their titles."""
    listing, options = list_files(study), {}
    for one in listing.draft.files:
        metadata = listing.metadata.get(one.dataset)
        if metadata and metadata.dataset_type in types:
            file = FileSettings(**one.options_for(FileSettings))
            options[file_title(file)] = FileOption(file, metadata)
    return dict(sorted(options.items()))


def show_uploader(study: Study, key: str, store: UploadHandler) -> None:
    """Draw an uploader that hands its files to `store`, and show the notes that come back."""
    uploads_done = st.session_state.setdefault("uploads_done", 0)
    uploads = st.file_uploader(
        "Add files: many at once, or a zip. A shapefile needs its .shx, .dbf and .prj.",
        accept_multiple_files=True,
        key=f"{key}/{uploads_done}",
        disabled=study.read_only,
    )
    if notes := st.session_state.pop("upload_notes", None):
        st.info(bullet_list(notes))

    def keep() -> None:
        named: list[tuple[str, IO[bytes]]] = [(upload.name, upload) for upload in uploads]
        st.session_state["upload_notes"] = store(
            study, named, session.current_workspace().library.free_bytes()
        )

    if uploads:
        st.session_state["uploads_done"] += 1  # a new key empties the uploader
        with st.spinner("Reading the files…"):
            session.guard_callback(keep)()
        st.rerun()


def show_extra_file_uploader(study: Study, key: str, store: UploadHandler = add_scenario_files) -> None:
    """Draw an uploader whose files get no role. One that cannot be read is named, with the reason."""
    show_uploader(study, key, store)
    for metadata in list_files(study).unreadable:
        session.show_input_error(metadata.problem or "")
