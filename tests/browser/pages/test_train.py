"""The Train page: choosing, watching, cancelling and replaying."""

import tomllib

from playwright.sync_api import expect

from tests.browser.dashboard import LIVE_CHARTS
from tests.waiting import wait_until

# Marks the charts that are there now, and counts how often they are drawn again in place.
WATCH = """(charts) => {
    window.redraws = 0;
    for (const chart of charts) {
        chart.dataset.watched = 'yes';
        new MutationObserver(() => window.redraws++).observe(chart, {subtree: true, attributeFilter: ['d']});
    }
}"""


def entries(dashboard):
    return tomllib.loads((dashboard.folder / "study.toml").read_text("utf-8"))["models"]


def keep_one(dashboard, model):
    dashboard.page.get_by_role("button", name="close icon").last.click()
    dashboard.wait_until_idle()
    dashboard.choose("Model", model)


def names_the_device(dashboard):
    """Draw the page again. It names the device only once a new server's job process has loaded torch."""
    dashboard.go_to("Train")
    return dashboard.page.get_by_text("on CPU").first.is_visible()


def test_a_live_swarm_is_redrawn_in_place_outlives_a_refresh_and_a_page_change_and_can_be_cancelled(
    visit, valley
):
    dashboard = visit(valley, "train")
    page = dashboard.page
    keep_one(dashboard, "As in its paper: BSA-MLP")
    dashboard.press("Settings")
    dashboard.fill("Population", "20")
    dashboard.fill("Maximum iterations", "20000")
    page.keyboard.press("Escape")
    assert entries(dashboard) == [
        {"model": "mlp", "preset": "bsa-mlp", "population": 20, "iterations": 20_000}
    ]
    wait_until(lambda: names_the_device(dashboard))

    page.get_by_role("button", name="Train").click()
    dashboard.expect_text("BSA-MLP, iteration")
    page.get_by_text("Show each run's curves").click()
    expect(page.locator(LIVE_CHARTS)).to_have_count(3)
    page.locator(LIVE_CHARTS).evaluate_all(WATCH)
    page.wait_for_function("window.redraws > 9")
    expect(page.locator(f"{LIVE_CHARTS}[data-watched]")).to_have_count(3)

    page.reload()
    dashboard.expect_text("Convergence of the search")
    dashboard.go_to("Compare")
    page.get_by_test_id("stSidebarNav").get_by_role("link", name="Train").click()
    dashboard.expect_text("BSA-MLP, iteration")
    page.get_by_role("button", name="Cancel").click()
    dashboard.expect_text("Cancelled")
    expect(page.get_by_role("button", name="Train")).to_be_enabled()
    assert not (dashboard.folder / "results" / "bsa-mlp").exists()


def test_a_tuned_dbn_keeps_a_typed_setting_fixed_and_is_replayed_iteration_by_iteration(visit, valley):
    dashboard = visit(valley, "train")
    page = dashboard.page
    keep_one(dashboard, "Deep belief network")
    dashboard.choose("Budget", "Quick")
    dashboard.press("Settings")
    expect(page.get_by_label("RBM passes", exact=True)).to_have_attribute("placeholder", "Tries 2 to 15")
    dashboard.fill("RBM passes", "3")
    dashboard.fill("Maximum iterations", "2")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Train").click()
    dashboard.expect_text("Trained on CPU: DBN")

    expect(page.get_by_role("slider")).to_have_attribute("aria-valuetext", "The final model")
    expect(page.get_by_role("slider")).to_be_enabled()  # the replay has run to its end
    dashboard.expect_text("DBN, iteration 2")
    dashboard.expect_text("RBM reconstruction error")
    expect(page.get_by_test_id("stDataFrame").locator("tbody td:first-child")).to_have_text(["2", "1"])
    headers = page.get_by_test_id("stDataFrame").locator("th").all_text_contents()
    assert headers == ["Iteration", "Error", "Batch size", "Learning rate", "RBM learning rate", "Epochs"]
    page.get_by_role("slider").press("Home")
    dashboard.expect_text("DBN, iteration 1")
    dashboard.choose("Vertical axis", "Batch size")
    expect(page.locator(".role-axis-title", has_text="Batch size")).to_be_visible()

    dashboard.press("PSO against BBO")
    dashboard.expect_text("This replaces the models listed here")
    assert entries(dashboard)[0]["rbm_epochs"] == 3
