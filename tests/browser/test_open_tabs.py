"""Tabs and jobs on a shared server while it restarts, and the teacher publishes again or signs in and out."""

import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from slopewise.study.classroom import Classroom
from slopewise.study.library import StudyLibrary
from slopewise.study.runs.reading import find_run
from slopewise.study.settings.models import ModelEntry
from slopewise.workflow.archive.publishing import publish_study
from slopewise.workflow.runs.management import delete_run
from tests.browser.dashboard import Dashboard, free_port, run_server

BASE = "/class"


class School(ExitStack):
    """A shared server that can be restarted on its port. It has published the study `lesson`."""

    def __init__(self, home, study):
        super().__init__()
        self.home, self.port = home, free_port()
        self.url = f"http://127.0.0.1:{self.port}{BASE}"
        self.classroom = Classroom(StudyLibrary(home / "studies"), 10**9)
        shutil.copytree(study, home / "studies" / "lesson")
        publish_study(self.classroom.teacher_library.open("lesson"), self.classroom.published)

    def start(self):
        options = ["--share", "--address", "127.0.0.1", "--base-path", BASE]
        self.server = self.enter_context(run_server(self.home, base=BASE, options=options, port=self.port))


@pytest.fixture(scope="module")
def school(tmp_path_factory, trained_valley):
    with School(tmp_path_factory.mktemp("school"), trained_valley) as school:
        school.start()
        yield school


def popup_of_a_click(frame):
    frame.evaluate("void map.closePopup()")
    expect(frame.locator("table.place")).to_have_count(0)
    frame.locator("#map_div").click()
    return frame.locator("table.place")


def zoom_in(frame):
    frame.evaluate("void map.zoomIn(2, {animate: false})")


def wait_for_every_tile(frame):
    frame.wait_for_function(
        """() => Object.values(map._layers).every((layer) => !layer.isLoading?.())
            && [...document.querySelectorAll('.leaflet-tile')].every((tile) => tile.naturalWidth)"""
    )


def test_what_was_asked_for_while_the_server_was_down_comes_once_it_has_restarted(tab, school):
    pupil = Dashboard(tab, f"{school.url}/map?study=lesson")
    frame, zones = pupil.map(), pupil.download("Zones GeoTIFF").read_bytes()
    idle = Dashboard(tab.context.new_page(), tab.url)
    link = idle.page.locator("a.download").first
    before = link.get_attribute("href")
    tab.bring_to_front()
    school.close()
    # Streamlit soon covers the page with its own notice, so these clicks are made without the mouse.
    zoom_in(frame)
    frame.evaluate("void map.fire('click', {latlng: map.getCenter()})")
    with tab.expect_download() as started:
        tab.locator("a.download", has_text="Zones GeoTIFF").dispatch_event("click")
        pupil.expect_text("The server cannot be reached")
        school.start()
    assert started.value.path().read_bytes() == zones
    expect(frame.locator("table.place")).to_contain_text("Zone")
    wait_for_every_tile(frame)
    idle.page.bring_to_front()
    expect(link).not_to_have_attribute("href", before)
    idle.press("Make my own copy")  # its callback is known only to a server that has drawn the page
    expect(idle.page.get_by_text("Your teacher published this study")).to_have_count(0)


def test_jobs_of_other_studies_can_be_cancelled_from_any_page_and_a_restart_loses_none_silently(tab, school):
    endless = ModelEntry(model="mlp", optimizer="pso", iterations=100_000, patience=0)
    teachers = school.classroom.teacher_library
    running, waiting = (teachers.copy(teachers.open("lesson")) for _ in range(2))
    Dashboard(tab, school.server.teachers_link)
    for study, name in (running, "First"), (waiting, "Second"):
        study.changed(name=name, models=[endless]).save()
        teacher = Dashboard(tab, f"{school.url}/train?study={study.folder.name}")
        teacher.click(tab.get_by_role("button", name="Train").last)
    teacher.go_to("Start")
    teacher.press("Map the simulated valley")
    teacher = Dashboard(tab, f"{school.url}/?study=lesson")
    teacher.expect_text("2 jobs ahead of it")
    teacher.go_to("Units")
    teacher.press("3 jobs")
    teacher.expect_text("Example: Simulated valley")
    teacher.expect_text("2 jobs ahead of it")
    teacher.press("Cancel", 2)
    expect(tab.get_by_role("button", name="2 jobs")).to_be_visible()
    school.close()
    school.start()
    lost = tab.locator(".st-key-unfinished-jobs").get_by_text("Did not finish")
    expect(lost).to_have_count(2)
    teacher.press("Dismiss")
    expect(lost).to_have_count(1)
    teacher.press("Go to Train")
    expect(tab).to_have_url(f"{school.url}/train?study={waiting.folder.name}")
    expect(lost).to_have_count(0)


def test_a_tab_follows_a_study_that_is_published_again(tab, school):
    def publish():
        publish_study(lesson, school.classroom.published)

    lesson = school.classroom.teacher_library.open("lesson")
    pupil = Dashboard(tab, f"{school.url}/map?study=lesson")
    frame, scores = pupil.map(), pupil.download("Score GeoTIFF").read_bytes()
    publish()
    assert pupil.download("Score GeoTIFF").read_bytes() == scores
    pupil.expect_text("has published this study again")
    publish()
    zoom_in(frame)
    wait_for_every_tile(frame)
    pupil.wait_until_idle()
    shown = tab.get_by_role("combobox", name="Run").first.input_value()
    delete_run(lesson, find_run(lesson, "mlp" if shown.startswith("MLP") else "logistic"))
    publish()
    expect(popup_of_a_click(frame)).to_contain_text("Score")
    expect(tab.get_by_role("combobox", name="Run").first).not_to_have_value(shown)


def test_a_pupils_browser_is_the_teachers_only_until_sign_out_and_keeps_its_workspace(tab, school):
    pupil = Dashboard(tab, f"{school.url}/map?study=lesson")
    pupil.expect_text("Visitor")
    pupil.press("Make my own copy")
    tab.request.get(f"{school.server.url}/favicon.ico")
    teacher = Dashboard(tab.context.new_page(), school.server.teachers_link)
    forgotten = Dashboard(tab.context.new_page(), f"{school.url}/")
    forgotten.expect_text("Your class")
    assert pupil.download("Zones GeoTIFF").read_bytes()[:2] == b"II"
    teacher.press("Sign out")
    for one in teacher, forgotten:
        one.expect_text("From your teacher")
        expect(one.page.get_by_text("Your class")).to_have_count(0)
    again = Dashboard(tab.context.new_page(), tab.url)
    expect(again.map().locator(".legend")).to_contain_text("Very high")
