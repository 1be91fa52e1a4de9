"""The Start page of a shared server: the teacher's published studies, and the teacher's controls."""

from functools import partial

import streamlit as st

from slopewise.errors import InputError
from slopewise.study.classroom import HOST, Classroom
from slopewise.study.library import folder_bytes
from slopewise.web import session
from slopewise.web.confirm import confirmed
from slopewise.web.panels.studies import open_button, opening_page, readable, titles
from slopewise.web.progress import progress_bar
from slopewise.web.server import job_queue
from slopewise.web.text import plain


def published() -> None:
    space = session.workspace()
    if space.is_host or not space.classroom or not (studies := readable(space.classroom.published)):
        return
    st.header("From your teacher")
    for study_id, title in titles(studies).items():
        study = studies[study_id]
        with st.container(horizontal=True, vertical_alignment="center"):
            open_button(study, title, "published")
            session.once_button(
                "Make my own copy",
                partial(session.copy_study, study, opening_page(study)),
                f"copy/{study_id}",
                type="tertiary",
                icon=":material/content_copy:",
            )


def teachers_desk() -> None:
    space = session.workspace()
    if not (space.is_host and space.classroom):
        return
    st.header("Your class")
    st.caption(
        "Visitors see only what you publish: a snapshot of a study, with its files and runs, to explore or copy. "
        "Publish again to pass on later changes."
    )
    _publish(space.classroom)
    for study_id, title in titles(readable(space.classroom.published)).items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":material/public: Published: **{plain(title)}**", width="content")
            confirmed(
                "Withdraw",
                "Withdraw the published snapshot? Your own study and the visitors' copies stay.",
                partial(space.classroom.published.delete, study_id),
                f"withdraw/{study_id}",
                type="tertiary",
            )
    _workspaces(space.classroom)


def _publish(classroom: Classroom) -> None:
    own = readable(classroom.teachers)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        # The list is reordered whenever a study changes; without a key the choice would jump to the first.
        chosen = st.selectbox(
            "Study to publish", own, format_func=titles(own).__getitem__, key="publish", width=380
        )
        wanted = st.button("Publish", disabled=not own)
    if wanted and chosen:
        from slopewise.workflow.handover.publishing import (
            publish_study,  # the Start page should not wait for this
        )

        with session.refusal_shown(), progress_bar() as report:
            publish_study(own[chosen], classroom.published, report)


def _workspaces(classroom: Classroom) -> None:
    folders = classroom.workspaces()
    with st.container(horizontal=True, vertical_alignment="center"):
        size_mb = sum(map(folder_bytes, folders)) / 1e6
        st.caption(f"Visitors' workspaces: {len(folders)}, holding {size_mb:,.0f} MB.", width="content")
        confirmed(
            "Clear them",
            "Delete every visitor's studies? This cannot be undone.",
            partial(_clear, classroom),
            "clear workspaces",
            type="tertiary",
            disabled=not folders,
        )


def _clear(classroom: Classroom) -> None:
    if any(owner != HOST for owner, _ in job_queue().busy()):
        raise InputError("Some visitors have work under way. Clear the workspaces once it has ended.")
    classroom.clear()
