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
from slopewise.geodata.cache import digest
from slopewise.web import access, offers, session


@dataclass(frozen=True)
class Download:
    content: Path | Callable[[], bytes]
    file_name: str


def download(label: str, content: Path | Callable[[], bytes], file_name: str, key: str = "") -> None:
    """A button for a file, or for bytes that are made only when it is pressed."""
    st.html(link(label, content, file_name, key), width="content")


def link(label: str, content: Path | Callable[[], bytes], file_name: str, key: str = "", **more: str) -> str:
    """Return the HTML of a download, for assets/page.js to follow. `more` are further attributes.

    `data-id` finds the same download on a page that has been redrawn.
    """
    attributes = {
        "href": address(content, file_name, key),
        "download": file_name,
        "data-id": digest(session.study_id(), st.context.url, file_name, key),
        "data-kind": "file" if isinstance(content, Path) else "bytes",
        **more,
    }
    written = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items())
    return f'<a class="download" role="button" {written}>{escape(label)}</a>'


def address(content: Path | Callable[[], bytes], file_name: str, key: str = "") -> str:
    """Within a tab, a study and a page, the name and the key tell downloads apart."""
    files = [content] if isinstance(content, Path) else []
    identity = offers.tab(), session.study_id(), st.context.url, file_name, key, offers.versions(files)
    token = offers.offer(Download(content, file_name), *identity, files=files)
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
        if not found.content.is_file():
            raise HTTPException(410, offers.OUTDATED)
        return FileResponse(found.content, headers=headers, media_type=kind)
    try:
        return Response(found.content(), headers=headers, media_type=kind)
    except SlopewiseError as error:
        raise HTTPException(409, access.workspace(request.cookies).without_paths(str(error))) from None
    except OSError:
        raise HTTPException(410, offers.OUTDATED) from None
