"""The open study. Its folder is the truth and its id is in the URL, so a refresh loses nothing."""

import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import streamlit as st

from slopewise.errors import InputError
from slopewise.jobs.job import Job
from slopewise.questions import QuestionError
from slopewise.study.classroom import Workspace
from slopewise.study.folder import Study
from slopewise.web import access, callbacks
from slopewise.web.markdown import escape_markdown
from slopewise.web.server import job_queue

if TYPE_CHECKING:
    from slopewise.workflow.prepare.prepared import Prepared

_preparing = threading.Semaphore(2)  # bounds the memory that a whole class can take at once


def sync_url() -> None:
    """Changing page clears the URL's query, and a refresh clears the session: each restores the other."""
    callbacks.wait_for_callbacks()
    if opening := st.session_state.pop("opening", None):
        chosen_id, page = opening
        if page:
            go_to_page(page, chosen_id)
        st.query_params["study"] = chosen_id
    if study_id := st.query_params.get("study") or st.session_state.get("study_id"):
        select_study(study_id)


def select_study(study_id: str) -> None:
    st.session_state["study_id"] = study_id
    if st.query_params.get("study") != study_id:
        st.query_params["study"] = study_id


def study_id() -> str:
    return st.session_state.get("study_id", "")


def current_workspace() -> Workspace:
    return access.find_workspace(st.context.cookies)


def has_study() -> bool:
    return study_id() in current_workspace()


def current_study() -> Study:
    return current_workspace().open(study_id())


def go_to_page(page: str, chosen_id: str) -> NoReturn:
    select_study(chosen_id)
    st.switch_page(f"pages/{page}.py", query_params={"study": chosen_id})


def defer_open_study(chosen_id: str, page: str | None = None) -> None:
    """Open a study from a callback, on `page` or else on this one, even if another click has come meanwhile."""
    st.session_state["opening"] = chosen_id, page


def show_page_link(page: str, label: str) -> None:
    st.page_link(
        f"pages/{page}.py", label=label, icon=":material/arrow_forward:", query_params={"study": study_id()}
    )


def show_lazy_tabs(tabs: Mapping[str, Callable[[], None]]) -> None:
    """Tabs of which only the open one is worked out."""
    for tab, draw in zip(
        st.tabs(list(tabs), key=f"tabs/{next(iter(tabs))}", on_change="rerun"), tabs.values(), strict=True
    ):
        if tab.open:
            with tab:
                draw()


def stop_with_link(message: str, page: str, label: str) -> NoReturn:
    """An empty state: say what is missing and lead to where it is made."""
    st.info(message)
    show_page_link(page, label)
    st.stop()


def require_study() -> Study:
    if not has_study():
        gone = " The one in this address may have been deleted or withdrawn, or be another browser's."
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
    defer_open_study(current_workspace().library_for_new_study().copy(study).folder.name, page)


def is_read_only() -> bool:
    return study_id() not in current_workspace().library


def require_data() -> Study:
    study = require_study()
    if not study.settings.has_data:
        stop_with_link("This study has no data yet.", "data", "Add files")
    return study


def get_prepared(study: Study) -> "Prepared":
    """The study's layers and samples, shared by all pages until something that they depend on changes."""
    return _prepared(study.path, study.fingerprint_digest(), study.cache.generation(), study)


@st.cache_resource(max_entries=60, ttl="2h", show_spinner="Aligning layers and drawing samples…")
def _prepared(path: object, basis: str, cache_generation: str, _study: Study) -> "Prepared":
    from slopewise.workflow.prepare.steps import prepare  # the Start page should not wait for this

    with _preparing:
        return prepare(_study)


def latest_job(task: str) -> Job | None:
    """The open study's latest job of a task."""
    return job_queue().find(current_workspace().id, study_id(), task)


def submit_job(task: str, *, needs_room: bool = True, **arguments: Any) -> Job:
    """A job that the queue or the quota refuses comes back as failed, with the reason.

    One that fills only the cache needs no room, so a visitor whose workspace is full can still take a study home.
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


def guard_callback(action: Callable[..., object]) -> Callable[..., None]:
    """Make a widget's callback that runs to its end, and whose refusal becomes a message."""
    drawn_for = current_workspace().id

    def attempt(*arguments: Any) -> None:
        if (
            current_workspace().id != drawn_for
        ):  # the teacher's sign-in has ended since, as the page is about to say
            return
        with callbacks.uninterrupted_callback():
            try:
                action(*arguments)
            except InputError as error:
                defer_input_error(error)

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

    button(label, key=f"{key}/{token}", on_click=guard_callback(click), **options)


@contextmanager
def catch_input_errors() -> Iterator[None]:
    """A refusal within the block becomes a message, and the rest of the page is still drawn."""
    try:
        yield
    except InputError as error:
        show_input_error(error)


def show_input_error(why: InputError | str) -> None:
    message = _page_message(why)
    with suppress(InputError):  # the refusal is that this browser has no workspace
        message = current_workspace().redact_paths(message)
    st.error(escape_markdown(message), icon=":material/error:")


def defer_input_error(error: InputError) -> None:
    """Keep a refusal for the page's next run to show."""
    st.session_state["refusal"] = current_workspace().redact_paths(_page_message(error))


def _page_message(why: InputError | str) -> str:
    """The lines that answer a question are for the study file, so a page leads to its buttons instead."""
    if isinstance(why, QuestionError) and why.question.choices:
        return f"{why.question.observation} The Data page asks what to do about it, when it checks this file."
    return str(why)


def pop_input_error() -> str | None:
    return st.session_state.pop("refusal", None)
