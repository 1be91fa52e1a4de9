import re

from playwright.sync_api import expect

import slopewise
from slopewise.study.folder import Study


def test_every_view_of_the_compare_page(visit, trained_valley):
    dashboard = visit(trained_valley, "compare")
    page = dashboard.page
    dashboard.sees("has the highest held-out AUC")
    dashboard.tab("Every metric")
    assert float(dashboard.table(0)[0][1]) < float(
        dashboard.table(1)[0][1]
    )  # held out, then the training fit

    dashboard.tab("Curves and errors")
    page.get_by_text("Each model's own threshold").click()
    dashboard.settle()
    page.get_by_role("slider", name="Threshold").press("Home")
    dashboard.sees("accuracy 0.500, Kappa")

    dashboard.tab("What it relies on")
    dashboard.press("Work out what it relies on")
    dashboard.sees("Response curves")

    dashboard.tab("The papers' way")
    dashboard.press("Score it their way")
    strict, _, theirs = (float(row[1]) for row in dashboard.table())
    assert theirs > strict


def test_runs_are_renamed_go_stale_run_again_and_are_deleted(visit, trained_valley):
    dashboard = visit(trained_valley, "train")
    page = dashboard.page
    page.get_by_text("Validation", exact=True).first.click()
    expect(dashboard.map().locator(".legend")).to_contain_text("Fold 5")
    dashboard.choose("Validation", "Later landslides")
    expect(dashboard.map().locator(".legend")).to_contain_text("Training only")

    dashboard.go("Compare")
    dashboard.sees("Stale, and so not ranked")
    dashboard.press("Rename")
    page.get_by_label("New name").first.fill("<b>x</b> *y*")
    dashboard.press("Save name")
    page.keyboard.press("Escape")
    dashboard.press("Run again")
    dashboard.press("Yes, run again")
    dashboard.sees("<b>x</b> *y* has a held-out AUC")
    dashboard.sees("scored on the later ones")
    dashboard.tab("Runs")
    dashboard.press("Delete", 1)
    dashboard.press("Yes, delete")
    assert [run.name for run in slopewise.read_runs(dashboard.folder / "results")] == ["<b>x</b> *y*"]


def test_a_buffer_is_previewed_and_too_wide_a_one_is_refused(visit, valley):
    dashboard = visit(valley, "train")
    dashboard.page.get_by_text("Non-landslides", exact=True).first.click()
    dashboard.choose("Non-landslides", "Beyond a buffer")
    dashboard.sees(re.compile(r"m or more from any landslide"))
    expect(dashboard.map().locator(".legend")).to_contain_text("Non-landslide")
    dashboard.fill("Buffer (m)", "9000")
    dashboard.sees("The largest that works is")
    assert Study.open(dashboard.folder).settings.sampling.buffer_m is None


def test_any_setting_is_swept_and_the_result_outlives_a_refresh(visit, valley):
    dashboard = visit(valley, "experiments")
    dashboard.choose("Experiment", "Any setting")
    dashboard.fill("Values", "1; 6")
    dashboard.press("Run (2 trials)")
    expect(dashboard.page.get_by_role("button", name="Cancel")).to_have_count(0)
    dashboard.page.reload()
    assert [row[1] for row in dashboard.table()] == ["1", "6"]
    dashboard.fill("Values", "1; 6; 3")
    dashboard.sees("Resume: 1 of 3 trials to go")
