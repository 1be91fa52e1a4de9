"""A teacher with ten minutes and a projector: PSO against BBO, then why a random split flatters."""

import re

from playwright.sync_api import expect

from slopewise.study.folder import Study
from slopewise.study.runs.reading import read_runs
from slopewise.workflow.training.split_comparison import read_split_scores
from tests.browser.dashboard import LIVE_CHARTS


def race(dashboard, iterations):
    """Train the ready-made pair, with its searches cut short, and pause the replay."""
    page = dashboard.page
    page.set_viewport_size({"width": 1366, "height": 768})
    dashboard.press("PSO against BBO")
    study = Study.open(dashboard.folder)
    study.changed(
        models=[one.model_dump() | {"iterations": iterations} for one in study.settings.models]
    ).save()
    page.get_by_role("button", name="Train").click()
    dashboard.expect_text("Live")
    dashboard.expect_text("Replay, not live")
    page.get_by_role("button", name="Pause").click()  # it started by itself
    expect(page.get_by_role("button", name="Pause")).to_have_count(0)
    dashboard.wait_until_idle()


def dots(dashboard, chart):
    """Where a swarm's candidates are, as the chart tells a screen reader."""
    marks = dashboard.page.locator(LIVE_CHARTS).nth(chart).locator("path[aria-label*='Error']")
    return {
        label.partition("; Error")[0]
        for label in marks.evaluate_all("all => all.map((one) => one.ariaLabel)")
    }


def test_two_searches_share_a_chart_start_alike_and_move_in_their_own_ways(visit, valley):
    dashboard = visit(valley, "train")
    page = dashboard.page
    race(dashboard, iterations=40)
    expect(page.locator(LIVE_CHARTS)).to_have_count(3)
    for chart in page.locator(LIVE_CHARTS).all():
        expect(chart).to_be_in_viewport(ratio=1)
    expect(page.locator(".role-legend-label")).to_have_text(["MLP with PSO", "MLP with BBO"])
    expect(page.get_by_role("link", name="Next: compare")).to_have_count(2)  # the frame's, above and below

    page.get_by_role("slider").press("Home")
    expect(page.get_by_text(re.compile(r"iteration 1$"))).to_have_count(2)
    dashboard.wait_until_idle()
    assert len(dots(dashboard, 1)) == 50
    assert dots(dashboard, 1) == dots(dashboard, 2)

    for _ in range(8):
        page.get_by_role("slider").press("ArrowRight")
    expect(page.get_by_text(re.compile(r"iteration \d\d?$")).first).not_to_have_text(re.compile(r" 1$"))
    dashboard.wait_until_idle()
    flock, islands = ({dot.partition(";")[0] for dot in dots(dashboard, chart)} for chart in (1, 2))
    assert len(islands) < len(flock) / 2  # BBO copies values, and PSO makes new ones


def test_on_balakot_a_random_split_flatters_the_forest_most_and_no_run_goes_stale(visit, real_data):
    dashboard = visit(real_data / "balakot", "train")
    race(dashboard, iterations=20)
    dashboard.go_to("Compare")
    dashboard.tab("The papers' way")
    dashboard.expect_text("Does a random split make a model look better than it is?")
    expect(dashboard.page.locator("iframe")).to_have_count(2)
    dashboard.map()
    distances = dashboard.page.locator("p", has_text="Each colour is held out").locator("strong")
    regions_m, random_m = (float(text[:-2].replace(",", "")) for text in distances.all_inner_texts())
    assert regions_m > 5 * random_m

    dashboard.press("Score both ways")
    dashboard.expect_text(re.compile(r"adds 0\.\d+ to Random forest and 0\.\d+ to Logistic regression"))
    study = Study.open(dashboard.folder)
    simple, flexible = read_split_scores(study, ["logistic", "forest"]).values()
    assert 0 < simple.gap < flexible.gap
    dashboard.expect_text(f"Random forest: +{flexible.gap:.3f}")
    assert [(run.name, run.fingerprint_digest) for run in read_runs(study.results)] == [
        (name, study.fingerprint_digest()) for name in ("mlp-pso", "mlp-bbo")
    ]
