import io
import re
import shutil

import numpy as np
import pytest
import rasterio
from PIL import Image
from playwright.sync_api import expect
from pyproj import Transformer

import slopewise
from slopewise.study.folder import Study

VIEW = "[map.getCenter().lat, map.getCenter().lng, map.getZoom()]"


def toggle(dashboard, name):
    dashboard.page.get_by_test_id("stButtonGroup").get_by_text(name, exact=True).click()
    dashboard.wait_until_idle()


def downloaded(dashboard, name):
    return rasterio.open(dashboard.download(name))


def go_to(frame, x, y):
    """Type a place, and read its popup once the attribution has come."""
    frame.evaluate("void map.closePopup()")
    expect(frame.locator("table.place")).to_have_count(0)
    frame.get_by_label("Go to coordinates").fill(f"{x} {y}")
    frame.get_by_label("Go to coordinates").press("Enter")
    frame.get_by_text("Pushed up by").wait_for()
    return dict(
        frame.locator("table.place tr").evaluate_all(
            "rows => rows.map(r => [...r.cells].map(c => c.textContent))"
        )
    )


def tile_colour(dashboard, frame, crs, x, y):
    """Of the first overlay, from the very tile that the browser asks for."""
    address = frame.evaluate("Object.values(map._layers).find(layer => layer.options.zIndex === 1)._url")
    east, north = Transformer.from_crs(crs, 3857, always_xy=True).transform(x, y)
    column, row = (int((0.5 + metres / 40_075_016.686) * 256 * 2**15) for metres in (east, -north))
    origin = frame.evaluate("location.origin")
    png = dashboard.page.request.get(origin + address.format(z=15, x=column // 256, y=row // 256)).body()
    return Image.open(io.BytesIO(png)).convert("RGBA").getpixel((column % 256, row % 256))


@pytest.fixture
def named(valley, tmp_path):
    """A small trained study, with markup for the name of a factor."""
    study = Study.open(shutil.copytree(valley, tmp_path / "named"))
    first, *others = study.settings.factors
    study.changed(factors=[first.model_copy(update={"name": "<b>x</b>"}), *others], exposure={}).save()
    slopewise.run_study(study.folder, models=["logistic"])
    return study.folder


def test_click_tile_table_and_download_agree_on_redrawn_zones_and_names_stay_text(visit, named):
    dashboard = visit(named, "map")
    frame = dashboard.map()
    frame.evaluate("void map.panBy([60, 40], {animate: false})")
    view = frame.evaluate(VIEW)
    toggle(dashboard, "Landslides")
    dashboard.page.get_by_text("Change how the zones are cut").click()
    dashboard.wait_until_idle()
    dashboard.choose("Zones by", "Typed breaks")
    dashboard.fill("Breaks", "0.9; 0.1")
    dashboard.expect_text("two to four rising scores")
    dashboard.fill("Breaks", "0.2; 0.6")
    expect(frame.locator(".legend .swatch").nth(1)).to_have_text("High")
    expect(frame.locator(".legend").get_by_text("Mapped landslide")).to_have_count(1)
    assert frame.evaluate(VIEW) == view
    assert Study.open(dashboard.folder).settings.zones.breaks == (0.2, 0.6)

    with downloaded(dashboard, "Zones GeoTIFF") as zones, downloaded(dashboard, "Score GeoTIFF") as scores:
        codes, areas = zones.read(1), {row[0]: float(row[2]) for row in dashboard.table()}
        for code, name in {1: "Low", 3: "High", 6: "Mapped landslide"}.items():
            row, column = np.random.default_rng(0).choice(np.argwhere(codes == code))
            popup = go_to(frame, *zones.xy(row, column))
            assert popup["Zone"] == zones.tags()[f"ZONE_{code}"] == name
            assert popup["Score"] == f"{scores.read(1)[row, column]:.3f}"
            assert tile_colour(dashboard, frame, zones.crs, *zones.xy(row, column)) == zones.colormap(1)[code]
            assert areas[name] == pytest.approx(np.sum(codes == code) * zones.res[0] ** 2 / 1e6, abs=0.01)

    assert "<b>x</b>" in popup and frame.locator("#map_div b").count() == 0
    toggle(dashboard, "Factor")
    dashboard.choose("Factor", "<b>x</b>")
    expect(frame.locator(".legend")).to_contain_text("<b>x</b>")


def test_two_runs_move_in_step_and_show_their_uncertainty(visit, trained_valley):
    dashboard = visit(trained_valley, "map")
    left = dashboard.map()
    left.evaluate("void map.setZoom(15, {animate: false}).panBy([200, 100], {animate: false})")
    view = left.evaluate(VIEW)
    dashboard.choose("Compare with", "(0.")
    expect(dashboard.page.locator("iframe")).to_have_count(2)
    left, right = (frame.content_frame() for frame in dashboard.page.locator("iframe").element_handles())
    right.wait_for_selector(".legend .swatch")
    assert right.evaluate(VIEW) == pytest.approx(view, abs=1e-4)
    right.evaluate("void map.setZoom(14, {animate: false}).panBy([-90, 30], {animate: false})")
    assert left.evaluate(VIEW) == pytest.approx(right.evaluate(VIEW), abs=1e-4)
    left.locator("#map_div").click()
    expect(right.get_by_text("Score could be")).to_be_visible()

    toggle(dashboard, "Uncertainty")
    for frame in (left, right):
        expect(frame.locator(".legend")).to_contain_text("How far the score could vary")
    with downloaded(dashboard, "Uncertainty GeoTIFF") as spread:
        assert spread.shape == (260, 260) and 0 < np.nanmax(spread.read(1)) <= 1
    toggle(dashboard, "Hits and misses")
    toggle(dashboard, "Disagreement")
    expect(left.locator(".legend")).to_contain_text(re.compile("Same zone.*Miss"))

    toggle(dashboard, "Slope units")
    dashboard.expect_text(re.compile("Left: The map is on [0-9,]+ slope units"))
    dashboard.wait_for_jobs()
    with downloaded(dashboard, "Zones GeoTIFF") as zones:
        assert zones.tags()["SHOWN_ON"].endswith("slope units")
