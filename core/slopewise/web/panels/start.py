"""The Start page's parts."""

import tempfile
from pathlib import Path

import streamlit as st

from slopewise.display.text import run_name_title
from slopewise.examples import EXAMPLES
from slopewise.jobs import tasks
from slopewise.study.folder import file_name
from slopewise.web import session
from slopewise.web.panels.studies import opening_page
from slopewise.web.progress import follow
from slopewise.web.text import plain


def examples() -> None:
    job = session.job(tasks.FIRST_MAP)
    for column, (name, example) in zip(st.columns(len(EXAMPLES)), EXAMPLES.items(), strict=True):
        with column.container(border=True, height="stretch"):
            st.markdown(f"**{example.title}**  \n{example.summary}")
            st.caption(plain(example.credit))
            st.button(
                f"Map {example.title.split(',')[0].replace('Simulated', 'the simulated')}",
                type="primary",
                on_click=session.guarded(_start_example),
                args=(name,),
                disabled=bool(job and job.active),
            )
    if job and job.active:
        st.session_state["awaited_map"] = session.study_id()
    elif job and job.state == "done" and st.session_state.pop("awaited_map", None) == session.study_id():
        session.go_to("map", session.study_id())
    follow(job, title=run_name_title)


def _start_example(name: str) -> None:
    folder = session.workspace().with_room().new_folder(name)
    session.select_study(folder.name)
    session.submit(tasks.FIRST_MAP, example=name, folder=folder)


def new_study() -> None:
    with st.form("new study"):
        field, button = st.columns([3, 1], vertical_alignment="bottom")
        name = field.text_input(
            "Study name", max_chars=100, placeholder="For example, the name of the district"
        )
        if button.form_submit_button("Create study", width="stretch"):
            with session.refusal_shown():
                session.go_to("data", session.workspace().with_room().create(name).folder.name)
    _from_zip()


def _from_zip() -> None:
    with st.expander("Open a study from its zip"):
        upload = st.file_uploader("The zip that the Report page writes", type="zip")
        if not (upload and st.button("Open the study", type="primary")):
            return
        from slopewise.workflow.handover.packing import (
            unpack_study,  # the Start page should not wait for this
        )

        with session.refusal_shown():
            with st.spinner("Unpacking…"), tempfile.TemporaryDirectory() as scratch:
                path = Path(scratch, file_name(upload.name))
                path.write_bytes(upload.getbuffer())
                library = session.workspace().with_room()
                study = unpack_study(path, library=library, room_bytes=library.room_bytes())
            session.go_to(opening_page(study), study.folder.name)
