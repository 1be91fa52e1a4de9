"""Every page and control in Chromium, on the valley, Balakot and 10M simulated cells: python -m benchmarks.dashboard

A time runs from the click or key until the page's script has ended and the browser has put its result in place;
tiles may follow. Each page is opened four times. Then every control that shows on it, or on one of its tabs, is
moved one step, and the study is put back. The target is 0.5 s, for what does not have to read the layers again.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Locator, sync_playwright

import slopewise
from benchmarks.mapping import workspace
from benchmarks.studies import STUDIES, study_folder
from slopewise.web.navigation import PAGES
from tests.browser import dashboard as driver

TARGET_S = 0.5
_CLOCK = """
for (const type of ["pointerup", "keydown"]) addEventListener(type, () => (window.acted = performance.now()), true);
new MutationObserver(() => (window.ended = performance.now())).observe(document, {
  subtree: true, attributeFilter: ["data-test-script-state"],
});"""
_NAME = """(node) => [node.closest('[data-testid="stElementContainer"]')?.querySelector("label")?.innerText,
    node.getAttribute("role") === "combobox" ? "" : node.innerText.split("\\n").at(-1)].filter(Boolean).join(": ")"""


def timed(dashboard: Any, act: Callable[[], object]) -> float | None:
    """Return the seconds from an action until the page is redrawn, or None if the browser dealt with it alone."""
    act()
    dashboard.wait_until_idle()
    seconds = dashboard.page.evaluate("(window.ended - window.acted) / 1000")
    return seconds if seconds > 0 else None


def next_option(box: Locator) -> None:
    """Choose another option in a select box, if it has one."""
    box.scroll_into_view_if_needed()
    box.page.wait_for_timeout(200)  # scrolling closes a list
    box.click()
    box.page.wait_for_timeout(200)
    others = box.page.get_by_role("option", selected=False)
    others.first.click() if others.count() else box.press("Escape")


_CONTROLS: dict[str, Callable[[Locator], None]] = {
    '[data-testid="stButtonGroup"] button:not([aria-checked="true"])': Locator.click,
    '[data-testid="stSelectbox"] [role="combobox"]': next_option,
    '[data-testid="stNumberInputStepUp"]': Locator.click,
    '[data-testid="stSlider"] input': lambda slider: slider.press("ArrowLeft"),
    '[data-testid="stCheckbox"] label': Locator.click,
    '[data-testid="stExpander"] summary': Locator.click,
}


def control_times(dashboard: Any, tab: str | None) -> Iterator[tuple[str, float]]:
    """Move each visible control one step and yield its name and time, restoring the study after each."""
    saved = {file: file.read_bytes() for file in dashboard.folder.glob("*.toml")}
    for selector, move in _CONTROLS.items():
        controls_shown = dashboard.page.get_by_test_id("stMain").locator(f"{selector} >> visible=true")
        for name in dict.fromkeys(controls_shown.evaluate_all(f"(nodes) => nodes.map({_NAME})")):
            names = controls_shown.evaluate_all(f"(nodes) => nodes.map({_NAME})")
            if name not in names or not (control := controls_shown.nth(names.index(name))).is_enabled():
                continue
            if seconds := timed(dashboard, partial(move, control)):
                yield name, seconds
            if saved != {file: file.read_bytes() for file in dashboard.folder.glob("*.toml")}:
                for file in dashboard.folder.glob("*.toml"):
                    file.write_bytes(saved[file]) if file in saved else file.unlink()
                dashboard.page.reload()
                dashboard.wait_until_idle()
                if tab:
                    dashboard.tab(tab)


def measure(dashboard: Any, study: str) -> None:
    """Print the times of one study's pages, and of its controls that miss the target."""
    page, titles = dashboard.page, [step.title for step in PAGES.values()]
    links = {title: page.get_by_test_id("stSidebarNav").get_by_role("link", name=title) for title in titles}
    visits = [{title: timed(dashboard, links[title].click) or 0 for title in titles} for _ in range(4)]
    print(f"{study}: page, median of three visits (first visit)")
    for title in titles:
        print(
            f"  {title:12}{statistics.median(one[title] for one in visits[1:]):.2f} s ({visits[0][title]:.2f})"
        )
    controls: dict[str, float] = {}
    for title in titles[1:]:
        dashboard.go_to(title)
        for tab in page.get_by_role("tab").all_inner_texts() or [None]:
            if tab and (seconds := timed(dashboard, page.get_by_role("tab", name=tab).click)):
                controls[f"{title} > {tab}"] = seconds
            controls |= {f"{title} > {name}": seconds for name, seconds in control_times(dashboard, tab)}
    slow = {name: seconds for name, seconds in controls.items() if seconds > TARGET_S}
    print(
        f"  {len(controls)} controls, each on first use: median {statistics.median(controls.values()):.2f} s"
    )
    for name in sorted(slow, key=slow.__getitem__, reverse=True):
        print(f"    {slow[name]:6.2f} s  {name}")


def first_map(browser: Browser) -> None:
    """Print the time from launch to the first page, and to the valley's first map."""
    with tempfile.TemporaryDirectory() as name, browser.new_page() as page:
        home, started = Path(name), time.perf_counter()
        with driver.run_server(home, SLOPEWISE_CACHE=str(home / "cache")) as server:
            page.goto(server.url)
            page.get_by_text("Try an example").wait_for()
            print(f"Launch to the first page: {time.perf_counter() - started:.1f} s")
            page.get_by_role("button", name="Map the simulated valley").click()
            page.frame_locator("iframe").locator(".leaflet-tile-loaded").first.wait_for(timeout=300_000)
            print(
                f"Launch to the valley's first map, with an empty cache: {time.perf_counter() - started:.1f} s"
            )


def main() -> None:
    """Time the first map, and then the pages and controls on each study."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="*", default=list(STUDIES), choices=STUDIES)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the studies between calls")
    arguments = parser.parse_args()
    with workspace(arguments.keep) as home, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=driver.CHROMIUM_FLAGS
        )
        first_map(browser)
        for name in arguments.studies:
            study = slopewise.Study.open(study_folder(home / "studies", name))
            if not any(
                run.fingerprint_digest == study.fingerprint_digest()
                for run in slopewise.read_runs(study.results)
            ):
                slopewise.run_study(study, models=["ensemble", "logistic", "mlp:bbo"])
            with (
                driver.run_server(home) as server,
                browser.new_page(viewport={"width": 1440, "height": 1000}) as page,
            ):
                page.add_init_script(_CLOCK)
                dashboard = driver.Dashboard(page, f"{server.url}/report?study={name}", home / "studies")
                page.wait_for_timeout(10_000)  # as a reader of the first page would, while the worker starts
                measure(dashboard, name)


if __name__ == "__main__":
    main()
