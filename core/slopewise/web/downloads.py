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

from slopewise.errors import InputError
from slopewise.web import offers


@dataclass(frozen=True)
class Download:
    content: Path | Callable[[], bytes]
    file_name: str


def download(label: str, content: Path | Callable[[], bytes], file_name: str) -> None:
    """A button for a file, or for bytes that are made only when it is pressed."""
    link = (
        f'<a class="download" role="button" download href="{address(content, file_name)}">{escape(label)}</a>'
    )
    st.html(link, width="content")


def address(content: Path | Callable[[], bytes], file_name: str) -> str:
    """Within a tab and a page, the name tells downloads apart."""
    token = offers.offer(Download(content, file_name), offers.tab(), st.context.url, file_name)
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
            raise HTTPException(404)
        return FileResponse(found.content, headers=headers, media_type=kind)
    try:
        return Response(found.content(), headers=headers, media_type=kind)
    except InputError as error:
        raise HTTPException(409, str(error)) from None
