import re

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from playwright.sync_api import expect
from pyproj import Transformer

from slopewise.study.folder import Study
from tests.simulated import write_raster_like


def test_bad_files_get_one_message_each_and_leave_the_study_as_it_was(visit, valley, tmp_path):
    dashboard = visit(valley, "data")
    page, saved = dashboard.page, (dashboard.folder / "study.toml").read_text()
    errors = page.get_by_test_id("stAlertContentError")
    (tmp_path / "dem.tif").write_bytes(b"not a raster")
    page.get_by_text("Files and their roles").click()
    dashboard.upload([tmp_path / "dem.tif"])
    expect(errors).to_have_text([re.compile("dem.tif cannot be read")])
    dashboard.press("Remove")
    dashboard.press("Yes, remove")

    dashboard.upload(
        [write_raster_like(valley / "pga.tif", tmp_path / "![x](far).tif", lambda v: v, shift_m=50_000)]
    )
    page.reload()  # the draft outlives this
    dashboard.press("Check and save")
    expect(errors).to_have_count(1)
    expect(errors).to_contain_text("![x](far).tif")
    dashboard.press("Discard changes")
    dashboard.press("Yes, discard")
    expect(errors).to_have_count(0)

    (dashboard.folder / "faults.gpkg").unlink()
    dashboard.go_to("Factors")
    expect(errors).to_have_count(1)
    expect(errors).to_contain_text("faults.gpkg was not found")
    assert (dashboard.folder / "study.toml").read_text() == saved


def test_swapped_coordinates_are_cured_with_one_click_and_filtered_by_attribute(visit, valley, tmp_path):
    points = gpd.read_file(valley / "landslides.gpkg").representative_point().to_crs("EPSG:4326")
    kinds = np.where(np.arange(len(points)) < 120, "slide", "fall")
    pd.DataFrame({"lon": points.y, "lat": points.x, "kind": kinds}).to_csv(
        tmp_path / "landslides.csv", sep=";", index=False
    )
    dashboard = visit()
    dashboard.new_study("Swapped", [valley / "dem.tif", tmp_path / "landslides.csv"])
    dashboard.choose("Filter by", "kind")
    dashboard.choose("Keep", "slide")
    dashboard.page.keyboard.press("Escape")
    dashboard.press("Check and save")
    dashboard.press("Swap its x and y")
    dashboard.expect_text("120 landslides")
    dashboard.expect_text("landslides.csv is read with x and y swapped.")
    assert Study.open(dashboard.folder).settings.answers[0].swap_xy


def test_two_bands_give_ndvi_and_a_second_sheet_gives_test_landslides(visit, valley, tmp_path):
    with rasterio.open(valley / "dem.tif") as dem:
        green = np.random.default_rng(0).uniform(0.1, 0.8, dem.shape)
        with rasterio.open(
            tmp_path / "image.tif", "w", **dem.profile | {"count": 3, "dtype": "float32"}
        ) as image:
            image.write(np.stack([np.ones(dem.shape), 1 - green, 1 + green]))
            image.descriptions = "Blue", "Red", "NIR"
        place = Transformer.from_crs(dem.crs, 4326).transform(*dem.xy(100, 120))
    points = gpd.read_file(valley / "landslides.gpkg").representative_point().to_crs(4326)
    table = pd.DataFrame({"lon": points.x, "lat": points.y})
    with pd.ExcelWriter(tmp_path / "landslides.xlsx") as book:
        table[:130].to_excel(book, sheet_name="First", index=False)
        table[130:].to_excel(book, sheet_name="Later", index=False)

    dashboard = visit()
    dashboard.new_study("Bands", [valley / "dem.tif", tmp_path / "image.tif", tmp_path / "landslides.xlsx"])
    for file, role in ("image.tif", "Factor"), ("(Later)", "Test landslides"):
        row = dashboard.page.get_by_test_id("stHorizontalBlock").filter(has_text=file)
        row.get_by_role("combobox", name="Role").click()
        dashboard.page.get_by_role("option", name=role).click()
        dashboard.wait_until_idle()
    for label, option in ("Use as", "NDVI"), ("Red band", "Red"), ("Near-infrared band", "NIR"):
        dashboard.choose(label, option)
    dashboard.press("Check and save")
    assert float(dashboard.click_map(*place)["NDVI"]) == pytest.approx(green[100, 120], abs=1e-3)
    settings = Study.open(dashboard.folder).settings
    assert (settings.inventory.layer, settings.test_inventory.layer) == ("First", "Later")


def test_files_with_no_crs_are_still_mapped(visit, valley, tmp_path):
    with (
        rasterio.open(valley / "dem.tif") as dem,
        rasterio.open(tmp_path / "dem.tif", "w", **dem.profile | {"crs": None}) as bare,
    ):
        bare.write(dem.read())
        middle = dem.read(1)[129:131, 129:131]
    points = gpd.read_file(valley / "landslides.gpkg").representative_point()
    pd.DataFrame({"x": points.x, "y": points.y}).to_csv(tmp_path / "landslides.csv", index=False)
    dashboard = visit()
    dashboard.new_study("Nowhere", [tmp_path / "dem.tif", tmp_path / "landslides.csv"])
    dashboard.press("Check and save")
    assert dashboard.click_map(0, 0)["Elevation model"] in [f"{height:,.0f} m" for height in middle.ravel()]


def test_a_tables_class_columns_are_proposed_and_corrected(visit, real_data):
    dashboard = visit()
    dashboard.new_study("Vaud", [real_data / "vaud" / "Landslides.csv"])
    dashboard.choose("Of those, classes", "Slope")
    dashboard.page.keyboard.press("Escape")
    dashboard.press("Check and save")
    dashboard.expect_text("different")  # too many values for classes
    dashboard.page.get_by_role("button", name="Remove Slope").last.click()
    dashboard.wait_until_idle()
    dashboard.press("Check and save")
    dashboard.expect_text("gives no map")
    settings = Study.open(dashboard.folder).settings
    assert settings.label == "LS" and [f.name for f in settings.factors if f.kind == "categorical"] == [
        "Geology",
        "LandCover",
    ]
