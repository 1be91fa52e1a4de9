"""A run stays current for as long as its data means the same, and says what changed when it does not."""

import shutil
import sqlite3
from contextlib import closing

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import rasterio.shutil
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

import slopewise
from slopewise import InputError, Study
from slopewise.geodata.read.content_digest import content_digest
from slopewise.geodata.source import Source
from slopewise.questions import GeoreferenceError
from slopewise.storage.cache import Cache
from slopewise.workflow.runs.results_folder import current_run, open_results
from tests.simulated import copy_study_to

SETTINGS = """dem = "dem.tif"
inventory = "slides.gpkg"
terrain = ["slope", "tpi"]

[[factors]]
name = "rain"
path = "gauges.csv"
kind = "interpolated"
column = "mm"
crs = "EPSG:32643"
"""


def write_dem(path, heights):
    placed = {"crs": "EPSG:32643", "transform": Affine(30, 0, 300_000, 0, -30, 3_800_000)}
    with rasterio.open(path, "w", "GTiff", 8, 8, 1, dtype="float32", **placed) as raster:
        raster.write(np.float32(heights).reshape(8, 8), 1)


@pytest.fixture
def study(tmp_path):
    folder = tmp_path / "study"
    folder.mkdir()
    write_dem(folder / "dem.tif", np.arange(64))
    points = shapely.points([[300_015, 3_799_985], [300_105, 3_799_895]])
    gpd.GeoDataFrame({"year": [2005, 2006]}, geometry=points, crs=32643).to_file(folder / "slides.gpkg")
    (folder / "gauges.csv").write_bytes(b"x,y,mm\n300000,3800000,900\n300200,3799800,1100\n")
    (folder / "study.toml").write_text(SETTINGS)
    return Study.open(folder)


def write_gdal_statistics(study):
    with rasterio.open(study.folder / "dem.tif") as raster:
        raster.stats()
    assert (study.folder / "dem.tif.aux.xml").exists()


def toggle_write_ahead_log(study, name="slides.gpkg"):
    for mode in "WAL", "DELETE":
        with closing(sqlite3.connect(study.folder / name)) as database:
            database.execute(f"PRAGMA journal_mode = {mode}")


def recompressed(study):
    rasterio.shutil.copy(study.folder / "dem.tif", study.folder / "Höhe.tif", compress="LZW", tiled=True)
    return study.changed(dem="Höhe.tif")


def windows_line_ends(study):
    path = study.folder / "gauges.csv"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))


def blank_rows(study):
    path = study.folder / "gauges.csv"
    path.write_bytes(path.read_bytes() + b",,\n\n")


def second_layer(study, chosen="slides"):
    path = study.folder / "slides.gpkg"
    gpd.read_file(path).head(1).to_file(path, layer="checked")
    return study.changed(inventory={"path": "slides.gpkg", "layer": chosen})


def crs_answers(file, crs):
    return [
        {"question": GeoreferenceError.KIND, "answer": GeoreferenceError.ANSWER, "file": file, "crs": crs}
    ]


def crs_as_an_answer(study):
    factors = [factor.model_copy(update={"crs": None}) for factor in study.settings.factors]
    return study.changed(factors=factors, answers=crs_answers("gauges.csv", "EPSG:32643"))


def nodata_in_a_side_file(study):
    (study.folder / "dem.tif.aux.xml").write_text(
        '<PAMDataset><PAMRasterBand band="1"><NoDataValue>7</NoDataValue></PAMRasterBand></PAMDataset>'
    )


def edited_attribute(study):
    gpd.read_file(study.folder / "slides.gpkg").assign(year=[2005, 2007]).to_file(
        study.folder / "slides.gpkg"
    )


def settings(**changes):
    return lambda study: study.changed(**changes)


def test_the_fingerprint_of_a_fixed_study_is_pinned(study):
    """If this changes, every stored run goes stale. Migrate them in study/migration.py before pinning anew."""
    assert study.fingerprint_digest() == "b09169b4cb0225fe28dd5c8f"


@pytest.mark.parametrize(
    "change",
    [
        write_gdal_statistics,
        toggle_write_ahead_log,
        recompressed,
        windows_line_ends,
        blank_rows,
        second_layer,
        crs_as_an_answer,
        settings(validation={"scheme": "spatial"}),
        settings(validation={"scheme": "spatial", "test_share": 0.5, "date": "2006-01-01"}),
        settings(terrain_scales={"window_m": 300, "drainage_threshold_m2": 9}),
        settings(units={"kind": "cells", "count": 9}, screening={"slope": {"classes": 3}}),
    ],
)
def test_what_leaves_the_data_as_it_was_leaves_the_fingerprint(study, change):
    before = study.fingerprint_digest()
    assert (change(study) or study).fingerprint_digest() == before


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda study: write_dem(study.folder / "dem.tif", np.arange(64) + 0.5), "the file dem.tif"),
        (lambda study: (study.folder / "dem.tif").write_bytes(b"cut") and None, "the file dem.tif"),
        (nodata_in_a_side_file, "the file dem.tif"),
        (edited_attribute, "the file slides.gpkg"),
        (lambda study: second_layer(study, "checked"), "the file slides.gpkg (layer checked)"),
        (
            settings(answers=crs_answers("gauges.csv", "EPSG:32644")),
            "factors.rain.crs (was EPSG:32643, now EPSG:32644)",
        ),
        (settings(seed=4), "seed (was 0, now 4)"),
        (settings(validation={"scheme": "holdout"}), "validation.scheme (was spatial, now holdout)"),
        (settings(units={"kind": "slope_units", "count": 9}), "units.kind (was cells, now slope_units)"),
        (settings(dem={"path": "dem.tif", "height_unit": "ft"}), "dem.height_unit (was not set, now ft)"),
        (settings(terrain=["tpi", "aspect"]), "terrain (now with aspect, without slope)"),
        (settings(factors=[]), "factors.rain (removed)"),
        (settings(area="slides.gpkg"), "area (added)"),
        (settings(screening={"rain": {"use": False}}), "switched_off (now with rain)"),
        (
            settings(inventory={"path": "slides.gpkg", "where": {"year": 2005}}),
            "inventory.where.year (was not set, now 2005)",
        ),
    ],
)
def test_a_change_is_named(study, change, said):
    before = study.fingerprint()
    changed = change(study) or study
    assert changed.changes_since(before) == [said] and changed.fingerprint_digest() != before.digest


@given(st.integers(0, 63), st.sampled_from([np.nan, -1, 1e-3]))
def test_any_one_cell_changes_a_rasters_digest(tmp_path_factory, cell, value):
    folder, heights = tmp_path_factory.mktemp("cells"), np.zeros(64)
    write_dem(folder / "a.tif", heights)
    heights[cell] = value
    write_dem(folder / "b.tif", heights)
    assert len({content_digest(Source(folder / name), Cache(folder)) for name in ("a.tif", "b.tif")}) == 2


@pytest.fixture
def apart(trained_valley, tmp_path):
    """A study in project/copy with a run in project/out, and one inside itself."""
    study = copy_study_to(trained_valley, tmp_path / "project")
    shutil.rmtree(study.results)
    slopewise.run_study(study, tmp_path / "project/out", ["logistic"])
    shutil.copytree(tmp_path / "project/out", study.folder / "runs")
    return tmp_path


@pytest.mark.parametrize(
    ("old", "new", "results", "study"),
    [
        ("project", "moved", "moved/out", "moved/copy"),
        ("project/copy", "elsewhere", "elsewhere/runs", "elsewhere"),
        ("project/copy", "project/renamed", "project/out", "project/renamed"),
        ("project/out", "archive", "archive", "project/copy"),
    ],
)
def test_results_under_out_find_their_study_after_a_move(apart, old, new, results, study):
    (apart / old).rename(apart / new)
    opened = open_results(apart / results)
    assert opened.folder == apart / study and current_run(opened).is_current(opened)


def test_a_copied_project_keeps_its_runs_when_the_original_changes(apart):
    shutil.copytree(apart / "project", apart / "kept")
    write_dem(apart / "project/copy/dem.tif", np.arange(64))
    opened = open_results(apart / "kept/out")
    assert opened.folder == apart / "kept/copy" and current_run(opened).is_current(opened)
    with pytest.raises(InputError, match=r"has changed since its runs were made: the file dem\.tif"):
        current_run(open_results(apart / "project/out"))


def test_a_study_that_moved_out_of_sight_is_asked_for(apart):
    (apart / "far").mkdir()
    moved = (apart / "project/copy").rename(apart / "far/away")
    with pytest.raises(InputError, match="Say where it is with --study"):
        open_results(apart / "project/out")
    assert current_run(open_results(apart / "project/out", study=moved)).name == "logistic"
