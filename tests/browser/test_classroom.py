"""A shared server behind nginx, set up as docs/deployment.md says."""

import os
import shutil
import subprocess
import time
from contextlib import closing

import pytest
import requests
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from slopewise.study.classroom import Classroom
from slopewise.study.folder import Study
from slopewise.study.library import StudyLibrary
from tests.browser.dashboard import Dashboard, free_port, run_server, wait_for_server
from tests.browser.visitor import SimulatedVisitor
from tests.test_docs import code_blocks

BASE = "/landslides"
QUOTA_MB = 30
ENDLESS = {"model": "mlp", "optimizer": "pso", "iterations": 100_000, "patience": 0}
NGINX = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; {location} }}
}}"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory, trained_valley):
    home = tmp_path_factory.mktemp("classroom")
    for name in "Lesson", "Answers":
        Study.open(shutil.copytree(trained_valley, home / "studies" / name.lower())).changed(name=name).save()
    options = ["--share", "--address", "127.0.0.1", "--base-path", BASE, "--host", "maps.example.org"]
    options += ["--quota-mb", str(QUOTA_MB), "--max-cells", "100000"]
    with run_server(home, base=BASE, options=options) as server:
        yield server


@pytest.fixture(scope="module")
def url(shared, tmp_path_factory):
    if not (nginx := shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no nginx on the PATH")
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    location = code_blocks("deployment.md", "nginx")[0].replace("8501", str(shared.port))
    (folder / "nginx.conf").write_text(NGINX.format(port=port, location=location))
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as proxy:
        try:
            wait_for_server(f"http://127.0.0.1:{port}{BASE}/_stcore/health", proxy, folder / "error.log")
            yield f"http://127.0.0.1:{port}{BASE}/"
        finally:
            proxy.terminate()


@pytest.fixture(scope="module")
def published(browser, shared, url):
    with browser.new_context() as context:
        teacher = Dashboard(context.new_page(), f"{url}?{shared.teachers_link.partition('?')[2]}")
        assert "teacher=" not in teacher.page.url
        teacher.choose("Study to publish", "Lesson")
        teacher.press("Publish")
        teacher.expect_text("Published: Lesson")


@pytest.fixture
def classroom(shared):
    return Classroom(StudyLibrary(shared.log.parent / "studies"), QUOTA_MB * 10**6)


def waited(visitor):
    page = visitor.page
    while visitor.live:
        time.sleep(0.3)
        visitor.rerun_fragment()
    return visitor.open(page)


def test_a_student_explores_copies_downloads_and_deletes_all_under_the_prefix(tab, url, published):
    asked = []
    tab.context.on("request", lambda request: asked.append(request.url))
    student = Dashboard(tab, url)
    student.expect_text("From your teacher")
    for hidden in "Answers", "Your class":
        expect(tab.get_by_text(hidden)).to_have_count(0)
    student.press("Lesson")
    expect(student.map().locator(".legend")).to_contain_text("Very high")
    student.go_to("Train")
    expect(tab.get_by_role("button", name="Train").last).to_be_disabled()
    student.press("Make my own copy")
    expect(tab.get_by_role("button", name="Train").last).to_be_enabled()
    student.go_to("Map")
    assert student.download("Zones GeoTIFF").read_bytes()[:2] == b"II"
    student.go_to("Start")
    student.press("Delete")
    student.expect_text("This cannot be undone")
    student.press("Yes, delete")
    student.expect_text("Your studies will be listed here")
    assert [one for one in asked if not one.startswith((url, "data:", "blob:"))] == []


def test_addresses_and_studies_serve_only_the_browser_that_they_belong_to(url, published):
    with closing(SimulatedVisitor(url)) as owner, closing(SimulatedVisitor(url)) as other:
        owner.open("map", "lesson").press("Make my own copy")
        other.open("map", "lesson")
        tile, [view] = owner.route_urls("tiles")[-1].format(z=0, x=0, y=0), owner.route_urls("views")
        for address in tile, view, f"{view}/at?lat=0&lon=0", owner.route_urls("downloads")[0]:
            statuses = [
                one.get(address, timeout=60).status_code for one in (owner.http, other.http, requests)
            ]
            assert statuses == [200, 404, 404]
        for study in owner.study, "answers":
            assert "No study is open" in other.open("map", study).text
    with closing(SimulatedVisitor(f"{url}?teacher=guess")) as guesser:
        assert "Your class" not in guesser.open().text


def test_a_waiting_job_shows_its_place(url, classroom, published):
    with closing(SimulatedVisitor(url)) as first, closing(SimulatedVisitor(url)) as second:
        for visitor in first, second:
            visitor.open("train", "lesson").press("Make my own copy")
        [folder] = classroom.folder.glob(f"visitors/*/{first.study}")
        Study.open(folder).changed(models=[ENDLESS]).save()
        first.open("train").press("Train")
        assert "1 job ahead of it" in second.press("Train").text
        for visitor in second, first:
            visitor.press("Cancel")


def test_the_cookie_is_private_and_other_names_and_origins_are_refused(shared):
    def get(**headers):
        return requests.get(f"{shared.url}{BASE}/", headers=headers, timeout=60)

    cookie = get(Host="maps.example.org", **{"X-Forwarded-Proto": "https"}).headers["set-cookie"]
    assert all(part in cookie for part in ("HttpOnly", "Secure", "SameSite=lax", f"Path={BASE}"))
    assert get(Host="other.example.org").status_code == 400
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws{shared.url[4:]}{BASE}/_stcore/stream", origin="http://127.0.0.1:1", legacy=True)


def test_the_chosen_study_is_published_though_others_share_its_name_or_change(
    tab, shared, classroom, published
):
    library = classroom.teacher_library
    other, chosen = (library.copy(library.open("lesson")).changed(name="Twin") for _ in range(2))
    for twin in other, chosen:
        twin.save()
    teacher = Dashboard(tab, shared.teachers_link)
    teacher.choose("Study to publish", chosen.folder.name)
    other.save()  # which takes it to the top of the list
    teacher.press("Publish")
    teacher.expect_text("Published: Twin")
    assert set(classroom.published.ids()) == {"lesson", chosen.folder.name}
    classroom.published.delete(chosen.folder.name)


def test_a_full_workspace_can_still_list_its_studies_and_pack_one(url, classroom, published):
    with closing(SimulatedVisitor(url)) as student:
        student.open("map", "lesson").press("Make my own copy")
        [folder] = classroom.folder.glob(f"visitors/*/{student.study}")
        with (folder / "ballast").open("wb") as file:
            file.truncate(classroom.quota_bytes)
        for button in "Make my own copy", "Create study":
            assert (
                "has no room" in student.open("start").press(button).text and "Recent studies" in student.text
            )
        assert "has no room" in student.open("train").press("Train").text
        waited(student.open("report").press("Pack the study"))
        assert student.http.get(student.route_urls("downloads")[-1]).content[:2] == b"PK"


def test_links_follow_their_own_study_and_say_when_it_is_gone(url, classroom, published):
    with closing(SimulatedVisitor(url)) as student:
        teachers = student.open("map", "lesson").route_urls("downloads")
        own = student.press("Make my own copy").route_urls("downloads")
        assert not set(own) & set(teachers)
        shutil.rmtree(*classroom.folder.glob(f"visitors/*/{student.study}"))
        scores = 2  # after the two of the table
        assert [student.http.get(links[scores]).status_code for links in (teachers, own)] == [200, 410]
        assert "may have been deleted" in student.open("map").text


def test_the_server_and_its_worker_refuse_more_cells_than_it_takes(url):
    with closing(SimulatedVisitor(url)) as student:
        waited(student.open().press("Map the simulated valley"))
        assert "this shared server takes 100,000" in student.text
        assert "this shared server takes 100,000" in student.open("factors").text
