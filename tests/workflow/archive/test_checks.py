"""Study zips that someone has tampered with."""

import io
import json
import tomllib
import zipfile

import numpy as np
import pytest
import rasterio
import tomli_w

from slopewise.errors import InputError
from slopewise.study.folder import Study
from slopewise.study.library import StudyLibrary
from slopewise.study.runs.provenance import read_provenance
from slopewise.study.runs.reading import read_runs
from slopewise.workflow.archive.packing import pack_study, unpack_study
from slopewise.workflow.runs.results_folder import open_results
from tests import canaries
from tests.damage import corrupt_bytes

canary, canary_server = canaries.canary, canaries.canary_server
RUN = "results/logistic/"


@pytest.fixture(scope="module")
def members(trained_valley, tmp_path_factory):
    path = tmp_path_factory.mktemp("packed") / "study.zip"
    pack_study(trained_valley, path)
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.startswith("results/mlp")}


@pytest.fixture
def receive(members, tmp_path):
    def opened(changes, **options):
        with zipfile.ZipFile(tmp_path / "sent.zip", "w") as archive:
            for name, content in (members | changes).items():
                archive.writestr(name, content)
        return unpack_study(tmp_path / "sent.zip", library=StudyLibrary(tmp_path / "library"), **options)

    return opened


def edited(members, name, /, **changes):
    if name.endswith(".toml"):
        return {name: tomli_w.dumps(tomllib.loads(members[name].decode()) | changes)}
    return {name: json.dumps(json.loads(members[name]) | changes)}


def test_a_zip_opens_in_the_given_library_if_there_is_room(receive, members, tmp_path):
    size = sum(map(len, members.values()))
    with pytest.raises(InputError, match="Delete a study"):
        receive({}, room_bytes=size - 1)
    assert not list((tmp_path / "library").iterdir())
    assert receive({}, room_bytes=size).folder.parent == tmp_path / "library"


@pytest.mark.parametrize("path", ["{}/secret.tif", "../../../../secret.tif", "..\\..\\..\\..\\secret.tif"])
def test_a_run_cannot_lead_to_files_outside(receive, members, tmp_path, path):
    (tmp_path / "secret.tif").write_text("canary")
    study = receive(
        edited(members, RUN + "settings.toml", dem=path.format(tmp_path))
        | edited(members, RUN + "provenance.json", study_file=str(tmp_path / "other.toml"))
    )
    made_with = Study.open(study.folder / RUN / "settings.toml")
    assert all(
        made_with.source(file).path.resolve().is_relative_to(study.folder) for file in made_with.files()
    )
    assert read_provenance(study.folder / RUN).study_file is None
    assert open_results(study.results).path == study.path


def test_a_study_folder_zipped_by_hand_finds_its_own_inputs(receive, trained_valley):
    study = receive(
        {
            name: (trained_valley / name).read_bytes()
            for name in (RUN + "settings.toml", RUN + "provenance.json")
        }
    )
    made_with = Study.open(study.folder / RUN / "settings.toml")
    assert made_with.source(made_with.settings.dem).path.resolve() == study.folder / "dem.tif"
    assert made_with.fingerprint_digest() == study.fingerprint_digest()


def test_every_path_of_the_settings_and_scenarios_must_be_in_the_zip(receive, members, tmp_path):
    (secret := tmp_path / "secret.tif").touch()
    change = {"kind": "scale", "factor": "a", "percent": 1, "area": {"file": str(secret)}}
    green = {"name": "a", "kind": "ndvi", "path": "dem.tif", "nir": str(secret)}
    for changes in (
        edited(members, "study.toml", exposure={"roads": str(secret)}),
        edited(members, "study.toml", units={"kind": "cells", "path": str(secret)}),
        edited(members, "study.toml", factors=[green]),
        edited(members, "study.toml", dem="/vsizip/a.zip/dem.tif"),
        edited(members, "study.toml", dem="a" * 5000),
        {"scenarios.toml": tomli_w.dumps({"scenarios": [{"name": "a", "changes": [change]}]})},
    ):
        with pytest.raises(InputError, match="not in the zip"):
            receive(changes)


def test_a_runs_name_never_becomes_a_path(receive, members):
    study = receive(edited(members, RUN + "run.json", name="../../elsewhere"))
    assert [run.folder(study.results) for run in read_runs(study.results)] == [study.folder / RUN]


def test_hidden_state_and_a_maps_side_files_are_left_behind(receive):
    strays = ".draft.json", "results/.unfinished-a.json", RUN + "zones.tif.ovr", RUN + "zones.tif.aux.xml"
    study = receive(dict.fromkeys(strays, "{}"))
    assert not [name for name in strays if (study.folder / name).exists()]


def test_maps_and_crs_texts_cannot_name_a_file_or_url(receive, members, canary, tmp_path):
    grid = json.loads(members[RUN + "run.json"])["grid"]
    (tmp_path / "map.tif").write_bytes(members[RUN + "susceptibility.tif"])
    with rasterio.open(tmp_path / "map.tif", "r+", IGNORE_COG_LAYOUT_BREAK=True) as dataset:
        dataset.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=f"/vsicurl/{canary.url}")
    for changes in (
        {RUN + "zones.tif": f"<GDAL_WMTS><GetCapabilitiesUrl>{canary.url}</GetCapabilitiesUrl></GDAL_WMTS>"},
        {RUN + "susceptibility.tif": (tmp_path / "map.tif").read_bytes()},
        edited(members, RUN + "run.json", grid=grid | {"crs": canary.url}),
        edited(members, RUN + "run.json", grid=grid | {"crs": canary.pipe}),
        edited(members, RUN + "settings.toml", crs=f"+init={canary.pipe}:a"),
        edited(members, "study.toml", dem={"path": "dem.tif", "crs": f"+init={canary.pipe}:a"}),
    ):
        with pytest.raises(InputError, match=r"refers to|cannot be read as a raster"):
            receive(changes)
    assert not canary.accesses


def arrays(header):
    packed, content = io.BytesIO(), io.BytesIO()
    np.lib.format.write_array_header_1_0(content, {"fortran_order": False} | header)
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("score.npy", content.getvalue() + bytes(8))
    return {RUN + "held_out.npz": packed.getvalue()}


def test_records_that_do_not_fit_their_files_are_refused(receive, members, tmp_path):
    grid = json.loads(members[RUN + "run.json"])["grid"]
    for changes, message in (
        (edited(members, RUN + "run.json", format=99), "run.json has format 99"),
        (edited(members, RUN + "run.json", model="os:system"), "unknown model"),
        (edited(members, RUN + "run.json", grid=grid | {"width": 10**9}), "the limit"),
        (edited(members, RUN + "run.json", grid=grid | {"width": 9}), "the run's map"),
        (arrays({"descr": "<f8", "shape": (10**12,)}), "a run's arrays"),
        (arrays({"descr": "|O", "shape": (1,)}), "a run's arrays"),
        (
            {"experiments.kept/inertia.request": '{"format": 1, "request": {"name": "../../../a"}}'},
            "an experiment",
        ),
        ({"study.toml": "a = " + "[" * 5000}, "as TOML"),
        ({RUN + "history.json": "{"}, "as JSON"),
        ({"scenarios.toml/a": ""}, "as a study"),
    ):
        with pytest.raises(InputError, match=message):
            receive(changes)
        assert not list((tmp_path / "library").iterdir())


def test_a_damaged_zip_is_refused_or_whole(receive, members, tmp_path):
    receive({})
    whole, rng = (tmp_path / "sent.zip").read_bytes(), np.random.default_rng(0)
    for number, kind in enumerate(["zeros", *["cut", "zero tail", "flipped", "flipped"] * 4]):
        (tmp_path / "sent.zip").write_bytes(corrupt_bytes(whole, kind, rng))
        try:
            study = unpack_study(tmp_path / "sent.zip", tmp_path / str(number))
        except InputError:
            continue
        assert all(
            (study.folder / name).read_bytes() == content
            for name, content in members.items()
            if "settings" not in name and "provenance" not in name
        )
