"""What surrounds every page: the sidebar, the heading, the next step, and messages."""

import errno
from collections.abc import Mapping

import streamlit as st

from slopewise.errors import InputError
from slopewise.locations import app_folder
from slopewise.study.folder import Study
from slopewise.web import jobs, redraw, session, tokens, user_role
from slopewise.web.markdown import escape_markdown
from slopewise.web.navigation import PAGES, next_pages
from slopewise.web.server import import_panels, schedule_warm_up
from slopewise.web.widgets.questions import catch_questions


def run_page(pages: Mapping[str, st.Page]) -> None:
    assets = app_folder() / "assets"
    st.set_page_config(page_icon=str(assets / "icon.svg"), layout="wide")
    st.logo(str(assets / "logo.svg"), icon_image=str(assets / "icon.svg"), size="large")
    st.html(assets / "dashboard.css")
    sections: dict[str, list[st.Page]] = {}
    for name, page in pages.items():
        sections.setdefault(PAGES[name].section, []).append(page)
    page = st.navigation(sections, expanded=True)
    name = next(name for name in pages if pages[name].title == page.title)
    session.sync_url()
    if refusal := session.pop_input_error():
        st.toast(escape_markdown(refusal), icon=":material/error:", duration="long")
    with st.container(horizontal=True, vertical_alignment="center", key="heading"):
        st.title("Where do landslides start?" if name == "start" else page.title, anchor=False)
        status = st.container(horizontal=True, vertical_alignment="center", width="content", key="status")
        onward = st.empty()
    st.markdown(f":gray[{PAGES[name].description}]")
    with session.catch_input_errors():  # or Streamlit would log it as a fault of ours
        space = session.current_workspace()
        with status:
            redraw.mount_page_script(user_role.is_teacher(space))
            user_role.show_user_role(space)
            jobs.show_active_jobs(space)
        with st.container(key="unfinished-jobs"):
            jobs.show_unfinished_jobs(space, name)
        study = session.current_study() if name != "start" and session.has_study() else None
        tokens.track_study_files(study)
        _announce_republished(study)
        ahead = next_pages(name, study) if study else ()
        if ahead:
            with onward:
                _lead_to(ahead[0], "Next")
        schedule_warm_up()
        if name != "start":
            import_panels()
        if study and name != "data":
            _notice_unsaved_data(study)
        with catch_questions():
            page.run()
        with st.container(horizontal=True, key="onward"):
            for place, other in enumerate(ahead):
                _lead_to(other, "Or" if place else "Next")


def _announce_republished(study: Study | None) -> None:
    if study and study.read_only:
        key, version = f"{session.study_id()}/published", tokens.file_versions([study.path])
        if st.session_state.get(key, version) != version:
            st.toast("Your teacher has published this study again. This is the new version.", duration="long")
        st.session_state[key] = version


def _notice_unsaved_data(study: Study) -> None:
    from slopewise.web.panels.data import unsaved  # the Start page should not wait for this

    with st.container(), session.catch_input_errors():  # always there, so that the page below keeps its place
        unsaved.show_unsaved_notice(study)


def _lead_to(name: str, opening: str) -> None:
    invitation = PAGES[name].link_label
    session.show_page_link(name, f"{opening}: {invitation[0].lower()}{invitation[1:]}")


def show_exception(error: Exception) -> bool:
    """A message in place of a traceback, wherever in a page or a callback it arose."""
    if isinstance(error, InputError):
        session.show_input_error(error)
    elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        st.error(
            "The disk is full. What was saved is whole; free some space and try again.",
            icon=":material/error:",
        )
    else:
        st.container(key="fault").error(
            "Slopewise met an unexpected fault. What was saved is kept; the details are in the terminal that "
            "started it.",
            icon=":material/error:",
        )
    return True
