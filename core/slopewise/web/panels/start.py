"""The Start page's parts."""

import tempfile
from datetime import datetime
from pathlib import Path

import streamlit as st

from slopewise.display.text import run_name_title
from slopewise.errors import InputError
from slopewise.examples import EXAMPLES
from slopewise.jobs import tasks
from slopewise.study.folder import Study, file_name
from slopewise.study.library import Library
from slopewise.web import session
from slopewise.web.progress import follow
from slopewise.web.server import job_queue
from slopewise.web.text import plain

_RECENT = 8


def examples() -> None:
    job = session.job(tasks.FIRST_MAP)
    for column, (name, example) in zip(st.columns(len(EXAMPLES)), EXAMPLES.items(), strict=True):
        with column.container(border=True, height="stretch"):
            st.markdown(f"**{example.title}**  \n{example.summary}")
            st.caption(plain(example.credit))
            st.button(
                f"Map {example.title.split(',')[0].replace('Simulated', 'the simulated')}",
                type="primary",
                on_click=_start_example,
                args=(name,),
                disabled=bool(job and job.active),
            )
    if job and job.active:
        st.session_state["awaited_map"] = session.study_id()
    elif job and job.state == "done" and st.session_state.pop("awaited_map", None) == session.study_id():
        session.go_to("map", session.study_id())
    follow(job, title=run_name_title)


def _start_example(name: str) -> None:
    folder = Library.of_user().new_folder(name)
    job_queue().submit(folder.name, tasks.FIRST_MAP, example=name, folder=folder)
    session.select_study(folder.name)


def new_study() -> None:
    with st.form("new study"):
        field, button = st.columns([3, 1], vertical_alignment="bottom")
        name = field.text_input(
            "Study name", max_chars=100, placeholder="For example, the name of the district"
        )
        if button.form_submit_button("Create study", width="stretch"):
            session.go_to("data", Library.of_user().create(name).folder.name)
    _from_zip()


def _from_zip() -> None:
    with st.expander("Open a study from its zip"):
        upload = st.file_uploader("The zip that the Report page writes", type="zip")
        if not (upload and st.button("Open the study", type="primary")):
            return
        from slopewise.workflow.handover.packing import (
            unpack_study,  # the Start page should not wait for this
        )

        try:
            with st.spinner("Unpacking…"), tempfile.TemporaryDirectory() as scratch:
                path = Path(scratch, file_name(upload.name))
                path.write_bytes(upload.getbuffer())
                study = unpack_study(path)
        except InputError as error:
            st.error(plain(str(error)), icon=":material/error:")
        else:
            session.go_to(_opening_page(study), study.folder.name)


def _opening_page(study: Study) -> str:
    return "map" if any(study.results.glob("*/zones.tif")) else "train" if study.settings.has_data else "data"


def recent_studies() -> None:
    library = Library.of_user()
    ids = library.ids()
    if not ids:
        st.caption("Your studies will be listed here. They are saved as you go.")
    for study_id in ids[:_RECENT]:
        _study_row(library, study_id)
    if ids[_RECENT:]:
        with st.expander("Older studies"):
            for study_id in ids[_RECENT:]:
                _study_row(library, study_id)


def _study_row(library: Library, study_id: str) -> None:
    try:
        study = library.open(study_id)
    except InputError as error:
        st.warning(plain(f"{study_id}: {error}"))
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(plain(study.settings.name), key=f"open/{study_id}", icon=":material/folder_open:"):
            session.go_to(_opening_page(study), study_id)
        st.caption(f"Changed {datetime.fromtimestamp(study.path.stat().st_mtime):%d %b %Y, %H:%M}")
