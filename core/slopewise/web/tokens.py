"""What pages offer to the browser outside Streamlit's own channel: tiles, map views and downloads.

A page offers a thing and gets a token. URLs hold tokens only, so they cannot name a file, and a token works
only for the workspace that it was given to.

Offers are kept in memory, and each holds only while the files that its page showed are unchanged. An unknown one is
answered with 404 and an outdated one with 410; the browser then has its page redrawn (`web.redraw`) and asks again.
"""

import secrets
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import streamlit as st
from cachetools import LRUCache
from starlette.exceptions import HTTPException
from starlette.requests import Request

from slopewise.storage.digests import digest
from slopewise.study.classroom import MAX_WORKSPACES
from slopewise.study.folder import Study
from slopewise.study.runs.reading import RUN_FILE
from slopewise.web import access

Resource = TypeVar("Resource")
FileVersions = dict[Path, tuple[int, int, int] | None]

OUTDATED_MESSAGE = "This has been changed or deleted since the page showed it."
_MOST_EACH = 512
_offered: LRUCache[str, LRUCache[str, tuple[object, FileVersions]]] = LRUCache(MAX_WORKSPACES)
_lock = threading.Lock()


def route_prefix() -> str:
    """Custom routes do not follow Streamlit's base path by themselves."""
    return f"{access.base_path()}/slopewise"


def track_study_files(study: Study | None) -> None:
    """Tie the page's offers to the study's settings and runs, as they are now."""
    files = [study.path, *study.results.glob(f"[!.]*/{RUN_FILE}")] if study else []
    st.session_state["shown files"] = file_versions(files)


def issue_token(thing: object, *identity: object, files: Iterable[Path] = ()) -> str:
    """Keep a thing for the browser to ask for, and return its token. `files` are those that the thing reads.

    The token changes whenever `identity` does and outlasts a restart, so browsers may keep tiles.
    """
    space = access.find_workspace(st.context.cookies)
    secret = (
        space.classroom.teacher_token if space.classroom else ""
    )  # so a visitor cannot test guesses at paths
    token = digest(secret, space.id, type(thing).__name__, *identity)
    shown = st.session_state.get("shown files", {}) | file_versions(files)
    with _lock:
        _offered.setdefault(space.id, LRUCache(_MOST_EACH))[token] = thing, shown
    return token


def resolve_token(request: Request, kind: type[Resource]) -> Resource:
    token, owners = (
        request.path_params["token"],
        [space.id for space in access.find_workspaces(request.cookies)],
    )
    with _lock:
        found = [_offered[owner][token] for owner in owners if token in _offered.get(owner, ())]
    thing, shown = found[0] if found else (None, {})
    if not isinstance(thing, kind):
        raise HTTPException(404, OUTDATED_MESSAGE)
    if file_versions(shown) != shown:
        raise HTTPException(410, OUTDATED_MESSAGE)
    return thing


def tab_id() -> str:
    """Tells browser tabs apart: two may show the same thing and mean different runs by it."""
    return st.session_state.setdefault("tab", secrets.token_hex())


def renew_tab_id() -> None:
    """Give the tab's views and downloads new tokens, by which the browser can tell that they are fresh."""
    st.session_state.pop("tab", None)


def file_versions(files: Iterable[Path]) -> FileVersions:
    """Return, for each file, a value that changes when it is written, replaced or deleted."""
    found: FileVersions = {}
    for path in files:
        try:
            status = path.stat()
            found[path] = status.st_ino, status.st_mtime_ns, status.st_size
        except OSError:
            found[path] = None
    return found
