"""Tiles, clicks and panning on the Map page of the real server: python -m benchmarks.map_page

Two studies of Everest's terrain with simulated landslides: 9.55M cells, and 70,000 slope units on 3.52M. Every
layer's tiles are fetched over HTTP one at a time, from the whole study in one tile down to single cells.
The targets are 50 ms for a tile and 0.5 s for a click. It needs Chromium, as the browser tests do.
"""

import argparse
import shutil
import time
import urllib.request
from pathlib import Path

import numpy as np
from playwright.sync_api import Frame, sync_playwright

from benchmarks.mapping import CELL_M, COARSER_M, everest_study, workspace
from slopewise.study.runs.reading import read_runs
from slopewise.workflow.training.run import run_study
from tests.browser.dashboard import CHROMIUM_FLAGS, Dashboard, run_server

ZOOMS = range(7, 16)
CLICKS = 20
UNITS = {"kind": "slope_units", "count": 70_000}

TILE_ADDRESSES = """(zoom) => {
  const { x, y } = map.project(map.getCenter(), zoom).divideBy(256).floor();
  return Object.values(map._layers).filter((layer) => layer._url?.includes("/tiles/"))
    .map((layer) => location.origin + L.Util.template(layer._url, { x, y, z: zoom }));
}"""
CLICK = """async ([right, down]) => {
  const deadline = performance.now() + 60000;
  const until = async (done) => {
    while (!done()) {
      if (performance.now() > deadline) throw new Error("The click got no answer.");
      await new Promise((next) => setTimeout(next, 2));
    }
  };
  window.middle ??= map.getCenter();
  const popup = () => document.querySelector("table.place");
  map.closePopup();
  await until(() => !popup());
  const start = performance.now();
  map.fire("click", { latlng: map.unproject(map.project(middle).add([right, down])) });
  await until(popup);
  const shown = performance.now() - start;
  await until(() => !document.querySelector(".waiting"));
  return [shown, performance.now() - start];
}"""
PAN = """async () => {
  const gaps = [];
  let last = await new Promise(requestAnimationFrame);
  for (let frame = 0; frame < 180; frame++) {
    map.panBy([6, 2], { animate: false });
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  return gaps;
}"""


def print_times(name: str, milliseconds: list[float]) -> None:
    """Print the median, the 95th percentile and the worst of some times."""
    median, most, worst = np.percentile(milliseconds, [50, 95, 100])
    print(f"  {name:28}median {median:5.0f} ms, 95% {most:5.0f}, worst {worst:5.0f}, of {len(milliseconds)}")


def fetch_ms(address: str) -> float:
    """Return the milliseconds that a request takes."""
    start = time.perf_counter()
    with urllib.request.urlopen(address) as response:
        response.read()
    return 1000 * (time.perf_counter() - start)


def tile_times(frame: Frame, zooms: range, seen: set[str]) -> list[float]:
    """Time the central tile of each layer at each zoom. Tiles in `seen` are skipped, since the server caches them."""
    seen.update(frame.evaluate("[...document.querySelectorAll('.leaflet-tile')].map((tile) => tile.src)"))
    new = [one for zoom in zooms for one in frame.evaluate(TILE_ADDRESSES, zoom) if one not in seen]
    seen.update(new)
    return list(map(fetch_ms, new))


def measure(dashboard: Dashboard, extras: list[str]) -> None:
    """Print the times of tiles, panning and clicks, with the layers in `extras` switched on."""

    def toggle(name: str) -> Frame:
        dashboard.page.get_by_test_id("stButtonGroup").get_by_text(name, exact=True).click()
        dashboard.wait_until_idle()
        return dashboard.map()

    for name in extras:
        toggle(name)
    far, near, seen = [], [], set[str]()
    for layer in ("Score", "Factor", "Zones"):
        frame = toggle(layer)
        far += tile_times(frame, ZOOMS[:4], seen)
        near += tile_times(frame, ZOOMS[4:], seen)
    print_times("tiles, zoomed out", far)
    print_times("tiles, zoomed in", near)
    frame.evaluate("void map.setZoom(12, {animate: false})")
    print_times("frames while panning", dashboard.map().evaluate(PAN))
    frame = dashboard.map()
    offsets = np.random.default_rng(0).integers(-150, 150, (CLICKS + 1, 2)).tolist()
    popups, attributions = zip(*(frame.evaluate(CLICK, offset) for offset in offsets), strict=True)
    print_times("click to popup", list(popups))
    print_times("click to attribution", list(attributions[1:]))
    print(f"  the first attribution, which loads the run's models, took {attributions[0] / 1000:.1f} s")


def main() -> None:
    """Train on both studies if need be, and time their Map pages."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="mlp")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the studies between calls")
    arguments = parser.parse_args()
    with workspace(arguments.keep) as home:
        studies = {
            everest_study(home / "studies" / "cells", CELL_M).folder.name: ["Landslides"],
            everest_study(home / "studies" / "units", COARSER_M, units=UNITS).folder.name: [
                "Landslides",
                "Units",
            ],
        }
        for name in studies:
            if not read_runs(home / "studies" / name / "results"):
                run_study(home / "studies" / name, models=[arguments.model])
        with run_server(home) as server, sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS
            )
            for name, extras in studies.items():
                print(name)
                page = browser.new_page(viewport={"width": 1440, "height": 1000})
                measure(Dashboard(page, f"{server.url}/map?study={name}"), extras)
                page.close()


if __name__ == "__main__":
    main()
