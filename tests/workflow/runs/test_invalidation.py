"""What each change makes stale, and what it leaves alone."""

import os
import shutil

import pytest

from slopewise.models.registry import MODELS
from slopewise.report.files import export_folder
from slopewise.study.folder import Study
from slopewise.study.runs import reading
from slopewise.study.runs.cache_key import run_cache_key
from slopewise.study.scenarios import Scenario, save_scenario
from slopewise.study.settings.models import ModelEntry
from slopewise.study.settings.presets import PRESETS
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.runs.management import changed_settings
from tests.simulated import copy_study_to, write_raster_like


def settings(**changes):
    return lambda study: study.changed(**changes)


def on_disk(change):
    def changed(study):
        change(study)
        return study

    return changed


def factor(name, **keys):
    return lambda study: study.changed(
        factors=[one.model_copy(update=keys if one.name == name else {}) for one in study.settings.factors]
    )


def new_values(study, path):
    write_raster_like(study.folder / path, study.folder / path, lambda values: values * 0.9)


def moved(study):
    return Study.open(shutil.move(study.folder, study.folder.with_name("moved")))


NEW_DATA = {"stale", "report"}
OTHER_SETTINGS = {"flagged", "report"}
CHANGES = {
    "a moved folder": (moved, set()),
    "a touched file": (on_disk(lambda study: os.utime(study.source(study.settings.dem).path)), set()),
    "a file that is not used": (on_disk(lambda study: (study.folder / "notes.csv").write_text("a")), set()),
    "a scenario": (on_disk(lambda study: save_scenario(study, Scenario(name="a"))), {"report"}),
    "exposure": (settings(exposure={}), {"report"}),
    "another model": (settings(models=[{"model": "forest"}]), {"report"}),
    "units that are not in use": (settings(units={"kind": "cells", "count": 50}), {"report"}),
    "classes that no model sees": (lambda study: study.with_screening(["slope"], classes=3), {"report"}),
    "the title": (settings(name="Other"), {"zones", "report"}),
    "zones": (settings(zones={"classes": 3}), {"zones", "report"}),
    "sampling": (settings(sampling={"method": "buffer"}), OTHER_SETTINGS),
    "an encoding": (lambda study: study.with_screening(["slope"], encoding="frequency"), OTHER_SETTINGS),
    "an entry's encoding": (factor("pga", encoding="frequency"), OTHER_SETTINGS),
    "the run's own entry": (settings(models=[{"model": "mlp", "hidden": 3}]), OTHER_SETTINGS),
    "the seed": (settings(seed=9), NEW_DATA),
    "the folds": (settings(validation={"folds": 3}), NEW_DATA),
    "a factor switched off": (lambda study: study.with_screening(["slope"], use=False), NEW_DATA),
    "a factor's values": (on_disk(lambda study: new_values(study, "pga.tif")), NEW_DATA | {"pga"}),
    "the terrain's window": (settings(terrain_scales={"window_m": 700}), NEW_DATA | {"relief", "tpi"}),
    "a run's map, by hand": (
        on_disk(lambda study: new_values(study, "results/mlp/susceptibility.tif")),
        {"derived from the run", "zones", "report"},
    ),
    "its importance, by hand": (
        on_disk(lambda study: (study.results / "mlp/importance.json").write_text("{}")),
        {"report"},
    ),
}


def state(study):
    [run], prepared = [run for run in reading.read_runs(study.results) if run.name == "mlp"], prepare(study)
    stale = bool(run.changes(study))
    return {name: layer.path for name, layer in prepared.layers.factors.items()} | {
        "stale": stale,
        "flagged": not stale and bool(changed_settings(study, run)),
        "derived from the run": run_cache_key(study, run),
        "zones": classify_zones(study, run, prepared).key,
        "report": export_folder(study, run),
    }


@pytest.fixture(scope="module")
def before(trained_valley):
    return state(Study.open(trained_valley))


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_invalidates_exactly_what_depends_on_it(trained_valley, tmp_path, before, name):
    change, expected = CHANGES[name]
    after = state(change(copy_study_to(trained_valley, tmp_path)))
    assert {key for key in after if after[key] != before[key]} == expected


def test_a_scale_that_no_factor_uses_leaves_the_fingerprint_and_a_new_method_does_not(valley, monkeypatch):
    study = Study.open(valley).changed(terrain=["slope"])
    digest = study.fingerprint_digest()
    assert study.changed(terrain_scales={"window_m": 700}).fingerprint_digest() == digest
    monkeypatch.setattr("slopewise.versions.METHOD_VERSION", 99)
    assert study.fingerprint_digest() != digest


@pytest.mark.parametrize(
    "keys", [*({"model": name} for name in MODELS), *({"preset": name} for name in PRESETS)], ids=str
)
def test_an_entry_written_out_is_the_same_entry(keys):
    entry = ModelEntry(**keys)
    again = ModelEntry.model_validate_json(ModelEntry(**entry.resolved_settings()).model_dump_json())
    assert again.resolved_settings() == entry.resolved_settings() and again.plan() == entry.plan()
