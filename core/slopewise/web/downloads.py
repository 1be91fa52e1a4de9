"""Downloads, on a route of our own. Streamlit's serves anyone who has the address, and holds files in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from mimetypes import guess_type
from pathlib import Path
from urllib.parse import quote

import streamlit as st
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from slopewise.errors import SlopewiseError
from slopewise.web import access, offers, session

_OUTDATED = "This has been changed or deleted since the page showed it. Reload the page."


@dataclass(frozen=True)
class Download:
    content: Path | Callable[[], bytes]
    file_name: str
    version: tuple[int, int] | None  # of a file, when the page showed it


def download(label: str, content: Path | Callable[[], bytes], file_name: str, key: str = "") -> None:
    """A button for a file, or for bytes that are made only when it is pressed."""
    link = f'<a class="download" role="button" download href="{address(content, file_name, key)}">{escape(label)}</a>'
    st.html(link, width="content")


def address(content: Path | Callable[[], bytes], file_name: str, key: str = "") -> str:
    """Within a tab, a study and a page, the name and the key tell downloads apart."""
    found = Download(content, file_name, _version(content))
    token = offers.offer(
        found, offers.tab(), session.study_id(), st.context.url, file_name, key, found.version
    )
    return f"{offers.prefix()}/downloads/{token}"


def route() -> Route:
    return Route(offers.prefix() + "/downloads/{token}", _send)


def _send(request: Request) -> Response:
    found = offers.offered(request, Download)
    kind = guess_type(found.file_name)[0] or "application/octet-stream"
    headers = {
        "Content-Disposition": f"attachment; filename*=utf-8''{quote(found.file_name, safe='')}",
        "Cache-Control": "private, no-store",
    }
    if isinstance(found.content, Path):
        if not found.version or _version(found.content) != found.version:
            raise HTTPException(410, _OUTDATED)
        return FileResponse(found.content, headers=headers, media_type=kind)
    try:
        return Response(found.content(), headers=headers, media_type=kind)
    except SlopewiseError as error:
        raise HTTPException(409, access.workspace(request.cookies).without_paths(str(error))) from None
    except OSError:
        raise HTTPException(410, _OUTDATED) from None


def _version(content: Path | Callable[[], bytes]) -> tuple[int, int] | None:
    if isinstance(content, Path) and content.is_file():
        status = content.stat()
        return status.st_mtime_ns, status.st_size
    return None
