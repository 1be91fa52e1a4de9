"""How long the dashboard takes to answer on Balakot, in Chromium: `python -m benchmarks.dashboard`."""

import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import slopewise
from benchmarks.common import REAL_DATA
from tests.browser.dashboard import CHROMIUM_FLAGS, Dashboard, serving

_SHOWN = """(text) => document.querySelector('[data-testid="stMain"]').textContent.includes(text)
    && document.querySelector('[data-testid="stApp"]').dataset.testScriptState === "notRunning" """
_PAGES = {
    "Data": "What was done",
    "Factors": "Next: choose",
    "Units": "Next: train",
    "Train": "Trained on",
    "Compare": "Next: explore",
    "Map": "It is not a probability",
}


def _until(page: Page, act: Callable[[], object], text: str) -> float:
    """Seconds from an action until the page has finished and shows the text."""
    started = time.perf_counter()
    act()
    page.wait_for_function(_SHOWN, arg=text)
    return time.perf_counter() - started


def _class_breaks(dashboard: Dashboard) -> list[float]:
    dashboard.go("Factors")
    dashboard.choose("Classes by", "Typed breaks")
    box, seconds = dashboard.page.get_by_label("Breaks", exact=True), []
    for low in range(11, 20):
        box.fill(f"{low}; 25; 35; 45")
        seconds.append(_until(dashboard.page, lambda: box.press("Enter"), f"{low} to 25"))
        dashboard.map()
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        home = Path(name)
        slopewise.run_study(
            shutil.copytree(REAL_DATA / "balakot", home / "studies" / "balakot"), models=["logistic", "mlp"]
        )
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1440, "height": 1000})
        started = time.perf_counter()
        with serving(home, SLOPEWISE_CACHE=str(home / "cache")) as server:
            page.goto(server.url)
            page.get_by_text("Try an example").wait_for()
            print(f"Launch to the first page: {time.perf_counter() - started:.1f} s")
            page.get_by_role("button", name="Map the simulated valley").click()
            page.frame_locator("iframe").locator(".leaflet-tile-loaded").first.wait_for(timeout=300_000)
            print(
                f"Launch to the valley's first map, with an empty cache: {time.perf_counter() - started:.1f} s"
            )

            dashboard = Dashboard(page, f"{server.url}/?study=balakot")
            links, seconds = page.get_by_test_id("stSidebarNav"), {title: list[float]() for title in _PAGES}
            for title, text in [*_PAGES.items()] * 4:
                seconds[title].append(_until(page, links.get_by_role("link", name=title).click, text))
                page.wait_for_timeout(1500)
            for title, (first, *later) in seconds.items():
                print(f"{title} page: {statistics.median(later):.2f} s, and {first:.2f} s the first time")
            redraws = _class_breaks(dashboard)
            print(
                f"A changed class break: {statistics.median(redraws):.2f} s, and {max(redraws):.2f} s at worst"
            )


if __name__ == "__main__":
    main()
