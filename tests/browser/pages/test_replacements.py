import geopandas as gpd
from playwright.sync_api import expect

from slopewise.study.folder import Study


def test_replaced_roads_are_asked_about_announced_on_other_pages_and_counted_once_saved(
    visit, trained_valley, tmp_path
):
    gpd.read_file(trained_valley / "roads.gpkg")[:1].to_file(tmp_path / "roads.gpkg")
    dashboard = visit(trained_valley, "exposure")
    page = dashboard.page
    dashboard.click(page.get_by_text("What to count"))
    dashboard.upload([tmp_path / "roads.gpkg"])
    dashboard.expect_text("A new roads.gpkg may replace the one in use")
    dashboard.click(page.get_by_role("link", name="Save or discard them"))
    dashboard.expect_text("as Factor: Road distance; Exposure: roads")
    dashboard.press("Replace")

    for title in "Train", "Factors":
        dashboard.go_to(title)
        dashboard.expect_text("roads.gpkg is replaced by files/1/roads.gpkg")
    dashboard.go_to("Data")
    dashboard.press("Check and save")
    assert Study.open(dashboard.folder).settings.exposure.roads.path == "files/1/roads.gpkg"
    dashboard.go_to("Train")
    expect(page.get_by_text("unsaved changes")).to_have_count(0)
