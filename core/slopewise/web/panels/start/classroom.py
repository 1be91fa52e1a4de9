"""The Start page of a shared server: the teacher's published studies, and the teacher's controls."""

from functools import partial

import streamlit as st

from slopewise.errors import InputError
from slopewise.study.classroom import HOST_ID, Classroom
from slopewise.study.library import folder_bytes
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.panels.start.studies import (
    landing_page,
    open_readable_studies,
    show_open_button,
    study_titles,
)
from slopewise.web.server import job_queue
from slopewise.web.widgets.confirm import show_confirm_button
from slopewise.web.widgets.progress import page_progress_bar


def show_published_studies() -> None:
    """List the teacher's published studies for a visitor, each with buttons to open it and to copy it."""
    space = session.current_workspace()
    if (
        space.is_host
        or not space.classroom
        or not (studies := open_readable_studies(space.classroom.published))
    ):
        return
    st.header("From your teacher")
    for study_id, title in study_titles(studies).items():
        study = studies[study_id]
        with st.container(horizontal=True, vertical_alignment="center"):
            show_open_button(study, title, "published")
            session.show_one_shot_button(
                "Make my own copy",
                partial(session.copy_study, study, landing_page(study)),
                f"copy/{study_id}",
                type="tertiary",
                icon=":material/content_copy:",
            )


def show_teacher_controls() -> None:
    """Draw the teacher's buttons to publish and withdraw studies, and to clear the visitors' workspaces."""
    space = session.current_workspace()
    if not (space.is_host and space.classroom):
        return
    st.header("Your class")
    st.caption(
        "Visitors see only what you publish: a snapshot of a study, with its files and runs, to explore or copy. "
        "Publish again to pass on later changes."
    )
    _show_publish_button(space.classroom)
    for study_id, title in study_titles(open_readable_studies(space.classroom.published)).items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":material/public: Published: **{escape_markdown(title)}**", width="content")
            show_confirm_button(
                "Withdraw",
                "Withdraw the published snapshot? Your own study and the visitors' copies stay.",
                partial(space.classroom.published.delete, study_id),
                f"withdraw/{study_id}",
                type="tertiary",
            )
    _show_visitor_workspaces(space.classroom)


def _show_publish_button(classroom: Classroom) -> None:
    own = open_readable_studies(classroom.teacher_library)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        # The list is reordered whenever a study changes; without a key the choice would jump to the first.
        chosen = st.selectbox(
            "Study to publish", own, format_func=study_titles(own).__getitem__, key="publish", width=380
        )
        wanted = st.button("Publish", disabled=not own)
    if wanted and chosen:
        from slopewise.workflow.archive.publishing import publish_study

        with session.keep_input_errors("publish"), page_progress_bar() as report:
            publish_study(own[chosen], classroom.published, report)


def _show_visitor_workspaces(classroom: Classroom) -> None:
    folders = classroom.workspaces()
    with st.container(horizontal=True, vertical_alignment="center"):
        size_mb = sum(map(folder_bytes, folders)) / 1e6
        st.caption(f"Visitors' workspaces: {len(folders)}, holding {size_mb:,.0f} MB.", width="content")
        show_confirm_button(
            "Clear them",
            "Delete every visitor's studies? This cannot be undone.",
            partial(_clear_workspaces, classroom),
            "clear workspaces",
            type="tertiary",
            disabled=not folders,
        )


def _clear_workspaces(classroom: Classroom) -> None:
    if any(owner != HOST_ID for owner, _ in job_queue().busy_studies()):
        raise InputError("Some visitors have work under way. Clear the workspaces once it has ended.")
    classroom.clear()
