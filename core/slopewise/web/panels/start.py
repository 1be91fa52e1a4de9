"""The Start page's parts."""

import tempfile
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from slopewise.display.text import run_name_title
from slopewise.examples import EXAMPLES
from slopewise.jobs import tasks
from slopewise.study.folder import file_name
from slopewise.web import session
from slopewise.web.panels.studies import opening_page
from slopewise.web.progress import follow
from slopewise.web.server import job_queue
from slopewise.web.text import plain

_NAME = "new study/name"


def examples() -> None:
    active = (job for job in job_queue().active(session.workspace().id) if job.task == tasks.FIRST_MAP)
    job = next(active, None) or session.job(tasks.FIRST_MAP)  # another study may have been opened meanwhile
    for column, (name, example) in zip(st.columns(len(EXAMPLES)), EXAMPLES.items(), strict=True):
        with column.container(border=True, height="stretch"):
            st.markdown(f"**{example.title}**  \n{example.summary}")
            st.caption(plain(example.credit))
            session.once_button(
                f"Map {example.title.split(',')[0].replace('Simulated', 'the simulated')}",
                partial(_start_example, name),
                f"example/{name}",
                type="primary",
                disabled=bool(job and job.active),
            )
    if job and job.active:
        st.session_state["awaited_map"] = job.study_id
    elif job and job.state == "done" and st.session_state.pop("awaited_map", None) == session.study_id():
        session.go_to("map", session.study_id())
    follow(job, title=run_name_title)


def _start_example(name: str) -> None:
    folder = session.workspace().with_room().new_folder(name)
    session.select_study(folder.name)
    session.open_soon(folder.name)
    session.submit(tasks.FIRST_MAP, example=name, folder=folder)


def new_study() -> None:
    with st.form("new study"):
        field, button = st.columns([3, 1], vertical_alignment="bottom")
        field.text_input(
            "Study name", max_chars=100, key=_NAME, placeholder="For example, the name of the district"
        )
        session.once_button("Create study", _create, "create", button.form_submit_button, width="stretch")
    with st.expander("Open a study from its zip"):
        if upload := st.file_uploader("The zip that the Report page writes", type="zip"):
            session.once_button("Open the study", partial(_unpack, upload), "unpack", type="primary")


def _create() -> None:
    session.open_soon(session.workspace().with_room().create(st.session_state[_NAME]).folder.name, "data")


def _unpack(upload: UploadedFile) -> None:
    from slopewise.workflow.handover.packing import unpack_study  # the Start page should not wait for this

    with st.spinner("Unpacking…"), tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, file_name(upload.name))
        path.write_bytes(upload.getbuffer())
        library = session.workspace().with_room()
        study = unpack_study(path, library=library, room_bytes=library.room_bytes())
    session.open_soon(study.folder.name, opening_page(study))
