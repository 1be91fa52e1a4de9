"""The manual, served as web pages from its Markdown files, so that it works offline.

Addresses mirror the repository (`README.md`, `docs/maps.md`), so the files' relative links and pictures need no
rewriting.
"""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

from jinja2 import Template
from markdown_it import MarkdownIt
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Route

from slopewise.locations import app_folder
from slopewise.web.tokens import route_prefix

_SUFFIXES = ".md", ".png", ".jpg", ".svg", ".webp", ".gif"
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")


def manual_url(page: str = "tutorial.md") -> str:
    """Return the address of a file under docs/. An anchor may follow its name."""
    return f"{route_prefix()}/manual/docs/{page}"


def manual_route() -> Route:
    """Build the route that serves the manual's pages and pictures."""
    return Route(route_prefix() + "/manual/{name:path}", _send)


def _send(request: Request) -> Response:
    files = _manual_files()
    if (path := files.get(request.path_params["name"])) is None:
        raise HTTPException(404, "The manual has no such page.")
    if path.suffix != ".md":
        return FileResponse(path)
    template = Template((app_folder() / "assets" / "manual.html").read_text("utf-8"), autoescape=True)
    contents = [(manual_url(page.name), _title(page), page == path) for page in _pages_in_reading_order()]
    body = _render(path.read_text("utf-8"))
    return HTMLResponse(
        template.render(title=_title(path), contents=contents, body=body, prefix=route_prefix())
    )


def _manual_files() -> dict[str, Path]:
    """List all that may be served, by address. A request is only looked up here, and never joined to a path."""
    root = app_folder()
    paths = root / "README.md", root / "CHANGELOG.md", *(root / "docs").rglob("*")
    return {path.relative_to(root).as_posix(): path for path in paths if path.suffix in _SUFFIXES}


def _pages_in_reading_order() -> list[Path]:
    """List the pages as the table at the end of the README does, and then any that it leaves out."""
    readme = (app_folder() / "README.md").read_text("utf-8")
    places = {link[1]: link.start() for link in re.finditer(r"\(docs/([\w-]+\.md)", readme)}
    return sorted(app_folder().glob("docs/*.md"), key=lambda page: (places.get(page.name, len(readme)), page))


def _title(page: Path) -> str:
    return page.read_text("utf-8").partition("\n")[0].lstrip("# ")


def _render(markdown: str) -> str:
    """Turn Markdown into HTML, with the anchors that GitHub gives to headings."""
    tokens, uses = _MARKDOWN.parse(markdown), Counter[str]()
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            text = "".join(part.content for part in following.children or ())
            anchor = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            token.attrSet("id", f"{anchor}-{uses[anchor]}" if uses[anchor] else anchor)
            uses[anchor] += 1
    return _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
