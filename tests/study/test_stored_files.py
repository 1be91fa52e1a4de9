"""Formats, damage, and studies that may not be written to."""

import json
import shutil
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest

from slopewise.errors import InputError
from slopewise.sampling.protocols import PROTOCOLS
from slopewise.study.runs import reading
from slopewise.study.runs.history import TrainingHistory
from slopewise.study.runs.interruptions import find_interrupted_runs
from slopewise.study.runs.protocol_scores import load_protocol_scores
from slopewise.study.runs.provenance import read_provenance
from slopewise.study.scenarios import Scenario, save_scenario
from slopewise.workflow.inputs.draft import discard_draft, read_draft, write_draft
from slopewise.workflow.inputs.editing import add_files, list_files, validate_and_save
from slopewise.workflow.maps.held_out_samples import read_held_out_scores
from slopewise.workflow.maps.zones import classify_zones, read_zones_record
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.runs.comparison import compare_runs, paired_verdict
from slopewise.workflow.runs.importance import explain_run, read_explanation
from slopewise.workflow.runs.management import delete_run, delete_unreadable_run, rename_run
from slopewise.workflow.training.protocols import score_by_protocol
from slopewise.workflow.training.run import run_study
from tests.simulated import copy_study_to


@pytest.fixture
def study(trained_valley, tmp_path):
    return copy_study_to(trained_valley, tmp_path)


def test_every_record_carries_its_format_and_a_newer_one_is_refused_by_name(study):
    run, folder = reading.find_run(study, "mlp"), study.results / "mlp"
    write_draft(study, read_draft(study))
    assert {json.loads(path.read_text())["format"] for path in folder.glob("*.json")} == {1}
    readers = {
        folder / "history.json": lambda: TrainingHistory.load(folder),
        folder / "zones.json": lambda: read_zones_record(folder),
        folder / "provenance.json": lambda: read_provenance(folder),
        folder / "importance.json": lambda: read_explanation(study, run),
        folder / "protocol-x.json": lambda: load_protocol_scores(folder, "x"),
        folder / "held_out.npz": lambda: read_held_out_scores(study, run),
        folder / "predictions.npz": lambda: reading.find_run(study, "mlp"),
        folder / "run.json": lambda: reading.find_run(study, "mlp"),
        study.folder / ".draft.json": lambda: read_draft(study),
    }
    for path, read in readers.items():
        np.savez(path, format=7) if path.suffix == ".npz" else path.write_text('{"format": 7}')
        with pytest.raises(InputError, match=f"{path.name} has format 7, and this version of Slopewise"):
            read()
        path.write_bytes(bytes(100))
        with pytest.raises(InputError, match=f"{path.name} is missing or damaged"):
            read()


@pytest.mark.parametrize("name", ["run.json", "predictions.npz"])
def test_a_damaged_run_spoils_no_other_and_can_be_deleted(study, name):
    path = study.results / "mlp" / name
    path.write_bytes(path.read_bytes()[:-50])
    [run] = compare_runs(study).current
    assert run.name == "logistic" and paired_verdict([run], study.results).sentences()
    assert name in reading.unreadable_runs(study.results)["mlp"]
    delete_unreadable_run(study, "mlp")
    assert not path.parent.exists()


def test_a_run_that_was_copied_by_hand_goes_by_its_folder(study):
    shutil.copytree(study.results / "mlp", study.results / "mlp - Copy")
    delete_run(study, reading.find_run(study, "mlp - Copy"))
    assert [run.name for run in reading.read_runs(study.results)] == ["logistic", "mlp"]


def test_a_read_only_study_refuses_every_write_and_viewing_leaves_no_trace(study, tmp_path):
    (study.folder / ".lock").unlink()
    (study.results / "mlp").rename(study.results / ".replaced-mlp")  # as a kill leaves it
    study, run = replace(study, read_only=True), reading.find_run(study, "mlp")

    def everything():
        return {path: path.stat().st_mtime_ns for path in (study.folder, *study.folder.rglob("*"))}

    before = everything()
    for write in (
        study.save,
        lambda: study.update(lambda now: now),
        lambda: validate_and_save(study, lambda now: now),
        lambda: add_files(study, [("a.csv", BytesIO(b"x,y"))]),
        lambda: write_draft(study, read_draft(study)),
        lambda: discard_draft(study),
        lambda: save_scenario(study, Scenario(name="a")),
        lambda: run_study(study),
        lambda: run_study(study, study.folder / "out"),
        lambda: rename_run(study, run, "b"),
        lambda: delete_run(study, run),
        lambda: explain_run(study, "mlp"),
        lambda: score_by_protocol(study, "mlp", next(iter(PROTOCOLS))),
    ):
        with pytest.raises(InputError, match="read-only"):
            write()
    assert list_files(study).metadata and not find_interrupted_runs(study)
    assert classify_zones(study.changed(zones={"classes": 3}), run, prepare(study)).breaks
    assert run_study(study, tmp_path / "out", ["logistic"])
    assert everything() == before
