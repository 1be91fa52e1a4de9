import shutil

import geopandas as gpd
import pandas as pd
from playwright.sync_api import expect

from slopewise.study.folder import Study


def test_typed_breaks_redraw_download_and_survive_a_refresh(visit, valley):
    dashboard = visit(valley, "factors")
    expect(dashboard.page.get_by_role("combobox", name="Classes by")).to_have_attribute(
        "placeholder", "Natural breaks (default)"
    )
    dashboard.choose("Classes by", "Typed breaks")
    dashboard.fill("Breaks", "15; 30")
    dashboard.page.reload()
    expect(dashboard.map().locator(".legend")).to_contain_text("15 to 30")
    names = ["below 15", "15 to 30", "30 and above"]
    assert [row[0] for row in dashboard.table()] == names
    assert pd.read_excel(dashboard.download("XLSX"), engine="openpyxl")["class"].tolist() == names


def test_one_click_drops_the_collinear_factors_and_a_switch_brings_one_back(visit, valley):
    dashboard = visit(valley, "factors")
    dashboard.tab("Collinearity and choice")
    dashboard.choose("Derived from the DEM", "Ruggedness")
    dashboard.page.keyboard.press("Escape")
    dashboard.press("Drop the worst")
    dashboard.expect_text("No factor repeats the others")
    dropped = [name for name, one in Study.open(dashboard.folder).settings.screening.items() if not one.use]
    assert {"tri", "slope"} & set(dropped)
    dashboard.page.get_by_test_id("stCheckbox").filter(
        has_text="Ruggedness" if "tri" in dropped else "Slope"
    ).locator("label").first.click()
    dashboard.expect_text("The rest pass this check if you drop")


def test_scales_are_tried_compared_and_adopted(visit, valley, tmp_path):
    dashboard = visit(valley, "units")
    dashboard.expect_text("each gets its own score")
    expect(dashboard.page.locator("iframe")).to_have_count(0)  # cells need no slope units cut
    dashboard.tab("Try slope units")
    count = dashboard.page.get_by_test_id("stMetricValue").first
    dashboard.expect_text("Median area")
    automatic = count.inner_text()
    dashboard.page.get_by_role("slider", name="Scale").press("ArrowRight")
    expect(count).not_to_have_text(automatic)
    assert "Unit" in dashboard.click_map(
        *dashboard.map().evaluate("[map.getCenter().lat, map.getCenter().lng]")
    )
    assert Study.open(dashboard.folder).settings.units.kind == "cells"

    dashboard.tab("Which scale predicts best?")
    dashboard.choose("Model", "Logistic")
    dashboard.press("Compare six scales")
    expect(dashboard.page.get_by_role("button", name="Adopt")).to_have_count(6)
    expect(dashboard.page.get_by_role("button", name="Cancel")).to_have_count(0)
    dashboard.press("Adopt", 1)
    dashboard.expect_text("These units are in use")
    assert Study.open(dashboard.folder).settings.units.kind == "slope_units"
    geopackage = shutil.copy(dashboard.download("GeoPackage"), tmp_path / "units.gpkg")
    assert f"{len(gpd.read_file(geopackage)):,}" == count.inner_text()
