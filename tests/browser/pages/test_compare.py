import re

from playwright.sync_api import expect

import slopewise
from slopewise.study.folder import Study


def test_runs_are_renamed_go_stale_run_again_and_are_deleted(visit, trained_valley):
    dashboard = visit(trained_valley, "train")
    page = dashboard.page
    dashboard.tab("Validation")
    expect(dashboard.map().locator(".legend")).to_contain_text("Fold 5")
    dashboard.choose("Validation", "Later landslides")
    expect(dashboard.map().locator(".legend")).to_contain_text("Training only")

    dashboard.go_to("Compare")
    dashboard.expect_text("out of date, so they are not ranked")
    dashboard.press("Rename")
    page.get_by_label("New name").first.fill("<b>x</b> *y*")
    dashboard.press("Save name")
    page.keyboard.press("Escape")
    dashboard.press("Run again")
    dashboard.press("Yes, run again")
    dashboard.expect_text("<b>x</b> *y* has a held-out AUC")
    dashboard.expect_text("scored on the later ones")
    dashboard.tab("Runs")
    dashboard.press("Delete", 1)
    dashboard.press("Yes, delete")
    assert [run.name for run in slopewise.read_runs(dashboard.folder / "results")] == ["<b>x</b> *y*"]


def test_a_buffer_is_previewed_and_too_wide_a_one_is_refused(visit, valley):
    dashboard = visit(valley, "train")
    dashboard.tab("Non-landslides")
    dashboard.choose("Non-landslides", "Beyond a buffer")
    dashboard.expect_text(re.compile(r"m or more from any landslide"))
    expect(dashboard.map().locator(".legend")).to_contain_text("Non-landslide")
    dashboard.fill("Buffer (m)", "9000")
    dashboard.expect_text("The largest that works is")
    assert Study.open(dashboard.folder).settings.sampling.buffer_m is None
