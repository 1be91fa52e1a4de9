"""Access control: which workspace a browser may use. Unless the server is shared, everyone is the host.

On a shared server one cookie holds each browser's own token, and another the teacher's sign-in. So a browser in
which the teacher has signed in has its own workspace back afterwards.
"""

import os
from collections.abc import Mapping
from functools import cache
from urllib.parse import quote, urlsplit

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from slopewise.errors import InputError
from slopewise.study.classroom import HOST_ID, SIGN_IN_HOURS, Classroom, Workspace, new_token
from slopewise.study.library import StudyLibrary

WORKSPACE_COOKIE = "slopewise_workspace"
TEACHER_COOKIE = "slopewise_teacher"
_LIFETIMES_S = {WORKSPACE_COOKIE: 180 * 24 * 3600, TEACHER_COOKIE: SIGN_IN_HOURS * 3600}


@cache
def get_classroom() -> Classroom | None:
    """Return the classroom of a shared server, or None. `slopewise --share` turns it on by setting the quota."""
    quota_mb = os.environ.get("SLOPEWISE_QUOTA_MB")
    return Classroom(StudyLibrary.of_user(), int(quota_mb) * 10**6) if quota_mb else None


def find_workspaces(cookies: Mapping[str, str]) -> list[Workspace]:
    """List the workspaces that a browser holds: the teacher's first, if it is signed in, and then its own."""
    if not (shared := get_classroom()):
        return [Workspace(HOST_ID, StudyLibrary.of_user())]
    tokens = [shared.teacher_token] if shared.is_signed_in(cookies.get(TEACHER_COOKIE, "")) else []
    return [shared.workspace(token) for token in (*tokens, cookies.get(WORKSPACE_COOKIE)) if token]


def find_workspace(cookies: Mapping[str, str]) -> Workspace:
    """Return the workspace that a browser's pages show."""
    if not (held := find_workspaces(cookies)):
        raise InputError(
            "Your workspace is kept by a cookie. Allow cookies for this site, and reload the page."
        )
    return held[0]


def sign_out(cookies: Mapping[str, str]) -> None:
    """End the teacher's sign-in that these cookies hold, if any."""
    if shared := get_classroom():
        shared.sign_out(cookies.get(TEACHER_COOKIE, ""))


def base_path() -> str:
    """Return the path that the dashboard is served under, with a leading slash and no trailing one, or empty."""
    return f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")


def build_middleware() -> list[Middleware]:
    """Build the checks of a request's Host and Origin, and on a shared server the handling of cookies.

    Streamlit checks the Host header only on its WebSocket. A page on another site must not reach the rest.
    """
    hosts = st.get_option("server.allowedHosts") or ["localhost", "127.0.0.1"]
    return [
        Middleware(TrustedHostMiddleware, allowed_hosts=list(hosts), www_redirect=False),
        Middleware(_same_origin),
        *([Middleware(_with_cookies, shared)] if (shared := get_classroom()) else []),
    ]


def _same_origin(app: ASGIApp) -> ASGIApp:
    """Refuse requests from another origin.

    Streamlit lets in a page from any port of this machine, and asks an outside service about other origins.
    """

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            headers = HTTPConnection(scope).headers
            if "origin" in headers and urlsplit(headers["origin"]).netloc != headers["host"]:
                refusal = WebSocketClose(1008) if scope["type"] == "websocket" else Response(status_code=403)
                return await refusal(scope, receive, send)
        return await app(scope, receive, send)

    return guard


def _with_cookies(app: ASGIApp, shared: Classroom) -> ASGIApp:
    """Give a new browser its token, and sign in one that follows the teacher's link."""

    async def greet(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        request = HTTPConnection(scope)
        follows_link = shared.is_teacher(request.query_params.get("teacher", ""))
        cookies = _cookies_to_set(request, shared, follows_link)

        async def send_with_cookies(message: Message) -> None:
            if cookies and message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in cookies.items():
                    headers.append("set-cookie", _cookie_header(request, name, value))
                headers["cache-control"] = "no-store"  # or a proxy could hand one token to many
            await send(message)

        answer = RedirectResponse(f"{base_path()}/", 303) if follows_link else app
        return await answer(scope, receive, send_with_cookies)

    return greet


def _cookies_to_set(request: HTTPConnection, shared: Classroom, follows_link: bool) -> dict[str, str]:
    """Return the cookies that the response must set or renew, by name."""
    cookies, token = {}, request.cookies.get(WORKSPACE_COOKIE, "")
    # Version 0.1.0 put the teacher's key in place of the browser's token.
    holds_key = shared.is_teacher(token)
    if follows_link or holds_key:
        cookies[TEACHER_COOKIE] = shared.sign_in(request.cookies.get(TEACHER_COOKIE, ""))
    # A browser sends no cookie outside its path, as it spelt the path, so there a missing one may only be unsent.
    if (request.scope["raw_path"] + b"/").startswith(f"{quote(base_path())}/".encode()):
        if holds_key or not token:
            cookies[WORKSPACE_COOKIE] = new_token()
        elif "text/html" in request.headers.get("accept", ""):
            cookies[WORKSPACE_COOKIE] = token  # its lifetime counts from the last visit
    return cookies


def _cookie_header(request: HTTPConnection, name: str, value: str) -> str:
    holder, secure = Response(), request.url.scheme == "https"
    holder.set_cookie(
        name, value, _LIFETIMES_S[name], path=quote(base_path()) or "/", secure=secure, httponly=True
    )
    return holder.headers["set-cookie"]
