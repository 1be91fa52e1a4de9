"""Correcting an inferred outline by drawing on the map."""

import numpy as np
from playwright.sync_api import expect

from slopewise.study.folder import Study
from slopewise.workflow.prepare.steps import prepare
from tests.flawed.cases import SimulatedTerrain


def test_an_inferred_outline_is_accepted_taken_back_and_redrawn(visit, tmp_path):
    hills = SimulatedTerrain(side=120)
    hills.study(tmp_path, hills.points(*hills.sample_landslides(200, np.arange(120) < 40)), terrain=["slope"])
    dashboard = visit(tmp_path, "data")
    dashboard.press("Accept the outline")
    expect(dashboard.page.get_by_role("button", name="Redraw it")).to_have_count(0)
    dashboard.press("Undo")
    dashboard.press("Redraw it")
    frame = dashboard.map()
    middle = frame.locator("#map_div").bounding_box()["width"] / 2
    for x, y in (middle - 100, 120), (middle, 120), (middle, 320), (middle - 100, 320):
        frame.locator("#map_div").click(position={"x": x, "y": y})
    frame.get_by_role("button", name="Finish").click()
    dashboard.press("Use this outline")
    dashboard.expect_text("was drawn on this page")
    layers = prepare(Study.open(dashboard.folder)).layers
    columns = np.nonzero(np.isfinite(layers.searched_area.read()))[1]
    assert not layers.training.is_area_inferred and abs(columns.max() - 60) <= 2
