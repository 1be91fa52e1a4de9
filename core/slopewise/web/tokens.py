"""Tokens for what the browser fetches outside Streamlit's own channel: tiles, map views and downloads.

A page registers a resource and gets a token for it. URLs hold only tokens, so they cannot name a file, and a token
works only for the workspace that it was given to.

Resources are kept in memory, and each holds only while the files that its page showed are unchanged. An unknown
token is answered with 404 and an outdated one with 410. assets/page.js then has the page redrawn, and asks again.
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
_MAX_PER_WORKSPACE = 512
_resources: LRUCache[str, LRUCache[str, tuple[object, FileVersions]]] = LRUCache(MAX_WORKSPACES)
_lock = threading.Lock()


def route_prefix() -> str:
    """Return the path under which our own routes lie. They do not follow Streamlit's base path by themselves."""
    return f"{access.base_path()}/slopewise"


def track_study_files(study: Study | None) -> None:
    """Make the page's tokens lapse as soon as the study's settings or runs change."""
    files = [study.path, *study.results.glob(f"[!.]*/{RUN_FILE}")] if study else []
    st.session_state["shown files"] = file_versions(files)


def issue_token(resource: object, *identity: object, files: Iterable[Path] = ()) -> str:
    """Keep a resource for the browser to fetch, and return its token. `files` are those that the resource reads.

    The token changes whenever `identity` does and outlasts a restart, so browsers may cache tiles.
    """
    space = access.find_workspace(st.context.cookies)
    # The secret keeps a visitor from testing guesses at paths.
    secret = space.classroom.teacher_token if space.classroom else ""
    token = digest(secret, space.id, type(resource).__name__, *identity)
    shown = st.session_state.get("shown files", {}) | file_versions(files)
    with _lock:
        _resources.setdefault(space.id, LRUCache(_MAX_PER_WORKSPACE))[token] = resource, shown
    return token


def resolve_token(request: Request, kind: type[Resource]) -> Resource:
    """Return the resource for a request's token. Answer 404 if it is unknown, and 410 if its files have changed."""
    token, owners = (
        request.path_params["token"],
        [space.id for space in access.find_workspaces(request.cookies)],
    )
    with _lock:
        matches = [_resources[owner][token] for owner in owners if token in _resources.get(owner, ())]
    resource, shown = matches[0] if matches else (None, {})
    if not isinstance(resource, kind):
        raise HTTPException(404, OUTDATED_MESSAGE)
    if file_versions(shown) != shown:
        raise HTTPException(410, OUTDATED_MESSAGE)
    return resource


def tab_id() -> str:
    """Return a random id for this browser tab. Two tabs may show the same page for different runs."""
    return st.session_state.setdefault("tab", secrets.token_hex())


def renew_tab_id() -> None:
    """Give the tab's views and downloads new tokens, by which the browser can tell that they are fresh."""
    st.session_state.pop("tab", None)


def file_versions(files: Iterable[Path]) -> FileVersions:
    """Return, for each file, a value that changes when it is written, replaced or deleted."""
    versions: FileVersions = {}
    for path in files:
        try:
            status = path.stat()
            versions[path] = status.st_ino, status.st_mtime_ns, status.st_size
        except OSError:
            versions[path] = None
    return versions
