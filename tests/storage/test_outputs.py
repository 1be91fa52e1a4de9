"""A command replaces only what Slopewise itself wrote."""

import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import rasterio

import slopewise
from slopewise import InputError
from slopewise.storage.outputs import MARKER_FOLDER, OutputFolder
from slopewise.study.runs.reading import read_runs
from slopewise.study.scenarios import Scale, Scenario, ScenarioArea, save_scenario
from slopewise.units.settings import SlopeUnitSettings
from slopewise.workflow.runs.management import delete_run, rename_run
from tests.simulated import copy_study_to

MINE = b"a,b\n1,2\n"


@pytest.fixture
def study(trained_valley, tmp_path):
    return copy_study_to(trained_valley, tmp_path)


def put(path, content=MINE):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def write(folder, **files):
    with OutputFolder(folder).staging() as new:
        for name, content in files.items():
            (new / name).write_bytes(content)


def test_own_files_are_replaced_also_after_their_folder_has_moved(tmp_path):
    write(tmp_path / "a", table=b"1")
    moved = (tmp_path / "a").rename(tmp_path / "b")
    write(moved, table=b"2")
    assert (moved / "table").read_bytes() == b"2" and len(list((moved / MARKER_FOLDER).iterdir())) == 1


def test_an_own_file_that_was_edited_is_refused_and_nothing_is_written(tmp_path):
    write(tmp_path, table=b"1", chart=b"1")
    put(tmp_path / "table")
    with pytest.raises(InputError, match="table has been changed since Slopewise wrote it"):
        write(tmp_path, table=b"2", chart=b"2")
    assert [(tmp_path / name).read_bytes() for name in ("table", "chart")] == [MINE, b"1"]


def test_a_file_with_the_same_bytes_is_not_in_the_way(tmp_path):
    put(tmp_path / "table")
    write(tmp_path, table=MINE)
    write(tmp_path, table=b"2")
    assert (tmp_path / "table").read_bytes() == b"2"


def test_a_replaced_raster_loses_the_pyramids_of_the_old_one(tmp_path):
    write(tmp_path, zones=b"1")
    pyramids = put(tmp_path / "zones.ovr")
    write(tmp_path, zones=b"2")
    assert not pyramids.exists()


@pytest.fixture
def package(valley, tmp_path):
    """A GeoPackage that Slopewise wrote, open in WAL mode as in a GIS."""
    write(tmp_path, **{"layers.gpkg": (valley / "landslides.gpkg").read_bytes()})
    with closing(sqlite3.connect(tmp_path / "layers.gpkg", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        yield database


def test_a_geopackage_that_a_gis_only_opened_is_replaced(package, tmp_path):
    package.execute("PRAGMA journal_mode = DELETE")
    package.close()
    write(tmp_path, **{"layers.gpkg": b"2"})
    assert (tmp_path / "layers.gpkg").read_bytes() == b"2"


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_geopackage_that_a_gis_edited_is_refused(package, tmp_path, is_closed):
    package.execute("UPDATE gpkg_contents SET description = 'checked'")
    if is_closed:
        package.close()
    with pytest.raises(InputError, match="has been changed since"):
        write(tmp_path, **{"layers.gpkg": b"2"})


def hold_open(monkeypatch, held):
    """Refuse to move or delete a file, as Windows does while a spreadsheet has it open."""

    def refusing(method):
        def call(path, *arguments, **options):
            if path == held:
                raise PermissionError(13, "The file is being used by another process", str(path))
            return method(path, *arguments, **options)

        return call

    for name in "replace", "rename", "unlink":
        monkeypatch.setattr(Path, name, refusing(getattr(Path, name)))


def test_a_file_that_is_open_elsewhere_is_named_and_the_others_stay(tmp_path, monkeypatch):
    write(tmp_path, chart=b"1", table=b"1")
    hold_open(monkeypatch, tmp_path / "table")
    with pytest.raises(InputError, match="table is open in another program"):
        write(tmp_path, chart=b"2", table=b"2")
    assert (tmp_path / "chart").read_bytes() == b"1"


def test_metrics_opened_during_training_cost_no_run(study, monkeypatch):
    def open_metrics(event):
        if event.fraction > 0.2 and not opened:
            opened.append(hold_open(monkeypatch, study.results / "metrics.csv"))

    opened = []
    runs = slopewise.run_study(study, models=["frequency_ratio", "logistic"], report=open_metrics)
    assert opened and read_runs(study.results)[-2:] == runs


WRITERS = {
    "run": lambda study, out: slopewise.run_study(study, out, ["logistic"]),
    "factors": slopewise.screen_factors,
    "units": lambda study, out: slopewise.cut_units(
        study.folder / "dem.tif", out, [SlopeUnitSettings(threshold_m2=90_000)]
    ),
    "predict": lambda study, out: slopewise.predict(study.results / "logistic", study, out),
    "report": slopewise.write_report,
    "pack": lambda study, out: slopewise.pack_study(study, out / "study.zip"),
}


@pytest.mark.parametrize(
    ("writer", "name"),
    [
        ("run", "metrics.csv"),
        ("factors", "factors/slope.tif"),
        ("factors", "factors"),
        ("factors", "collinearity.csv"),
        ("units", "scales.csv"),
        ("units", "units-90000.tif"),
        ("predict", "zones.tif"),
        ("report", "report.html"),
        ("report", "tables.xlsx"),
        ("report", "gis/layers.gpkg"),
        ("pack", "study.zip"),
    ],
)
def test_no_writer_replaces_a_file_of_the_users(trained_valley, tmp_path, writer, name):
    mine = put(tmp_path / name)
    with pytest.raises(InputError, match=mine.name):
        WRITERS[writer](slopewise.Study.open(trained_valley), tmp_path)
    assert contents(tmp_path) == {mine: MINE}


def test_an_experiment_leaves_a_table_of_the_users(trained_valley, tmp_path):
    mine = put(tmp_path / "seeds.csv")
    with pytest.raises(InputError, match=r"seeds\.csv is in the way"):
        slopewise.run_experiment("seeds", trained_valley, tmp_path, models=["logistic"], values=[0])
    assert mine.read_bytes() == MINE


def test_a_report_into_the_study_leaves_an_inventory_of_the_same_name(study):
    inventory = put(study.folder / "gis/layers.gpkg", (study.folder / "landslides.gpkg").read_bytes())
    study.changed(inventory={"path": "gis/layers.gpkg", "date": "date"}).save()
    before = contents(study.folder)
    with pytest.raises(InputError, match="is an input of the study"):
        slopewise.write_report(study.folder, study.folder)
    assert contents(study.folder) == before and inventory in before


def test_an_own_file_that_a_scenario_now_reads_is_not_replaced(study):
    WRITERS["predict"](study, study.folder / "map")
    change = Scale(factor="pga", percent=5, area=ScenarioArea(file="map/zones.tif"))
    save_scenario(study, Scenario(name="Inside the zones", changes=(change,)))
    with pytest.raises(InputError, match="is an input of the study"):
        slopewise.predict(study.results / "mlp", study.changed(zones={"classes": 3}), study.folder / "map")


def test_training_again_keeps_what_the_user_added_to_the_runs_folder(study):
    folder = study.results / "logistic"
    added = [put(folder / name) for name in ("project.qgz", "edits/zones.gpkg", "model/notes.txt", "a.json")]
    pyramids = put(folder / "zones.tif.ovr")
    [run] = slopewise.run_study(study.changed(seed=3), models=["logistic"])
    assert [path.read_bytes() for path in added] == [MINE] * 4 and not pyramids.exists()
    assert run in read_runs(study.results)


@pytest.mark.parametrize("has_markers", [True, False])
def test_training_again_refuses_to_replace_zones_that_were_edited(study, has_markers):
    zones = study.results / "logistic/zones.tif"
    if not has_markers:
        shutil.rmtree(zones.parent / MARKER_FOLDER)
    with rasterio.open(zones, "r+", IGNORE_COG_LAYOUT_BREAK="YES") as raster:
        raster.write(np.ones((1, 9, 9), np.uint8), window=((0, 9), (0, 9)))
    before = contents(study.results)
    with pytest.raises(InputError, match=r"zones\.tif .* would be overwritten"):
        slopewise.run_study(study, models=["logistic"])
    assert contents(study.results) == before


def test_a_renamed_run_and_one_from_a_zip_can_be_trained_again(study, tmp_path):
    rename_run(study, read_runs(study.results)[0], "first")
    slopewise.pack_study(study, tmp_path / "study.zip")
    for one in study, slopewise.unpack_study(tmp_path / "study.zip", tmp_path / "received"):
        [run] = slopewise.run_study(one, models=[slopewise.ModelEntry(model="logistic", name="first")])
        assert read_runs(one.results)[-1] == run


def test_deleting_a_run_keeps_the_users_files_and_their_own_metrics(study):
    put(study.results / "logistic/project.qgz")
    table = put(study.results / "metrics.csv")
    delete_run(study, read_runs(study.results)[0])
    assert contents(study.results / "logistic (your files)") == {
        study.results / "logistic (your files)/project.qgz": MINE
    }
    assert table.read_bytes() == MINE and [run.name for run in read_runs(study.results)] == ["mlp"]


def test_a_zip_holds_all_of_a_run_and_nothing_that_the_user_keeps_in_its_folder(study, tmp_path):
    folder = study.results / "logistic"
    own = {
        path.relative_to(folder).as_posix() for path in contents(folder) if MARKER_FOLDER not in path.parts
    }
    put(folder / "project.qgz")
    put(folder / "clipped.tif")
    slopewise.pack_study(study, tmp_path / "study.zip")
    with zipfile.ZipFile(tmp_path / "study.zip") as archive:
        packed = {name.partition("results/logistic/")[2] for name in archive.namelist()}
    assert packed - {""} == own
    received = slopewise.unpack_study(tmp_path / "study.zip", tmp_path / "received")
    assert read_runs(received.results) == read_runs(study.results)
