"""What surrounds every page: the sidebar, the heading, the next step, and messages."""

import errno
import pkgutil
import threading
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module

import streamlit as st
from streamlit.runtime.scriptrunner import add_script_run_ctx

from slopewise.errors import InputError
from slopewise.locations import app_folder
from slopewise.study.folder import Study
from slopewise.web import jobs, panels, session, tokens, user_role
from slopewise.web.manual import manual_url
from slopewise.web.navigation import PAGES, next_pages
from slopewise.web.refusals import show_refusals
from slopewise.web.widgets.questions import catch_questions

_WARM_UP_DELAY_S = 1  # the first page is drawn meanwhile
_importing = threading.Lock()


def run_page(pages: Mapping[str, st.Page]) -> None:
    """Draw the sidebar, the heading and any notices, then the chosen page, and then the links to the next ones."""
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
    st.session_state["page"] = (
        name  # only now, since the callbacks that it waited for belong to the page before
    )
    st.sidebar.markdown(f":material/menu_book: [Manual]({manual_url()})")
    show_refusals()
    with st.container(horizontal=True, vertical_alignment="center", key="heading"):
        st.title("Where do landslides start?" if name == "start" else page.title, anchor=False)
        status = st.container(horizontal=True, vertical_alignment="center", width="content", key="status")
        onward = st.empty()
    st.markdown(f":gray[{PAGES[name].description}] [Help]({manual_url(PAGES[name].manual_page)})")
    with session.catch_input_errors():  # or Streamlit would log it as a fault of ours
        space = session.current_workspace()
        with status:
            _mount_page_script(user_role.is_teacher(space))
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
                _show_onward_link(ahead[0], "Next")
        _schedule_warm_up()
        if name != "start":
            _import_panels()
        if study and name != "data":
            _show_unsaved_notice(study)
        with catch_questions():
            page.run()
        with st.container(horizontal=True, key="onward"):
            for place, other in enumerate(ahead):
                _show_onward_link(other, "Or" if place else "Next")


def _mount_page_script(is_teacher: bool) -> None:
    """Put assets/page.js on the page. It draws nothing, and asks for a redraw when the page's tokens are outdated."""
    script = (app_folder() / "assets" / "page.js").read_text(encoding="utf-8")
    component = st.components.v2.component("slopewise_page", js=script)
    component(
        key="redraw",
        data={"tab": tokens.tab_id(), "isTeacher": is_teacher},
        on_asked_change=tokens.renew_tab_id,
    )
    with st.container(key="echo"):
        _echo(component)


@st.fragment
def _echo(component: Callable[..., object]) -> None:
    """Send the browser's last number back to it, which tells it that all its earlier edits have been handled.

    A fragment waits for the running script to end. A request for the whole page would cut short the saving of an edit.
    """
    sent = st.session_state.get("echoed", {}).get("sent") or 0
    component(key="echoed", data={"echo": sent}, on_sent_change=lambda: None)


@cache
def _schedule_warm_up() -> None:
    """Import and compile what later pages need while the user is still reading the first."""

    def warm_up() -> None:
        _import_panels()
        pkgutil.resolve_name("slopewise.units.warmup:compile_kernels")()

    timer = threading.Timer(_WARM_UP_DELAY_S, warm_up)
    timer.daemon = True
    add_script_run_ctx(timer).start()  # without a page's context, the map's component would not register


@cache
def _import_panels() -> None:
    """Import every panel, in one thread at a time. Two threads that import parts of SciPy can find it half loaded."""
    with _importing:
        for module in pkgutil.walk_packages(panels.__path__, f"{panels.__name__}."):
            import_module(module.name)


def _announce_republished(study: Study | None) -> None:
    """Tell a visitor when the published study that they are looking at has been replaced."""
    if study and study.read_only:
        key, version = f"{session.study_id()}/published", tokens.file_versions([study.path])
        if st.session_state.get(key, version) != version:
            st.toast("Your teacher has published this study again. This is the new version.", duration="long")
        st.session_state[key] = version


def _show_unsaved_notice(study: Study) -> None:
    from slopewise.web.panels.data import unsaved  # the Start page should not wait for this

    with st.container(), session.catch_input_errors():  # always there, so that the page below keeps its place
        unsaved.show_unsaved_notice(study)


def _show_onward_link(name: str, opening: str) -> None:
    label = PAGES[name].link_label
    session.show_page_link(name, f"{opening}: {label[0].lower()}{label[1:]}")


def show_exception(error: Exception) -> bool:
    """Draw a message in place of a traceback, and return True so that Streamlit draws nothing more."""
    if isinstance(error, InputError):
        session.show_input_error(error)
    elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        st.error(
            "The disk is full. Everything that was saved before is intact. Free some space and try again.",
            icon=":material/error:",
        )
    else:
        st.container(key="fault").error(
            "Slopewise ran into an unexpected error. Everything that was saved is kept. The details are in the "
            "terminal where Slopewise was started.",
            icon=":material/error:",
        )
    return True
