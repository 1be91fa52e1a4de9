"""From upload to the map, on the real Balakot files and on the simulated valley."""

import io
import re

import geopandas as gpd
import numpy as np
import pytest
import rasterio
from PIL import Image
from playwright.sync_api import expect
from pyproj import Transformer

from slopewise.mapping.zones import LANDSLIDE, rgba


def test_balakot_from_upload_through_bbo_to_a_known_place_on_the_map(visit, real_data):
    dashboard, folder = visit(), real_data / "balakot"
    page = dashboard.page
    dashboard.new_study("Balakot", [path for path in folder.iterdir() if path.suffix != ".toml"])
    dashboard.press("Check and save")
    dashboard.sees("1,792 polygons smaller than a cell")

    dashboard.go("Train")
    dashboard.choose("Model", "Multilayer perceptron")
    dashboard.choose("Optimizer", "BBO")
    page.get_by_role("button", name="Train").click()
    page.get_by_test_id("stVegaLiteChart").first.wait_for()
    dashboard.sees("Trained on")

    dashboard.go("Compare")
    held_out = {name: (float(auc), kappa) for name, auc, _, kappa in dashboard.table()}
    for name in ("MLP with BBO", "Logistic regression"):
        assert held_out[name][0] >= 0.74 and float(held_out[name][1]) > 0.35
        dashboard.sees(f"{name} ({held_out[name][0]:.3f})")  # the ROC's legend

    dashboard.go("Map")
    slides = gpd.read_file(folder / "landslides.shp")
    largest = slides.geometry[slides.area.idxmax()].buffer(-60).representative_point()
    with rasterio.open(folder / "AW3D30.tif") as dem:
        heights = dem.read(1)
        summit = dem.xy(*np.unravel_index(heights.argmax(), heights.shape))
    to_degrees = Transformer.from_crs(slides.crs, "EPSG:4326")
    assert dashboard.click_map(*to_degrees.transform(*summit))["Elevation"].startswith(
        f"{heights.max():,.0f} m"
    )
    assert dashboard.click_map(*to_degrees.transform(largest.x, largest.y))["Zone"].startswith(
        "Mapped landslide"
    )
    frame = dashboard.map()
    frame.evaluate(
        f"void map.closePopup().setView({list(to_degrees.transform(largest.x, largest.y))}, 17, {{animate: false}})"
    )
    picture = Image.open(io.BytesIO(dashboard.map().locator("#map_div").screenshot())).convert("RGB")
    assert picture.getpixel((picture.width // 2, picture.height // 2)) == pytest.approx(
        rgba(LANDSLIDE.colour)[:3], abs=70
    )


def test_one_click_on_start_leads_to_the_valleys_map_and_panning_reruns_nothing(visit):
    dashboard = visit()
    page, sent = dashboard.page, []
    page.get_by_role("button", name="Map the simulated valley").click()
    page.wait_for_url(re.compile(r"/map\?study=valley-"))
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    page.reload()
    frame = dashboard.map()
    expect(frame.locator(".legend")).to_contain_text("Very high")
    dashboard.settle()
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
    dashboard.settle()
    assert frame.evaluate("map.getCenter()") != centre and len(sent) == before
