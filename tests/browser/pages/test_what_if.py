import geopandas as gpd
import shapely
from playwright.sync_api import expect

from slopewise.study.folder import Study
from slopewise.study.scenarios import read_scenarios


def draw(dashboard, *pixels):
    frame = dashboard.map()
    for x, y in pixels:
        frame.locator("#map_div").click(position={"x": x, "y": y})
    frame.get_by_role("button", name="Finish").click()
    expect(dashboard.page.get_by_role("button", name="Apply")).to_be_enabled()


def test_a_planner_draws_a_road_is_refused_a_rare_class_and_compares(visit, trained_valley):
    dashboard = visit(trained_valley, "what_if")
    page = dashboard.page
    dashboard.choose("Factor", "Road distance")
    draw(dashboard, (380, 120), (500, 250), (640, 330))
    dashboard.press("Apply")
    dashboard.expect_text("not a causal forecast")
    expect(page.locator("iframe")).to_have_count(3)
    assert any(float(change) for *_, change in dashboard.table())

    dashboard.press("Rename")
    dashboard.fill("Scenario name", "<b>x</b>")
    page.keyboard.press("Escape")
    dashboard.press("New")
    dashboard.choose("Factor", "Land use")
    dashboard.choose("To class", "too few")
    dashboard.press("Apply")
    dashboard.expect_text("No answer: training saw too little")
    road, refused = read_scenarios(Study.open(dashboard.folder))
    assert (road.name, len(road.changes[0].line), refused.changes) == ("<b>x</b>", 3, ())

    page.reload()
    page.get_by_text("Compare all scenarios").click()
    compared = dashboard.table()
    assert [row[0] for row in compared] == ["<b>x</b>", "Scenario 1"]
    assert compared[1][2:4] == ["0", "No change"] and not any(map(float, compared[1][4:]))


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
