import re

import geopandas as gpd
import shapely
from playwright.sync_api import expect

from slopewise.study.folder import Study
from slopewise.study.scenarios import read_scenarios
from tests.browser.what_if_page import answered_map, click_places, headline, lasso, move_slider, use_tool

VIEW = "[map.getCenter(), map.getZoom(), window.mark]"
# The addresses of the tiles that are seen on one side of the swipe.
TILES = "(side) => [...map.getPane(side).querySelectorAll('img')].map((tile) => tile.src).sort()"


def test_a_planner_picks_slopes_and_the_map_answers_each_change_in_place(visit, trained_valley):
    dashboard = visit(trained_valley, "what_if")
    page = dashboard.page

    def saved():
        answered_map(dashboard)
        return read_scenarios(Study.open(dashboard.folder))[0]

    frame = answered_map(dashboard)
    frame.evaluate("window.mark = 'the first frame'")
    view = frame.evaluate(VIEW)
    dashboard.click(page.get_by_text("Slope units", exact=True))
    dashboard.wait_for_jobs()
    click_places(dashboard, (-120, -120), (120, 120), (120, -120), (-120, -120))
    assert len(saved().area.units_at) == 2
    lasso(dashboard, (-70, -70), (70, -70), (70, 70), (-70, 70))
    chosen = len(saved().area.units_at)
    assert chosen > 2

    dashboard.press("A wetter year")
    assert f"your {chosen} slopes" in headline(dashboard)
    wetter, tiles = saved().changes[0].percent, frame.evaluate(TILES, "after")
    assert tiles != frame.evaluate(TILES, "before")
    move_slider(dashboard, "Rainfall", -60)
    assert saved().changes[0].percent < wetter and frame.evaluate(TILES, "after") != tiles
    use_tool(dashboard, "Undo")
    assert saved().changes[0].percent == wetter and frame.evaluate(TILES, "after") == tiles

    dashboard.press("A new road")
    click_places(dashboard, (-100, 0), (0, 40), (100, 0))
    use_tool(dashboard, "Finish")
    assert len(saved().changes[1].line) == 3 and len(saved().area.units_at) == chosen
    swipe = frame.get_by_role("slider", name="Swipe")
    swipe.press("End")
    expect(swipe).to_have_attribute("aria-valuenow", "100")
    assert frame.evaluate(VIEW) == view

    page.get_by_role("link", name=re.compile(r"Unit \d+")).first.click()
    expect(frame.locator("table.place")).to_contain_text("After")
    assert frame.evaluate(VIEW)[0] != view[0]

    answer = headline(dashboard)
    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    assert headline(dashboard) == answer
    frame = answered_map(dashboard)
    canvas, legend = (frame.locator(part).bounding_box() for part in ("#map_div", ".legend"))
    assert canvas["y"] + canvas["height"] <= legend["y"] + 1 and canvas["x"] + canvas["width"] <= 390


def test_uploaded_districts_are_counted_and_a_wrong_file_is_not_saved(visit, trained_valley, tmp_path):
    buildings = gpd.read_file(trained_valley / "buildings.gpkg")
    ward = [shapely.box(*buildings.total_bounds).buffer(50)]
    gpd.GeoDataFrame({"ward": ["=1+1"]}, geometry=ward, crs=buildings.crs).to_file(tmp_path / "wards.gpkg")
    far = gpd.GeoSeries([shapely.Point(10, 50)], crs=4326)
    far.to_file(tmp_path / "elsewhere.gpkg")

    dashboard = visit(trained_valley, "exposure")
    dashboard.page.get_by_text("What to count").click()
    dashboard.upload([tmp_path / "wards.gpkg", tmp_path / "elsewhere.gpkg"])
    dashboard.choose("Districts", "wards.gpkg")
    expect(dashboard.page.get_by_test_id("stDataFrame").nth(2)).to_contain_text("=1+1")
    assert int(dashboard.table(2)[0][4]) == len(buildings)

    dashboard.choose("Buildings", "elsewhere.gpkg")
    dashboard.expect_text("elsewhere.gpkg")
    assert Study.open(dashboard.folder).settings.exposure.buildings.path == "buildings.gpkg"
