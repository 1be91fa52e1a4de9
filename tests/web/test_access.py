"""The cookies of a shared server, with the middleware called as the server calls it."""

import asyncio
import os
import time
from concurrent.futures import ThreadPoolExecutor
from http.cookies import SimpleCookie

import pytest
import streamlit as st
from starlette.responses import Response
from streamlit.testing.v1 import AppTest

from slopewise.study.classroom import HOST_ID, SIGN_IN_HOURS, Classroom, new_token
from slopewise.study.library import StudyLibrary
from slopewise.web import access
from slopewise.web.access import TEACHER_COOKIE, WORKSPACE_COOKIE
from tests.waiting import TIMEOUT_MS


@pytest.fixture(autouse=True)
def classroom(tmp_path, monkeypatch):
    shared = Classroom(StudyLibrary(tmp_path), 10**9)
    monkeypatch.setattr(access, "get_classroom", lambda: shared)
    monkeypatch.setattr(access, "base_path", lambda: "/maps")
    return shared


def cookies_set(address, cookies, accept="*/*"):
    """Return the cookies that the answer to a request sets."""
    path, _, query = address.partition("?")
    headers = {"cookie": "; ".join(map("=".join, cookies.items())), "accept": accept, "host": "localhost"}
    scope = {
        "type": "http",
        "path": path,
        "raw_path": path.encode(),
        "query_string": query.encode(),
        "headers": [(name.encode(), value.encode()) for name, value in headers.items()],
    }
    jar = SimpleCookie()

    async def send(message):
        for name, value in message.get("headers", ()):
            if name == b"set-cookie":
                jar.load(value.decode())

    middleware, arguments, _ = access.build_middleware()[-1]
    with ThreadPoolExecutor(1) as pool:  # after a browser test, Playwright's event loop occupies this thread
        pool.submit(asyncio.run, middleware(Response(), *arguments)(scope, None, send)).result()
    return {name: cookie.value for name, cookie in jar.items()}


def signed_in(classroom, cookies):
    return cookies | cookies_set(f"/maps/?teacher={classroom.teacher_token}", cookies)


def test_a_browser_has_its_own_workspace_back_when_the_teacher_signs_out(classroom):
    pupil = cookies_set("/maps/", {})
    own, both = access.find_workspace(pupil).id, signed_in(classroom, pupil)
    assert [space.id for space in access.find_workspaces(both)] == [HOST_ID, own]
    access.sign_out(both)
    assert [space.id for space in access.find_workspaces(both)] == [own]


def test_signing_out_of_one_browser_leaves_the_teacher_signed_in_on_another(classroom):
    desk, borrowed = signed_in(classroom, {}), signed_in(classroom, {})
    access.sign_out(borrowed)
    assert access.find_workspace(desk).is_host


def test_one_sign_out_ends_a_sign_in_however_often_the_link_was_opened(classroom):
    first_tab = signed_in(classroom, {})
    access.sign_out(signed_in(classroom, first_tab))
    assert not access.find_workspace(first_tab).is_host


def test_a_forgotten_sign_in_ends_by_itself(classroom):
    cookies, then = signed_in(classroom, {}), time.time() - 3600 * SIGN_IN_HOURS - 1
    for path in classroom.folder.glob("sign-ins/*"):
        os.utime(path, (then, then))
    assert not access.find_workspace(cookies).is_host


def test_a_sign_in_outlasts_a_restart_but_not_a_new_key(classroom):
    ticket = signed_in(classroom, {})[TEACHER_COOKIE]
    assert Classroom(classroom.teacher_library, 1).is_signed_in(ticket)
    (classroom.folder / "teacher-token").unlink()
    assert not Classroom(classroom.teacher_library, 1).is_signed_in(ticket)


def test_a_button_on_a_page_left_open_does_nothing_once_the_teacher_is_signed_out(classroom, monkeypatch):
    def page():
        import streamlit as st

        from slopewise.web import session

        st.button(
            "Act", on_click=session.guard_callback(st.session_state.setdefault("acts", []).append), args=(1,)
        )

    cookies = signed_in(classroom, {})
    monkeypatch.setattr(type(st.context), "cookies", cookies)
    app = AppTest.from_function(page, default_timeout=TIMEOUT_MS / 1000).run()
    app.button[0].click().run()
    access.sign_out(cookies)
    app.button[0].click().run()
    assert app.session_state["acts"] == [1]


def test_a_wrong_link_signs_nobody_in():
    assert set(cookies_set("/maps/?teacher=guess", {})) == {WORKSPACE_COOKIE}


@pytest.mark.parametrize("path", ["/", "/favicon.ico", "/maps-old/", "/Maps/", "/%6Daps/"])
def test_a_request_outside_the_base_path_leaves_the_cookie_alone(classroom, path):
    assert cookies_set(path, {}, "text/html") == {}
    assert WORKSPACE_COOKIE not in cookies_set(f"{path}?teacher={classroom.teacher_token}", {})


@pytest.mark.parametrize("path", ["/maps", "/maps/", "/maps/train"])
def test_a_visit_renews_the_cookie_that_the_browser_has(path):
    cookies = {WORKSPACE_COOKIE: new_token()}
    assert cookies_set(path, cookies, "text/html") == cookies
    assert cookies_set(path, cookies, "image/png") == {}


def test_a_visitors_cookie_from_the_first_release_opens_the_same_folder(classroom):
    folder = access.find_workspace({"slopewise_workspace": "a-token-of-0.1.0"}).library.folder
    assert folder == classroom.folder / "visitors" / "b175ddb638c544471550902a"


def test_a_teachers_cookie_from_the_first_release_becomes_a_sign_in_that_can_be_ended(classroom):
    cookies = cookies_set("/maps/_stcore/health", {"slopewise_workspace": classroom.teacher_token})
    assert access.find_workspace(cookies).is_host
    access.sign_out(cookies)
    assert not access.find_workspace(cookies).is_host
