"""From a slider's release to the redrawn map on the What-if page: python -m benchmarks.what_if

It drives the real server in Chromium, with the default model, on Balakot's slope units and on 70,000 slope units of
the simulated valley. Balakot has no factor of numbers that can be changed, other than a distance, so that is its
slider. Each move gives a scenario that has not been tried before. The clock stops when every tile of the answer is on
screen. The targets are 0.5 s for a local change and 1.5 s for one everywhere.

Training on 70,000 units takes longer than the timings do. Pass --keep to train once.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.mapping import workspace
from benchmarks.studies import study_folder
from slopewise.examples.valley import write_valley
from slopewise.study.folder import Study
from slopewise.study.runs.reading import read_runs
from slopewise.study.scenarios import SCENARIOS_FILE
from slopewise.workflow.training.run import run_study
from tests.browser import what_if_page
from tests.browser.dashboard import CHROMIUM_FLAGS, Dashboard, run_server

SIZE = 1890  # cells of 30 m a side: 3,215 km², the area of the slope-unit paper's county
SLIDERS = {"balakot": "Fault distance", "county": "Rainfall"}
TARGETS_S = {"local": 0.5, "everywhere": 1.5}
LASSO = (-12, -12), (12, -12), (12, 12), (-12, 12)  # pixels, on a map of the whole study

# Gives the seconds from the next release of the mouse to the frame that follows the map's next answer.
START_CLOCK = """() => void (window.clock = new Promise((resolve) => {
  const map = document.querySelector("iframe").contentDocument.querySelector("#map_div"), last = map.dataset.drawn;
  let released;
  addEventListener("pointerup", (event) => (released = event.timeStamp), { capture: true, once: true });
  const observer = new MutationObserver(() => {
    if (map.dataset.drawn === last) return;
    observer.disconnect();
    requestAnimationFrame(() => resolve((performance.now() - released) / 1000));
  });
  observer.observe(map, { attributeFilter: ["data-drawn"] });
}))"""


def train(folder: Path) -> None:
    """Write a study of slope units and train the default model on it, unless that has been done."""
    if folder.name == "county" and not folder.exists():
        write_valley(folder, size=SIZE)
    study = Study.open(study_folder(folder.parent, folder.name))
    if not read_runs(study.results):
        count = {"count": 70_000} if folder.name == "county" else {}
        study = study.changed(units={"kind": "slope_units", **count})
        study.save()
        run_study(study, models=["ensemble"])
    (folder / SCENARIOS_FILE).unlink(missing_ok=True)


def time_moves(dashboard: Dashboard, factor: str, repeats: int) -> list[float]:
    """Move the slider further, `repeats` times, and return the seconds that each answer took."""
    seconds = []
    for _ in range(repeats):
        what_if_page.answered_map(dashboard)
        dashboard.page.evaluate(START_CLOCK)
        what_if_page.move_slider(dashboard, factor, -14)
        seconds.append(dashboard.page.evaluate("clock"))
    return seconds


def measure(dashboard: Dashboard, factor: str, repeats: int) -> None:
    """Print the times of a change in a few units, with the map zoomed to them, and of one everywhere."""
    frame = what_if_page.answered_map(dashboard)
    whole = frame.evaluate("({ centre: map.getCenter(), zoom: map.getZoom() })")
    dashboard.choose("Add a change", f"{factor}: by a percentage")
    what_if_page.lasso(dashboard, *LASSO)
    what_if_page.use_tool(dashboard, "Zoom to it")
    for name, target_s in TARGETS_S.items():
        if name == "everywhere":
            dashboard.press("Remove")
            what_if_page.use_tool(dashboard, "Everywhere")
            frame.evaluate("(view) => slopewise.follow(view)", whole)
            dashboard.choose("Add a change", f"{factor}: by a percentage")
        seconds = time_moves(dashboard, factor, repeats)
        print(
            f"  {name:12}median {np.median(seconds):.2f} s, first {seconds[0]:.2f}, worst {max(seconds):.2f}, "
            f"of {repeats} (target {target_s} s). {what_if_page.headline(dashboard)}"
        )


def main() -> None:
    """Train on the studies if need be, and time their What-if pages."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", choices=SLIDERS, default=list(SLIDERS))
    parser.add_argument("--repeats", type=int, choices=range(1, 8), default=5)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the studies between calls")
    arguments = parser.parse_args()
    with workspace(arguments.keep) as home:
        for name in arguments.studies:
            train(home / "studies" / name)
        with run_server(home) as server, sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS
            )
            for name in arguments.studies:
                print(name)
                page = browser.new_page(viewport={"width": 1440, "height": 1000})
                dashboard = Dashboard(page, f"{server.url}/what_if?study={name}")
                measure(dashboard, SLIDERS[name], arguments.repeats)
                page.close()


if __name__ == "__main__":
    main()
