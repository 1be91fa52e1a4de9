import hashlib
import shutil
import zipfile

import pytest

import slopewise
from slopewise.errors import InputError
from slopewise.study.folder import Study
from slopewise.study.library import StudyLibrary
from slopewise.study.runs.provenance import read_provenance
from slopewise.study.runs.reading import read_runs
from slopewise.study.scenarios import Replace, Scale, Scenario, read_scenarios, save_scenario
from slopewise.workflow.archive.packing import pack_study, unpack_study
from slopewise.workflow.experiments.requests import ExperimentRequest, read_last_request, write_request
from slopewise.workflow.runs.comparison import compare_runs
from slopewise.workflow.runs.results_folder import current_run, open_results
from slopewise.workflow.training.run import run_study


@pytest.fixture
def scattered(valley, tmp_path):
    """A study whose files lie in several places, two of them under one name, trained into a folder elsewhere."""
    home = tmp_path / "home-of-the-author"
    study = Study.open(shutil.copytree(valley, home / "study"))
    for source, place in (
        ("pga.tif", "a/layer.tif"),
        ("ndvi.tif", "b/layer.tif"),
        ("roads.gpkg", "a/roads.gpkg"),
    ):
        (home / place).parent.mkdir(exist_ok=True)
        (study.folder / source).rename(home / place)
    shutil.copy(home / "a/layer.tif", home / "b/stronger.tif")
    factors = [
        {"name": "pga", "path": "..\\a\\layer.tif", "kind": "continuous"},
        {"name": "ndvi", "path": str(home / "b/layer.tif"), "kind": "continuous"},
    ]
    study = study.changed(factors=factors, exposure={"roads": "../a/roads.gpkg"})
    study.save()
    changes = [Replace(factor="pga", file=str(home / "b/stronger.tif")), Scale(factor="pga", percent=5)]
    save_scenario(study, Scenario(name="Quake", changes=changes))
    run_study(study, home / "out", ["logistic"])
    return home


def test_a_zip_opens_elsewhere_with_current_runs_and_says_nothing_of_its_author(scattered, tmp_path):
    pack_study(scattered / "out", tmp_path / "study.zip")
    shutil.rmtree(scattered)
    with zipfile.ZipFile(tmp_path / "study.zip") as archive:
        assert not [n for n in archive.namelist() if b"home-of-the-author" in n.encode() + archive.read(n)]

    study = unpack_study(tmp_path / "study.zip")
    assert study.folder.name in StudyLibrary.of_user().ids()
    [run] = compare_runs(study).current
    [scenario] = read_scenarios(study)
    assert [change.kind for change in scenario.changes] == ["replace", "scale"]
    assert all(
        study.source(file).files() for file in (study.settings.exposure.roads, scenario.changes[0].file)
    )
    [again] = run_study(run.folder(study.results) / "settings.toml", tmp_path / "again")
    assert again.scores == run.scores


def test_a_moved_study_packs_with_its_experiments_and_unzips_by_hand(trained_valley, tmp_path):
    study = Study.open(shutil.copytree(trained_valley, tmp_path / "moved"))
    study.experiments.mkdir()
    (study.experiments / "inertia.csv").write_text("value,auc")
    pack_study(study, tmp_path / "study.zip")
    shutil.unpack_archive(tmp_path / "study.zip", tmp_path / "by hand")
    assert len(compare_runs(Study.open(tmp_path / "by hand")).current) == 2
    assert (unpack_study(tmp_path / "study.zip", tmp_path / "new").experiments / "inertia.csv").exists()


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"dem.tif": ""}, "holds no study.toml"),
        ({"a/study.toml": "", "b/study.toml": ""}, "several studies"),
        ({"study.toml": 'dem = "dem.tif"'}, "names dem.tif, which is not in the zip"),
        ({"study.toml": 'dem = "../../../mine.tif"'}, "not in the zip"),
        ({"study.toml": "", "../a": ""}, "outside the zip's folder"),
        ({"study.toml": "name = "}, "cannot be read as TOML"),
    ],
)
def test_a_zip_that_is_no_whole_study_is_refused_and_leaves_nothing(tmp_path, members, message):
    (tmp_path / "mine.tif").touch()
    with zipfile.ZipFile(tmp_path / "sent.zip", "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    with pytest.raises(InputError, match=message):
        unpack_study(tmp_path / "sent.zip", tmp_path / "library" / "new")
    assert not list((tmp_path / "library").iterdir())


def test_results_elsewhere_keep_their_settings_but_go_stale_with_their_inputs(scattered):
    Study.open(scattered / "study").changed(seed=9, name="Changed since").save()
    study = open_results(scattered / "out")
    assert (study.settings.seed, current_run(study).name) == (0, "logistic")

    [run], before = read_runs(scattered / "out"), (scattered / "a/layer.tif").read_bytes()
    shutil.copy(scattered / "b/layer.tif", scattered / "a/layer.tif")
    with pytest.raises(InputError, match="has changed since"):
        current_run(open_results(scattered / "out"))
    hashes = [one.sha256 for one in read_provenance(run.folder(scattered / "out")).inputs]
    assert hashlib.sha256(before).hexdigest() in hashes


def test_a_study_that_went_back_from_slope_units_to_cells_still_opens_from_its_zip(valley, tmp_path):
    study = Study.open(valley).changed(units={"kind": "cells", "threshold_m2": 90_000})
    pack_study(study, tmp_path / "study.zip")
    assert unpack_study(tmp_path / "study.zip", tmp_path / "there").settings == study.settings


def test_a_run_that_a_kill_left_as_a_backup_is_packed(trained_valley, tmp_path):
    study = Study.open(shutil.copytree(trained_valley, tmp_path / "here"))
    (study.results / "mlp").rename(study.results / ".replaced-mlp")
    pack_study(study, tmp_path / "study.zip")
    there = unpack_study(tmp_path / "study.zip", tmp_path / "there")
    assert [run.name for run in read_runs(there.results)] == ["logistic", "mlp"]


def test_all_that_the_pages_keep_comes_through_a_zip(trained_valley, tmp_path):
    study = slopewise.Study.open(shutil.copytree(trained_valley, tmp_path / "study"))
    request = ExperimentRequest(name="hidden-neurons", values=(1, 2))
    write_request(study, request)
    slopewise.run_experiment(study=study, **request.model_dump())
    slopewise.explain_run(study, "logistic")
    slopewise.score_by_protocol(study, "logistic", "bbo-mlp")
    slopewise.pack_study(study, tmp_path / "study.zip")
    opened = slopewise.unpack_study(tmp_path / "study.zip", tmp_path / "opened")

    def kept(one):
        files = {file.relative_to(one.results) for file in one.results.rglob("[!.]*") if file.is_file()}
        return {file for file in files if ".slopewise" not in file.parts}

    assert kept(opened) == kept(study) and read_last_request(opened) == request
