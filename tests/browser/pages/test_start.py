"""From the Start page to a map in one click, and to a what-if on slope units in four."""

import re

from playwright.sync_api import expect

from slopewise.study.runs.reading import read_runs
from tests.browser import what_if_page

COUNT_CLICKS = """if (window === top) addEventListener("pointerdown", () => {
    sessionStorage.clicks = Number(sessionStorage.clicks ?? 0) + 1;
}, true)"""


def test_one_click_on_start_leads_to_the_valleys_map_and_four_to_a_what_if_on_its_slope_units(visit):
    dashboard = visit()
    page, sent = dashboard.page, []
    page.add_init_script(COUNT_CLICKS)
    page.evaluate(COUNT_CLICKS)
    page.get_by_role("button", name="Map the simulated valley").click()
    page.wait_for_url(re.compile(r"/map\?study=valley-"))
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    page.reload()
    frame = dashboard.map()
    expect(frame.locator(".legend")).to_contain_text("Very high")
    dashboard.wait_until_idle()
    assert sent

    before, centre, box = (
        len(sent),
        frame.evaluate("map.getCenter()"),
        frame.locator("#map_div").bounding_box(),
    )
    page.mouse.move(box["x"] + 300, box["y"] + 200)
    page.mouse.down()
    page.mouse.move(box["x"] + 420, box["y"] + 260, steps=5)
    page.mouse.up()
    dashboard.wait_until_idle()
    assert frame.evaluate("map.getCenter()") != centre and len(sent) == before  # panning reruns nothing

    trained = [run.finished for run in read_runs(dashboard.folder / "results")]
    dashboard.click(page.get_by_role("link", name="Next: try a what-if").first)
    dashboard.click(page.get_by_text("Slope units", exact=True))
    dashboard.wait_for_jobs()
    dashboard.press("A wetter year")
    assert re.search(r"slopes? moves? up", what_if_page.headline(dashboard))
    assert page.evaluate("sessionStorage.clicks") == "4"
    assert [run.finished for run in read_runs(dashboard.folder / "results")] == trained
