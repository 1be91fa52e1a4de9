"""Looking changes nothing, and a click does one thing."""

import shutil
from contextlib import contextmanager, suppress

import psutil
import pytest
from playwright.sync_api import expect

from slopewise.study.folder import Study
from slopewise.study.scenarios import Scenario, save_scenario
from slopewise.study.settings.models import ModelEntry
from slopewise.web.navigation import PAGES


@pytest.fixture
def study(tmp_path, trained_valley):
    """A study with runs, whose lists and boxes do not show what they would by default."""
    study = Study.open(shutil.copytree(trained_valley, tmp_path / "valley"))
    searches = [ModelEntry(model="mlp", optimizer=name, budget="quick") for name in ("pso", "bbo")]
    zones = {"method": "quantile", "classes": 4, "min_area_m2": 5000}
    study = study.changed(models=searches, zones=zones, sampling={"method": "buffer", "ratio": 2})
    study = study.with_screening(["slope"], method="typed", breaks=(15, 30))
    study.save()
    wetter = {"kind": "scale", "factor": "rainfall", "percent": 20}
    save_scenario(study, Scenario(name="Wetter", changes=[wetter]))
    return study


def contents(folder):
    """Every file's bytes and time of change, and every folder."""
    return {
        path.relative_to(folder).as_posix(): path.is_file() and (path.stat().st_mtime_ns, path.read_bytes())
        for path in folder.rglob("*")
    }


def look_at_every_page(dashboard):
    """Open every tab of every page, and then its first again. Fail at the first that changes the study."""
    before = contents(dashboard.folder)

    def assert_unchanged(where):
        now = contents(dashboard.folder)
        assert [name for name in before | now if before.get(name) != now.get(name)] == [], where

    folder = dashboard.folder
    for page in PAGES.values():
        dashboard.go_to(page.title)
        assert dashboard.folder == folder
        assert_unchanged(page.title)
        tabs = dashboard.page.get_by_role("tab").all_inner_texts()
        for name in tabs[1:] + tabs[:1]:
            dashboard.tab(name)
            assert_unchanged(f"{page.title}: {name}")


@contextmanager
def worker_suspended(server):
    """No job can end or write within the block, and each page that follows one goes on asking for it."""
    workers = []
    for child in psutil.Process(server.process.pid).children():
        with suppress(psutil.NoSuchProcess):
            if "spawn_main" in " ".join(child.cmdline()):
                child.suspend()
                workers.append(child)
    try:
        yield
    finally:
        for worker in workers:
            with suppress(psutil.NoSuchProcess):  # the server ends one that does not heed a cancel
                worker.resume()


def test_looking_at_every_tab_leaves_the_study_as_it_is_both_idle_and_during_jobs(tab, visit, server, study):
    dashboard = visit(study.folder)
    look_at_every_page(dashboard)

    with worker_suspended(server):
        jobs = ("Experiments", "trials"), ("Report", "Pack the study"), ("Train", "Train")
        cancel = tab.get_by_role("button", name="Cancel")
        for page, button in jobs:
            dashboard.go_to(page)
            dashboard.press(button)
            expect(cancel).to_be_visible()
        look_at_every_page(dashboard)
        for page, _ in reversed(jobs):  # later tests need the queue empty
            dashboard.go_to(page)
            expect(cancel).to_be_visible()
            dashboard.click(cancel)
    dashboard.wait_for_jobs()


def test_the_second_click_of_a_double_click_does_nothing_even_after_a_redraw(visit, valley):
    dashboard = visit(valley, "train")
    add = dashboard.page.get_by_role("button", name="Add a model")
    dashboard.click(add)
    add.dispatch_event("click", {"detail": 2})
    dashboard.wait_until_idle()
    assert len(Study.open(dashboard.folder).settings.models) == 3
