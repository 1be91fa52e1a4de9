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
from slopewise.storage.digests import digest
from slopewise.web import access, session, tokens
from slopewise.web.messages import translate_message


@dataclass(frozen=True)
class Download:
    """A file, or a function that makes its bytes, with the name that the browser saves it under."""

    content: Path | Callable[[], bytes]
    file_name: str


def show_download(label: str, content: Path | Callable[[], bytes], file_name: str, key: str = "") -> None:
    """Draw a download button for a file, or for bytes that are made only when it is pressed."""
    st.html(download_link_html(label, content, file_name, key), width="content")


def download_link_html(
    label: str, content: Path | Callable[[], bytes], file_name: str, key: str = "", **more: str
) -> str:
    """Return the HTML of a download, for assets/page.js to follow. `more` are further attributes.

    `data-id` finds the same download on a page that has been redrawn.
    """
    attributes = {
        "href": download_url(content, file_name, key),
        "download": file_name,
        "data-id": digest(session.study_id(), st.context.url, file_name, key),
        "data-kind": "file" if isinstance(content, Path) else "bytes",
        **more,
    }
    written = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items())
    return f'<a class="download" role="button" {written}>{escape(label)}</a>'


def download_url(content: Path | Callable[[], bytes], file_name: str, key: str = "") -> str:
    """Register a download and return its address. Within a tab, a study and a page, the name and key identify it."""
    files = [content] if isinstance(content, Path) else []
    identity = (
        tokens.tab_id(),
        session.study_id(),
        st.context.url,
        file_name,
        key,
        tokens.file_versions(files),
    )
    token = tokens.issue_token(Download(content, file_name), *identity, files=files)
    return f"{tokens.route_prefix()}/downloads/{token}"


def download_route() -> Route:
    """Build the route that sends a registered download to the workspace that it belongs to."""
    return Route(tokens.route_prefix() + "/downloads/{token}", _send)


def _send(request: Request) -> Response:
    download = tokens.resolve_token(request, Download)
    kind = guess_type(download.file_name)[0] or "application/octet-stream"
    headers = {
        "Content-Disposition": f"attachment; filename*=utf-8''{quote(download.file_name, safe='')}",
        "Cache-Control": "private, no-store",
    }
    if isinstance(download.content, Path):
        if not download.content.is_file():
            raise HTTPException(410, tokens.OUTDATED_MESSAGE)
        return FileResponse(download.content, headers=headers, media_type=kind)
    try:
        return Response(download.content(), headers=headers, media_type=kind)
    except SlopewiseError as error:
        message = access.find_workspace(request.cookies).redact_paths(translate_message(str(error)))
        raise HTTPException(409, message) from None
    except OSError:
        raise HTTPException(410, tokens.OUTDATED_MESSAGE) from None
