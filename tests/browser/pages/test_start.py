"""From the Start page to a map, in one click."""

import re

from playwright.sync_api import expect


def test_one_click_on_start_leads_to_the_valleys_map_and_panning_reruns_nothing(visit):
    dashboard = visit()
    page, sent = dashboard.page, []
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
    assert frame.evaluate("map.getCenter()") != centre and len(sent) == before
