"""The Start page's ways to begin: an example, an empty study, or a study's zip."""

import tempfile
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from slopewise.display.names import run_name_title
from slopewise.examples import EXAMPLES
from slopewise.jobs import tasks
from slopewise.study.folder import safe_file_name
from slopewise.study.settings.files import MAX_NAME_LENGTH
from slopewise.web import session
from slopewise.web.controls import study_control
from slopewise.web.markdown import escape_markdown
from slopewise.web.panels.start.studies import landing_page
from slopewise.web.server import job_queue
from slopewise.web.widgets.progress import show_job_status

_NAME = "new study/name"


def show_examples() -> None:
    """Draw a card for each example, follow the one that is being made, and open its map when it is done."""
    active = (
        job for job in job_queue().active(session.current_workspace().id) if job.task == tasks.EXAMPLE_TASK
    )
    # Another study may have been opened since the example was started.
    job = next(active, None) or session.latest_job(tasks.EXAMPLE_TASK)
    for column, (name, example) in zip(st.columns(len(EXAMPLES)), EXAMPLES.items(), strict=True):
        with column.container(border=True, height="stretch"):
            st.markdown(f"**{example.title}**  \n{example.summary}")
            st.caption(escape_markdown(example.credit))
            session.show_one_shot_button(
                f"Map {example.title.split(',')[0].replace('Simulated', 'the simulated')}",
                partial(_start_example, name),
                f"example/{name}",
                type="primary",
                disabled=bool(job and job.active),
            )
    if job and job.active:
        st.session_state["awaited_map"] = job.study_id
    elif job and job.state == "done" and st.session_state.pop("awaited_map", None) == session.study_id():
        session.go_to_page("map", session.study_id())
    show_job_status(job, title=run_name_title)


def _start_example(name: str) -> None:
    folder = session.current_workspace().library_for_new_study().new_folder(name)
    session.select_study(folder.name)
    session.defer_open_study(folder.name)
    session.submit_job(tasks.EXAMPLE_TASK, example=name, folder=folder)


def show_new_study_form() -> None:
    """Draw the form that creates an empty study, and the uploader that opens one from its zip."""
    with st.form("new study"):
        field, button = st.columns([3, 1], vertical_alignment="bottom")
        field.text_input(
            study_control("name").label,
            max_chars=MAX_NAME_LENGTH,
            key=_NAME,
            placeholder="For example, the name of the district",
        )
        session.show_one_shot_button(
            "Create study", _create, "create", button.form_submit_button, width="stretch"
        )
    with st.expander("Open a study from its zip"):
        if upload := st.file_uploader("The zip that the Report page writes", type="zip"):
            session.show_one_shot_button("Open the study", partial(_unpack, upload), "unpack", type="primary")


def _create() -> None:
    session.defer_open_study(
        session.current_workspace().library_for_new_study().create(st.session_state[_NAME]).folder.name,
        "data",
    )


def _unpack(upload: UploadedFile) -> None:
    from slopewise.workflow.archive.packing import unpack_study  # the Start page should not wait for this

    with st.spinner("Unpacking…"), tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, safe_file_name(upload.name))
        path.write_bytes(upload.getbuffer())
        library = session.current_workspace().library_for_new_study()
        study = unpack_study(path, library=library, room_bytes=library.free_bytes())
    session.defer_open_study(study.folder.name, landing_page(study))
