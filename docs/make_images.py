"""Take the tutorial's screenshots again, by following it in Chromium: `python -m docs.make_images`.

Run it from the repository's root. It downloads Balakot, unless the cache holds it.
"""

import io
import re
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Locator, sync_playwright

import slopewise
from tests.browser.dashboard import CHROMIUM_FLAGS, Dashboard, run_server

IMAGES = Path(__file__).with_name("images")
_MAX_BYTES = 150_000  # of each picture, since the wheel ships them
_MARGIN_PX = 8
_TOWN = 34.555, 73.352  # latitude and longitude
_HILLSIDE = 34.56, 73.36


def save_screenshot(dashboard: Dashboard, name: str, *parts: Locator) -> None:
    """Save the smallest box around some parts of the page, with as many colours as the size limit allows."""
    dashboard.page.mouse.move(0, 0)
    dashboard.wait_until_idle()
    boxes = [box for part in parts if (box := part.bounding_box())]
    picture = Image.open(io.BytesIO(dashboard.page.screenshot())).convert("RGB")
    picture = picture.crop(
        (
            min(box["x"] for box in boxes) - _MARGIN_PX,
            min(box["y"] for box in boxes) - _MARGIN_PX,
            max(box["x"] + box["width"] for box in boxes) + _MARGIN_PX,
            max(box["y"] + box["height"] for box in boxes) + _MARGIN_PX,
        )
    )
    path = IMAGES / f"{name}.png"
    for colours in 256, 128, 96, 64, 48, 32:
        picture.quantize(colours, Image.Quantize.FASTOCTREE).save(path, optimize=True)
        if path.stat().st_size < _MAX_BYTES:
            return
    raise SystemExit(f"{path} is larger than {_MAX_BYTES:,} bytes. Crop it more tightly.")


def follow_tutorial(dashboard: Dashboard, files: list[Path]) -> None:
    """Do the tutorial's steps, and take a picture of each."""
    page = dashboard.page
    title, frame = page.get_by_role("heading", level=1), page.locator("iframe").first
    next_link = page.get_by_role("link", name="Next:").first  # at the right edge of the page

    dashboard.new_study("Balakot", files)
    dashboard.fill("What set the landslides off", "the October 2005 earthquake")
    dashboard.fill("Whose data this is", "BGR and the Geological Survey of Pakistan")
    save_screenshot(dashboard, "file-roles", title, page.get_by_test_id("stExpander").first)
    dashboard.press("Check and save")
    dashboard.map()
    summary, last_note = (
        page.locator("p", has_text="3,820 landslides"),
        page.get_by_text("Landcover.tif, covers"),
    )
    save_screenshot(dashboard, "checked-data", summary, frame, last_note, page.get_by_text("No mapped area"))

    dashboard.go_to("Train")
    page.get_by_role("button", name=re.compile("Train$")).click()
    dashboard.expect_text("Trained on")
    dashboard.go_to("Compare")
    save_screenshot(dashboard, "compare-page", title, next_link, page.get_by_test_id("stPlotlyChart").first)

    dashboard.go_to("Map")
    dashboard.map().evaluate(f"void map.setView({list(_TOWN)}, 14, {{animate: false}})")
    dashboard.map()
    save_screenshot(dashboard, "map-page", title, next_link, frame)
    dashboard.click_map(*_HILLSIDE, zoom=15)
    dashboard.map().get_by_text("Pushed up by").wait_for()
    save_screenshot(dashboard, "map-popup", frame)

    dashboard.go_to("Report")
    dashboard.press("Write the report")
    summary_end = page.frame_locator("iframe").get_by_text("Debris could run onto").first
    summary_end.wait_for()
    save_screenshot(dashboard, "report-page", title, page.get_by_role("tablist"), summary_end)


def main() -> None:
    """Start a dashboard with no studies, and follow the tutorial in it."""
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        home = Path(name)
        slopewise.write_example("balakot", home / "balakot")
        files = [path for path in (home / "balakot").iterdir() if path.suffix not in ("", ".toml")]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        with run_server(home) as server:
            page = browser.new_page(viewport={"width": 1280, "height": 1300})
            follow_tutorial(Dashboard(page, server.url), files)


if __name__ == "__main__":
    main()
