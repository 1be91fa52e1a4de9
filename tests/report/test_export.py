import base64
import getpass
import re
import shutil
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from PIL import Image

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.mapping.zones.definitions import LANDSLIDE, SCORED_ZONES, hex_to_rgba
from slopewise.progress import silent
from slopewise.report import files
from slopewise.report.data import collect_report_data
from slopewise.report.export import write_report
from slopewise.report.maps import MapRenderer
from slopewise.report.print_map import choose_page_layout
from slopewise.study.folder import Study
from slopewise.study.runs.reading import read_runs
from slopewise.study.scenarios import Replace, Scale, Scenario, ScenarioArea, save_scenario
from slopewise.study.settings.models import ModelEntry
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.training import provenance
from slopewise.workflow.training.run import run_study

NAMES = ["<b>x</b>", "=1+1", "../a", r"$x$ $\frac{$"]
ZONES = {zone.code: zone for zone in (*SCORED_ZONES, LANDSLIDE)}


@pytest.fixture(scope="module")
def study(valley, tmp_path_factory):
    """The simulated valley on slope units, with an awkward name wherever a user can give one."""
    study = Study.open(shutil.copytree(valley, tmp_path_factory.mktemp("author") / "valley"))
    geology = gpd.read_file(study.folder / "geology.gpkg")
    geology["rock"] = geology["rock"].replace(dict(zip(geology["rock"].unique(), NAMES, strict=False)))
    geology.to_file(study.folder / "rocks.gpkg")
    factors = [
        {"name": NAMES[0], "path": "rocks.gpkg", "kind": "categorical", "column": "rock"},
        {"name": NAMES[3], "path": "pga.tif", "kind": "continuous"},
        {"name": "score", "path": str(study.folder / "ndvi.tif"), "kind": "continuous"},
    ]
    study = study.changed(
        name=" ".join(NAMES),
        credit=NAMES[0],
        terrain=["slope", "aspect"],
        factors=factors,
        units={"kind": "slope_units", "threshold_m2": 100_000},
        screening={"score": {"method": "quantile"}},
    )
    study.save()
    run_study(study.changed(seed=1), models=[ModelEntry(model="logistic", name="on other folds")])
    run_study(study, models=[ModelEntry(model="logistic", name=NAMES[2])])
    study = study.changed(trigger=NAMES[1])  # stated only after training
    study.save()
    area = ScenarioArea(units_at=prepare(study).study_units.unit_map.centres[[40, 41]].tolist())
    save_scenario(study, Scenario(name=NAMES[0], changes=[Scale(factor=NAMES[3], percent=20)], area=area))
    save_scenario(study, Scenario(name="lost", changes=[Replace(factor=NAMES[3], file="gone.tif")]))
    return study


@pytest.fixture(scope="module")
def exported(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("exported")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(provenance, "version", lambda name: "99.9")  # every library is upgraded after training
        write_report(study.results, out)
    return out


@pytest.fixture(scope="module")
def html(exported):
    return (exported / "report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def codes(exported):
    with rasterio.open(exported / "gis" / "zones.tif") as dataset:
        return dataset.read(1)


def words_of(html):
    return " ".join(unescape(re.sub(r"<style>.*?</style>|<[^>]+>", " ", html, flags=re.S)).split())


def pdf_text(path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs poppler's pdftotext")
    return " ".join(
        subprocess.run(["pdftotext", path, "-"], capture_output=True, check=True).stdout.decode().split()
    )


def test_the_report_has_every_section_and_needs_nothing_else(html):
    sections = "summary map certainty exposure scenarios limits validation method data factors credits record"
    assert re.findall(r'<section id="(\w+)"', html) == sections.split()
    assert "<script" not in html
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.{6})', html))


def test_a_scenario_is_reported_for_its_chosen_units(html, exported):
    assert re.search(
        r"\+20%, in 2 selected units .*your 2 slopes.* Where the changes are made", words_of(html)
    )
    assert list(
        pd.read_excel(exported / "tables.xlsx", "Units that scenarios change", engine="openpyxl")[
            "Unit"
        ].sort_values()
    ) == [41, 42]


def test_names_stay_text_in_the_report_and_its_charts(html):
    assert "<b>x</b>" not in html
    assert f"report {' '.join(NAMES)} Written" in words_of(html)
    charts = [base64.b64decode(chart).decode() for chart in re.findall(r'svg\+xml;base64,([^"]+)', html)]
    for chart in charts:
        ElementTree.fromstring(chart)
    assert any(f"<!-- {NAMES[3]} -->" in chart for chart in charts)


def test_names_stay_text_in_the_workbook(exported):
    cells = [
        cell for sheet in openpyxl.load_workbook(exported / "tables.xlsx") for row in sheet for cell in row
    ]
    assert not [cell for cell in cells if cell.data_type == "f"]
    assert set(NAMES) <= {cell.value for cell in cells}


def test_the_print_map_states_its_scale_crs_trigger_and_legend(exported):
    text = pdf_text(exported / "map.pdf")
    wanted = "Scale 1:60,000 on A4", "EPSG:32647", "Trigger: =1+1", "<b>x</b>", "$x$", "Debris could reach"
    assert [one for one in (*wanted, *(zone.name for zone in ZONES.values())) if one not in text] == []


def test_the_print_map_shows_the_geotiffs_zones_at_the_stated_scale(exported, codes):
    with Image.open(exported / "map.png") as image:
        pixels, per_mm = np.asarray(image.convert("RGB"), float), image.info["dpi"][0] / 25.4
    dark = pixels[:, : int(200 * per_mm)].max(axis=2) < 150
    (top, bottom), (left, right) = (np.flatnonzero(dark.sum(axis) > 120 * per_mm)[[0, -1]] for axis in (1, 0))
    assert (right - left) / per_mm == pytest.approx(260 * 30 / 60, abs=0.4)
    assert (bottom - top) / per_mm == pytest.approx(260 * 30 / 60, abs=0.4)
    rows, columns = (
        np.interp(np.arange(260) + 0.5, [0, 260], ends).round().astype(int)
        for ends in ((top, bottom), (left, right))
    )
    drawn = pixels[np.ix_(rows, columns)]
    for code in (4, 5, 6):  # those that no debris hatching covers; relief darkens all channels alike
        colour, expected = (
            np.median(drawn[codes == code], axis=0),
            np.array(hex_to_rgba(ZONES[code].colour)[:3]),
        )
        assert colour / colour.max() == pytest.approx(expected / expected.max(), abs=0.03)


def test_report_workbook_raster_and_polygons_agree_on_each_zones_area(exported, html, codes):
    sheet = pd.read_excel(exported / "tables.xlsx", "Zones", index_col="Zone", engine="openpyxl")["Area km²"]
    polygons = gpd.read_file(exported / "gis" / "layers.gpkg", layer="zones").set_index("zone")
    assert polygons.index.is_unique and polygons.is_valid.all()
    for code in np.unique(codes):
        name, area_km2 = ZONES[code].name, (codes == code).sum() * 0.0009
        assert sheet[name] == pytest.approx(area_km2)
        assert polygons.geometry[name].area / 1e6 == pytest.approx(area_km2)
        assert re.search(rf"{name} (0\.\d+ )?{area_km2:.2f} ", words_of(html))


def test_the_summary_gives_the_held_out_score_and_not_the_fit(study, html):
    [_, run], text = read_runs(study.results), words_of(html)
    assert f"higher than {100 * run.scores.held_out.capture:.0f} in every 100" in text
    assert "What the zones leave out" in text
    assert "What it found High and very high ground is" in text
    assert (
        "It cannot show that a single plot is safe. Do not enlarge the map beyond a scale of 1:60,000" in text
    )


def test_the_report_gives_the_score_on_the_latest_period(study, html):
    latest, text = read_runs(study.results)[1].latest, words_of(html)
    assert f"landslides from before {latest.start}" in text
    assert f"of {latest.ranking.capture:.3f} (" in text


def test_each_unit_carries_the_score_and_zone_of_the_rasters(exported, codes):
    units = gpd.read_file(exported / "gis" / "layers.gpkg", layer="units")
    inside = units.representative_point().get_coordinates().to_numpy() + 0.01
    with rasterio.open(exported / "gis" / "susceptibility.tif") as dataset:
        rows, columns = rasterio.transform.rowcol(dataset.transform, *inside.T)
        np.testing.assert_array_equal(units["score"], dataset.read(1)[rows, columns])
    bare = codes[rows, columns] != LANDSLIDE.code
    assert units["zone"][bare].tolist() == [ZONES[code].name for code in codes[rows, columns][bare]]
    assert "score (factor)" in units


def test_styles_and_colour_tables_have_the_maps_colours(exported):
    expected = {str(code): zone.colour for code, zone in ZONES.items()}
    entries = ElementTree.parse(exported / "gis" / "zones.qml").iter("paletteEntry")
    assert {entry.get("value"): entry.get("color") for entry in entries} == expected
    with closing(sqlite3.connect(exported / "gis" / "layers.gpkg")) as package:
        styles = dict(package.execute("select f_table_name, styleQML from layer_styles where useAsDefault"))
        layers = {name for (name,) in package.execute("select table_name from gpkg_geometry_columns")}
    assert set(styles) == layers >= {"zones", "units", "debris_reach"}
    assert {one.get("value") for one in ElementTree.fromstring(styles["units"]).iter("category")} == set(
        expected
    )
    with (
        rasterio.open(exported / "gis" / "susceptibility_percent.tif") as percent,
        rasterio.open(exported / "gis" / "susceptibility.tif") as scores,
    ):
        assert percent.colormap(1)[100] == hex_to_rgba(SCORED_ZONES[-1].colour)
        np.testing.assert_allclose(percent.read(1), 100 * scores.read(1), atol=0.501)


def test_both_geotiffs_name_the_trigger_that_the_report_does(exported):
    for name in ("susceptibility", "zones"):
        with rasterio.open(exported / "gis" / f"{name}.tif") as dataset:
            assert dataset.tags()["TRIGGER"] == NAMES[1]


def test_nothing_tells_where_the_author_keeps_files(exported, html, study):
    assert "gone.tif was not found." in words_of(html)
    sheets = pd.read_excel(exported / "tables.xlsx", None, engine="openpyxl")
    contents = [file.read_bytes() for file in exported.rglob("*") if file.is_file()]
    contents += [sheet.to_csv().encode() for sheet in sheets.values()]
    for secret in (study.folder.parent.name, f"pytest-of-{getpass.getuser()}"):
        assert not any(secret.encode() in content for content in contents)


def test_the_record_is_that_of_training_and_repeats_the_run(study, html, tmp_path):
    assert f"numpy {np.__version__}" in html and "99.9," not in html
    shutil.copytree(study.folder, tmp_path / "inputs", ignore=shutil.ignore_patterns("results", "*.toml"))
    written = unescape(re.search("<pre>(.*?)</pre>", html, re.S)[1])
    (tmp_path / "inputs" / "study.toml").write_text(written, "utf-8")
    assert tomllib.loads(written)["seed"] == 0
    [again] = run_study(tmp_path / "inputs")
    assert again.scores == read_runs(study.results)[-1].scores


def test_a_stale_run_is_named_as_left_out_and_cannot_be_reported(study, html, tmp_path):
    assert words_of(html).count("on other folds") == 1
    assert "out of date: on other folds. What has changed since they were trained: " in words_of(html)
    with pytest.raises(InputError, match="changed since the run 'on other folds'"):
        write_report(study.results, tmp_path, run="on other folds")
    with pytest.raises(InputError, match="changed since its runs"):
        write_report(study.changed(seed=5), tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_dashboard_keeps_an_export_only_while_nothing_in_it_changes(study):
    run = read_runs(study.results)[-1]
    variants = [study.changed(trigger="rain"), study.changed(zones=replace(study.settings.zones, classes=3))]
    assert len({files.export_folder(one, run) for one in (study, Study.open(study.folder), *variants)}) == 3


def test_a_table_is_reported_without_a_map_and_random_folds_are_said_to_overstate(tmp_path):
    rng = np.random.default_rng(0)
    slope = rng.uniform(0, 50, 300)
    table = pd.DataFrame({"slope": slope, "landslide": (rng.uniform(0, 50, 300) < slope).astype(int)})
    table.to_csv(tmp_path / "simulated.csv", index=False)
    (tmp_path / "study.toml").write_text(
        'table = "simulated.csv"\nlabel = "landslide"\n[screening.slope]\nmethod = "quantile"'
    )
    run_study(tmp_path, tmp_path / "elsewhere", ["logistic"])
    written = write_report(tmp_path / "elsewhere", tmp_path / "out", pack=True)
    assert [file.name for file in written] == ["report.html", "study.zip", "tables.xlsx"]
    summary = words_of(written[0].read_text("utf-8")).partition("Limits")[0]
    assert "there is no map" in summary and "less accurate than its scores" in summary


def test_the_command_refuses_a_folder_without_runs_in_one_message(tmp_path):
    command = [sys.executable, "-m", "slopewise", "report", tmp_path, "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr == f"Error: {tmp_path} holds no runs. Give the folder that `slopewise run` wrote to.\n"


@given(st.floats(0.5, 500), st.integers(20, 30_000), st.integers(20, 30_000))
def test_any_grid_fits_its_sheet_at_a_scale_that_it_may_be_used_at(cell_m, width, height):
    sheet = choose_page_layout(Grid(None, 0, 0, cell_m, width, height), largest_scale=round(2000 * cell_m))
    assert sheet.scale >= round(2000 * cell_m)
    assert np.all(1000 * cell_m * np.array([width, height]) / sheet.scale <= sheet.map_size_mm)


def test_a_map_with_fewer_pixels_than_cells_keeps_every_landslide(trained_valley):
    study = Study.open(trained_valley)
    data = collect_report_data(replace(study, read_only=True), read_runs(study.results)[0], "cpu", silent)
    picture = MapRenderer(data, data.map_data).render_zones((65, 65))
    rows, columns = np.divmod(data.prepared.layers.inventory.cells, 260)
    np.testing.assert_allclose(picture[rows // 4, columns // 4] - to_rgb(LANDSLIDE.colour), 0, atol=0.11)
