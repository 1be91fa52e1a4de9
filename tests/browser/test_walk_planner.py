"""A planner on a laptop, from Balakot's raw files to a printed map, a what-if and a report, all by defaults."""

import io
import re
import zipfile

import geopandas as gpd
import numpy as np
import pytest
import rasterio
from PIL import Image
from playwright.sync_api import expect
from pyproj import Transformer

from slopewise.mapping.zones.definitions import LANDSLIDE, hex_to_rgba
from slopewise.study.folder import Study
from tests.browser import what_if_page

TRIGGER = "the October 2005 earthquake"


def test_a_planner_gets_from_raw_files_to_a_report(visit, tab, real_data):
    tab.set_viewport_size({"width": 1366, "height": 768})
    dashboard, folder = visit(), real_data / "balakot"
    add_files(dashboard, folder)
    train(dashboard)
    high_km2 = read_the_map(dashboard, folder)
    finding = clear_the_forest(dashboard, high_km2)
    write_the_report(dashboard, finding)


def go_on(dashboard, link_label):
    dashboard.page.get_by_role("link", name=f"Next: {link_label}").first.click()
    dashboard.wait_until_idle()


def shows_a_map_without_scrolling(dashboard):
    dashboard.map()
    expect(dashboard.page.locator("iframe").first).to_be_in_viewport(ratio=0.8)
    text = " ".join(dashboard.page.get_by_test_id("stMain").locator("p, li").all_inner_texts())
    assert not re.findall(r"\b[a-z]+_[a-z]+\b", text)


def add_files(dashboard, folder):
    dashboard.new_study("Balakot", [path for path in folder.iterdir() if path.suffix != ".toml"])
    dashboard.fill("What set the landslides off", TRIGGER)
    expect(dashboard.page.get_by_role("button", name="Check and save")).to_be_in_viewport()
    dashboard.press("Check and save")
    dashboard.expect_text("3,820 landslides")
    dashboard.expect_text("1,792 polygons smaller than a cell")
    dashboard.expect_text("Where nobody looked, the map understates the susceptibility")
    shows_a_map_without_scrolling(dashboard)


def train(dashboard):
    go_on(dashboard, "train a model")
    dashboard.page.get_by_role("button", name=re.compile("Train$")).click()
    dashboard.expect_text("Trained on")
    go_on(dashboard, "compare the scores")
    held_out = {name: auc for name, auc, *_ in dashboard.table()}
    assert float(held_out["Ensemble"]) > float(held_out["Logistic regression"]) >= 0.74


def read_the_map(dashboard, folder):
    go_on(dashboard, "explore the map")
    shows_a_map_without_scrolling(dashboard)
    dashboard.expect_text(re.compile("holds 8[0-2]% of the landslides that the model had not seen"))
    dashboard.expect_text(TRIGGER)

    slides = gpd.read_file(folder / "landslides.shp")
    to_degrees = Transformer.from_crs(slides.crs, "EPSG:4326").transform
    with rasterio.open(folder / "AW3D30.tif") as dem:
        heights = dem.read(1)
        summit = to_degrees(*dem.xy(*np.unravel_index(heights.argmax(), heights.shape)))
    assert dashboard.click_map(*summit)["Elevation"] == f"{heights.max():,.0f} m"
    largest = to_degrees(
        *slides.geometry[slides.area.idxmax()].buffer(-60).representative_point().coords[0][:2]
    )
    assert dashboard.click_map(*largest)["Zone"] == "Mapped landslide"
    dashboard.map().evaluate(f"void map.closePopup().setView({list(largest)}, 17, {{animate: false}})")
    picture = Image.open(io.BytesIO(dashboard.map().locator("#map_div").screenshot())).convert("RGB")
    middle = picture.getpixel((picture.width // 2, picture.height // 2))
    assert middle == pytest.approx(hex_to_rgba(LANDSLIDE.colour)[:3], abs=70)
    return sum(float(area) for zone, _, area, *_ in dashboard.table() if zone in ("High", "Very high"))


def clear_the_forest(dashboard, high_km2):
    go_on(dashboard, "try a what-if")
    expect(dashboard.page.get_by_role("button", name="A wetter year")).to_be_disabled()
    dashboard.expect_text("A wetter year: This needs a rainfall raster")
    dashboard.press("Clear the forest")
    dashboard.expect_text("Landcover: Forest to Shrub land")
    finding = what_if_page.headline(dashboard)
    assert "not sure" not in dashboard.page.locator(".st-key-what_if_headline").inner_text()
    expect(dashboard.page.get_by_text("not a causal forecast")).to_be_in_viewport()
    shows_a_map_without_scrolling(dashboard)
    dashboard.click(dashboard.page.get_by_text("Figures, exposure and downloads"))
    high = [row for row in dashboard.table() if row[0] in ("High", "Very high")]
    before, after = (sum(float(row[column]) for row in high) for column in (1, 2))
    assert before == pytest.approx(high_km2, abs=0.06) and after > before
    return finding


def write_the_report(dashboard, finding):
    page = dashboard.page
    go_on(dashboard, "write the report")
    dashboard.press("Write the report")
    expect(page.get_by_role("button", name="Pack the study")).to_be_disabled()
    report = page.frame_locator("iframe")
    expect(report.locator("#summary")).to_contain_text(TRIGGER)
    expect(report.locator("#scenarios")).to_contain_text(finding)
    report.get_by_role("link", name="Limits").click()
    expect(report.get_by_role("heading", name="Limits")).to_be_in_viewport()

    dashboard.tab("Print map")
    assert page.get_by_alt_text("The print map").evaluate(
        "image => image.decode().then(() => [image.naturalWidth, image.naturalHeight])"
    ) == pytest.approx([2970, 4200], abs=1)  # A3
    assert dashboard.download("Map (PDF)").read_bytes().startswith(b"%PDF")
    with zipfile.ZipFile(dashboard.download("GIS layers")) as layers:
        assert {"zones.tif", "zones.qml", "layers.gpkg"} <= set(layers.namelist())

    Study.open(dashboard.folder).changed(seed=1).save()
    page.reload()
    dashboard.expect_text("none can be reported")
    expect(page.get_by_role("button", name="Map (PDF)")).to_have_count(0)
