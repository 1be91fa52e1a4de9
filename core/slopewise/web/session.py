"""The open study. All its state is in its folder and its id is in the URL, so a refresh loses nothing."""

import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import streamlit as st

from slopewise.errors import InputError
from slopewise.jobs.job import Job
from slopewise.study.classroom import Workspace
from slopewise.study.folder import Study
from slopewise.web import access, callbacks
from slopewise.web.markdown import escape_markdown
from slopewise.web.messages import page_markdown
from slopewise.web.refusals import clear_refusal, keep_refusal, page_refusals
from slopewise.web.server import job_queue

if TYPE_CHECKING:
    from slopewise.workflow.prepare.prepared import Prepared

_preparing = threading.Semaphore(2)  # bounds the memory that a whole class can take at once


def sync_url() -> None:
    """Keep the open study's id in both the URL and the session, and open a study that a callback asked for.

    Changing page clears the URL's query, and a refresh clears the session, so each restores the other.
    """
    callbacks.wait_for_callbacks()
    if opening := st.session_state.pop("opening", None):
        chosen_id, page = opening
        if page:
            go_to_page(page, chosen_id)
        st.query_params["study"] = chosen_id
    if study_id := st.query_params.get("study") or st.session_state.get("study_id"):
        select_study(study_id)


def select_study(study_id: str) -> None:
    """Make a study the open one, in the session and in the URL."""
    st.session_state["study_id"] = study_id
    if st.query_params.get("study") != study_id:
        st.query_params["study"] = study_id


def study_id() -> str:
    """Return the id of the open study, or an empty string."""
    return st.session_state.get("study_id", "")


def current_workspace() -> Workspace:
    """Return the workspace of the browser that this page is drawn for."""
    return access.find_workspace(st.context.cookies)


def has_study() -> bool:
    """Tell whether a study is open and still exists in the workspace."""
    return study_id() in current_workspace()


def current_study() -> Study:
    """Read the open study as it is on disk now."""
    return current_workspace().open(study_id())


def go_to_page(page: str, chosen_id: str) -> NoReturn:
    """Open a study on another page. This ends the current script."""
    select_study(chosen_id)
    st.switch_page(f"pages/{page}.py", query_params={"study": chosen_id})


def defer_open_study(chosen_id: str, page: str | None = None) -> None:
    """Open a study from a callback, on `page` or else on this one, even if another click has come meanwhile."""
    st.session_state["opening"] = chosen_id, page


def show_page_link(page: str, label: str) -> None:
    """Draw a link to another page that keeps the open study."""
    st.page_link(
        f"pages/{page}.py", label=label, icon=":material/arrow_forward:", query_params={"study": study_id()}
    )


def show_lazy_tabs(tabs: Mapping[str, Callable[[], None]]) -> None:
    """Draw tabs by title, and call the function of only the one that is open."""
    for tab, draw in zip(
        st.tabs(list(tabs), key=f"tabs/{next(iter(tabs))}", on_change="rerun"), tabs.values(), strict=True
    ):
        if tab.open:
            with tab:
                draw()


def stop_with_link(message: str, page: str, label: str) -> NoReturn:
    """Say what is missing, link to the page where it is made, and end the script."""
    st.info(message)
    show_page_link(page, label)
    st.stop()


def require_study() -> Study:
    """Return the open study and name it in the sidebar, or stop the page if none is open."""
    if not has_study():
        gone = (
            " The study in this address may have been deleted or withdrawn, or may belong to another browser."
        )
        why = gone if study_id() and current_workspace().classroom else ""
        stop_with_link(f"No study is open.{why}", "start", "Open or start one")
    study = current_study()
    st.sidebar.caption("Open study")
    st.sidebar.markdown(f"**{escape_markdown(study.settings.name)}**")
    if study.read_only:
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(
                ":material/lock: Your teacher published this study. Look around, or copy it to change it."
            )
            show_one_shot_button("Make my own copy", partial(copy_study, study), "copy", type="primary")
    return study


def copy_study(study: Study, page: str | None = None) -> None:
    """Copy a study into the browser's own workspace, and open the copy on `page` or else on this one."""
    defer_open_study(current_workspace().library_for_new_study().copy(study).folder.name, page)


def is_read_only() -> bool:
    """Tell whether the open study lies outside the workspace's own library, as a published one does."""
    return study_id() not in current_workspace().library


def require_data() -> Study:
    """Return the open study, or stop the page if it has no landslides or sample table yet."""
    study = require_study()
    if not study.settings.has_data:
        stop_with_link("This study has no data yet.", "data", "Add files")
    return study


def get_prepared(study: Study) -> "Prepared":
    """Return the study's layers and samples, which all pages share until something that they depend on changes."""
    return _prepared(study.path, study.fingerprint_digest(), study.cache.generation(), study)


@st.cache_resource(max_entries=60, ttl="2h", show_spinner="Aligning layers and drawing samples…")
def _prepared(path: object, fingerprint: str, cache_generation: str, _study: Study) -> "Prepared":
    from slopewise.workflow.prepare.steps import prepare  # the Start page should not wait for this

    with _preparing:
        return prepare(_study)


def latest_job(task: str) -> Job | None:
    """Return the open study's latest job of a task, if any."""
    return job_queue().find(current_workspace().id, study_id(), task)


def submit_job(task: str, *, needs_room: bool = True, **arguments: Any) -> Job:
    """Queue a job for the open study. One that the queue or the quota refuses comes back failed, with the reason.

    A job that fills only the cache needs no room, so a visitor whose workspace is full can still download a study.
    """
    space = current_workspace()
    try:
        if needs_room:
            space.library.require_quota()
        return job_queue().submit(space.id, study_id(), task, **arguments)
    except InputError as error:
        return job_queue().record_failure(space.id, study_id(), task, error, **arguments)


def update_study(edit: Callable[[Study], Study]) -> None:
    """Save an edit of the open study, made on what is on disk now and not on what the page showed."""
    current_study().update(edit)


def update_settings(**settings: Any) -> None:
    """Save new top-level settings of the open study."""
    update_study(lambda study: study.changed(**settings))


def guard_callback(action: Callable[..., object], key: str = "") -> Callable[..., None]:
    """Wrap `action` as a widget's callback that runs to its end.

    An `InputError` from it stays in sight until it is dismissed or the action is tried again. `key` tells which
    actions count as the same, and is by default the function's name.
    """
    drawn_for = current_workspace().id
    key = key or getattr(action, "func", action).__qualname__

    def attempt(*arguments: Any) -> None:
        if current_workspace().id != drawn_for:
            return  # the teacher's sign-in has ended since, as the page is about to say
        with callbacks.uninterrupted_callback():
            clear_refusal(key)
            try:
                action(*arguments)
            except InputError as error:
                keep_refusal(key, error)

    return attempt


def show_one_shot_button(
    label: str,
    create: Callable[[], object],
    key: str,
    button: Callable[..., bool] = st.button,
    **options: Any,
) -> None:
    """Draw a button that calls `create` once, however often it is clicked before the page is drawn again.

    Each drawing has a token, which the first click uses up. `options` are the button's own.
    """
    name = f"{key}/token"
    token = st.session_state.setdefault(name, secrets.token_hex(4))

    def click() -> None:
        if st.session_state.get(name) == token:
            del st.session_state[name]
            create()

    button(label, key=f"{key}/{token}", on_click=guard_callback(click, key), **options)


@contextmanager
def catch_input_errors() -> Iterator[None]:
    """Draw an `InputError` from the block in its place, and go on with the rest of the page."""
    try:
        yield
    except InputError as error:
        show_input_error(error)


@contextmanager
def keep_input_errors(key: str) -> Iterator[None]:
    """Keep an `InputError` from the block in sight until the block runs again, or the user dismisses it.

    This is for work that a page does once, after a click. A message drawn in place would go at the next redraw.
    """
    had_refusal = key in page_refusals()
    clear_refusal(key)
    try:
        yield
    except InputError as error:
        keep_refusal(key, error)
        st.rerun()
    if had_refusal:
        st.rerun()  # it is already drawn


def show_input_error(error: InputError | str) -> None:
    """Draw an error in place, in the words of this page."""
    st.error(page_markdown(error), icon=":material/error:")
