"""What pages offer to the browser outside Streamlit's own channel: tiles, map views and downloads.

A page offers a thing and gets a token. URLs hold tokens only, so they cannot name a file, and a token works
only for the workspace that it was given to.
"""

import secrets
import threading
from typing import TypeVar

import streamlit as st
from cachetools import LRUCache
from starlette.exceptions import HTTPException
from starlette.requests import Request

from slopewise.errors import InputError
from slopewise.geodata.cache import digest
from slopewise.study.classroom import MAX_WORKSPACES
from slopewise.web import access

Thing = TypeVar("Thing")

_MOST_EACH = 512
_secret = secrets.token_hex()
_offered: LRUCache[str, LRUCache[str, object]] = LRUCache(MAX_WORKSPACES)
_lock = threading.Lock()


def prefix() -> str:
    """Custom routes do not follow Streamlit's base path by themselves."""
    return f"{access.base_path()}/slopewise"


def offer(thing: object, *identity: object) -> str:
    """The token changes whenever `identity` does, so browsers may keep tiles."""
    owner = access.workspace(st.context.cookies).id
    token = digest(_secret, owner, type(thing).__name__, *identity)
    with _lock:
        _offered.setdefault(owner, LRUCache(_MOST_EACH))[token] = thing
    return token


def offered(request: Request, kind: type[Thing]) -> Thing:
    try:
        owner = access.workspace(request.cookies).id
        with _lock:
            thing = _offered[owner][request.path_params["token"]]
    except (InputError, KeyError):
        raise HTTPException(404) from None
    if not isinstance(thing, kind):
        raise HTTPException(404)
    return thing


def tab() -> str:
    """Tells browser tabs apart: two may show the same thing and mean different runs by it."""
    return st.session_state.setdefault("tab", secrets.token_hex())
