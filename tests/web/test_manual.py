"""The manual is served with its links, anchors and pictures working, and nothing else is."""

import html
import re
from urllib.parse import unquote, urldefrag, urljoin

import pytest
from starlette.exceptions import HTTPException
from starlette.requests import Request

from slopewise.web.manual import manual_route, manual_url
from slopewise.web.navigation import PAGES


def fetch(address):
    route = manual_route()
    _, matched = route.matches({"type": "http", "method": "GET", "path": unquote(address)})
    assert matched, address
    return route.endpoint(Request({"type": "http", **matched}))


def test_every_link_and_picture_that_can_be_reached_from_a_page_of_the_dashboard_is_served():
    waiting, bodies = [manual_url(page.manual_page) for page in PAGES.values()], {}
    while waiting:
        address, anchor = urldefrag(waiting.pop())
        if address not in bodies:
            bodies[address] = getattr(fetch(address), "body", b"").decode()
            links = re.findall(r'<(?:a href|img src)="(?!https?:)([^"]+)"', bodies[address])
            waiting += [urljoin(address, html.unescape(link)) for link in links]
        assert not anchor or f'id="{unquote(anchor)}"' in bodies[address], (address, anchor)
    assert "<table>" in bodies[manual_url("reference.md")]


@pytest.mark.parametrize("name", ["make_reference.py", "../app.py", "../pyproject.toml", "missing.md"])
def test_other_files_are_not_served(name):
    with pytest.raises(HTTPException, match="404"):
        fetch(manual_url(name))
