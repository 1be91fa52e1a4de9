"""Who is asking. On a shared server a cookie holds each browser's token; otherwise everyone is the host."""

import os
from collections.abc import Mapping
from functools import cache
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from slopewise.errors import InputError
from slopewise.study.classroom import HOST, Classroom, Workspace, new_token
from slopewise.study.library import Library

COOKIE = "slopewise_workspace"
_COOKIE_DAYS = 180


@cache
def classroom() -> Classroom | None:
    """`slopewise --share` sets the quota."""
    quota_mb = os.environ.get("SLOPEWISE_QUOTA_MB")
    return Classroom(Library.of_user(), int(quota_mb) * 10**6) if quota_mb else None


def workspace(cookies: Mapping[str, str]) -> Workspace:
    if not (shared := classroom()):
        return Workspace(HOST, Library.of_user())
    if not cookies.get(COOKIE):
        raise InputError(
            "Your workspace is kept by a cookie. Allow cookies for this site, and reload the page."
        )
    return shared.workspace(cookies[COOKIE])


def base_path() -> str:
    """With a leading slash and no trailing one, or empty."""
    return f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")


def middleware() -> list[Middleware]:
    """Streamlit checks the Host header only on its WebSocket. A page on another site must not reach the rest."""
    hosts = st.get_option("server.allowedHosts") or ["localhost", "127.0.0.1"]
    return [
        Middleware(TrustedHostMiddleware, allowed_hosts=list(hosts), www_redirect=False),
        Middleware(_same_origin),
        *([Middleware(_with_token, shared)] if (shared := classroom()) else []),
    ]


def _same_origin(app: ASGIApp) -> ASGIApp:
    """Streamlit lets in a page from any port of this machine, and asks an outside service about other origins."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            headers = HTTPConnection(scope).headers
            if "origin" in headers and urlsplit(headers["origin"]).netloc != headers["host"]:
                refusal = WebSocketClose(1008) if scope["type"] == "websocket" else Response(status_code=403)
                return await refusal(scope, receive, send)
        return await app(scope, receive, send)

    return guard


def _with_token(app: ASGIApp, shared: Classroom) -> ASGIApp:
    """Gives a new browser its token, and the teacher's to one that follows the teacher's link."""

    async def greet(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        request = HTTPConnection(scope)
        if shared.is_teacher(request.query_params.get("teacher", "")):
            headers = {"set-cookie": _cookie(request, shared.teacher_token)}
            return await RedirectResponse(f"{base_path()}/", 303, headers)(scope, receive, send)

        async def send_with_token(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.append("set-cookie", _cookie(request, new_token()))
                headers["cache-control"] = "no-store"  # or a proxy could hand one token to many
            await send(message)

        return await app(scope, receive, send if request.cookies.get(COOKIE) else send_with_token)

    return greet


def _cookie(request: HTTPConnection, token: str) -> str:
    holder, secure = Response(), request.url.scheme == "https"
    holder.set_cookie(
        COOKIE, token, _COOKIE_DAYS * 86400, path=base_path() or "/", secure=secure, httponly=True
    )
    return holder.headers["set-cookie"]
