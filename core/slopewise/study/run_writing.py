"""Adding, replacing and removing runs, without touching what the user keeps among them.

Every change takes effect at one rename, so a kill leaves the runs as they were before it or after it. Only
replacing a run takes two; in between, readers find the old one under its name with `SET_ASIDE` in front.
"""

import json
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from itertools import count
from pathlib import Path

import pandas as pd

from slopewise.errors import InputError
from slopewise.evaluation.metrics import METRICS
from slopewise.geodata.outputs import GIS_CACHES, MARKERS, OutputFolder
from slopewise.geodata.raster_checks import open_checked
from slopewise.geodata.scratch import discard, scratch_folder, sweep
from slopewise.geodata.wholeness import flush
from slopewise.geodata.writing import table_csv
from slopewise.mapping.cutting import count_codes
from slopewise.study.folder import Study, file_name
from slopewise.study.inputs import input_paths
from slopewise.study.results import (
    FOLD_MODELS,
    METRICS_TABLE,
    MODEL,
    RECORD,
    SET_ASIDE,
    SETTINGS,
    SUSCEPTIBILITY,
    ZONES,
    Run,
    migrated_fingerprint,
    read_runs,
)

_MAPS = SUSCEPTIBILITY, ZONES
# People open these in other programs and may save over them, so their bytes are recorded.
_EDITABLE = (*_MAPS, SETTINGS)
_RECORDS = {RECORD, "history.json", "zones.json", "provenance.json", "importance.json"}
_RECORDS |= {"predictions.npz", "held_out.npz"}


def require_room(study: Study, results: Path, name: str) -> None:
    """Refuse to write a run if that would replace anything but what an earlier run wrote."""
    folder = results / file_name(name)
    if folder.exists() and not (folder / RECORD).exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is in the way of the run '{name}'. Give the run another name or folder.")
    _run_files(folder, input_paths(study)).require_replaceable(*_EDITABLE)


def require_room_for_metrics(study: Study, results: Path) -> None:
    """Refuse if the user has a metrics.csv of their own among the results."""
    _table_files(study, results).require_replaceable(METRICS_TABLE)


@contextmanager
def changing(study: Study, results: Path) -> Iterator[None]:
    """The right to add, rename or remove runs. What a killed process left half done is put right first."""
    with study.locked(results):
        for aside in results.glob(f"{SET_ASIDE}*"):
            usual = results / aside.name.removeprefix(SET_ASIDE)
            _retire(aside, usual) if usual.exists() else aside.rename(usual)
        for folder in results, *(record.parent for record in results.glob(f"[!.]*/{RECORD}")):
            sweep(folder)
        _store_fingerprints(study, results)
        table = _table_files(study, results)
        # A table that is missing after a kill misleads nobody, as one with the old scores would.
        table.remove(METRICS_TABLE)
        try:
            yield
        finally:
            if runs := read_runs(results):
                # A table that is the user's, or open in a spreadsheet, stays as it is and costs no run.
                with suppress(InputError), table.writing() as new:
                    latest = [run for run in runs if run.has_samples_of(runs[-1])]
                    (new / METRICS_TABLE).write_bytes(table_csv(metrics_table(latest)))


@contextmanager
def changing_run(study: Study, run: Run) -> Iterator[Path]:
    """The run's folder, locked, unless the run is no longer the one that the caller read."""
    with changing(study, study.results):
        if not any((now.name, now.finished) == (run.name, run.finished) for now in read_runs(study.results)):
            raise InputError(f"The run '{run.name}' has meanwhile been renamed, deleted or trained again.")
        yield run.folder(study.results)


@contextmanager
def writing_run(study: Study, results: Path, run: Run) -> Iterator[Path]:
    """A scratch folder that takes the run's place once it is whole; an earlier run stays until then.

    Whatever the user has added to the earlier run's folder moves to the new one.
    """
    study.require_writable(results)
    with scratch_folder(results) as scratch:
        new = scratch / "new"
        new.mkdir()
        yield new
        run.write(new / RECORD)
        for name in _EDITABLE:
            if (new / name).exists():
                _run_files(new).mark(name)
        flush(new)
        with changing(study, results):
            require_room(study, results, run.name)
            folder = run.folder(results)
            old = folder.rename(results / f"{SET_ASIDE}{folder.name}") if folder.exists() else None
            new.rename(folder)
            if old:
                _retire(old, folder)


@contextmanager
def rewriting_settings(folder: Path) -> Iterator[Path]:
    """Yield the path to write a run's settings to. If the user has edited them, they stay the user's."""
    files = _run_files(folder)
    if files.is_own(SETTINGS):
        with files.writing() as new:
            yield new / SETTINGS
    else:
        with scratch_folder(folder) as unused:
            yield unused / SETTINGS


def discard_run(study: Study, folder: Path) -> None:
    """Delete a run's own files. Any others move to a folder beside it, called "<run> (your files)"."""
    for name in _EDITABLE:
        if any((folder / name).resolve() == path.resolve() for path in input_paths(study)):
            raise InputError(f"The study uses this run's {name} as an input. Replace that input first.")
    names = (f"{folder.name} (your files{f' {number}' * (number > 1)})" for number in count(1))
    _retire(folder, next(path for path in map(folder.with_name, names) if not path.exists()))


def metrics_table(runs: Sequence[Run]) -> pd.DataFrame:
    rows = [
        {"run": run.name, "part": part, **getattr(run.scores, part)}
        for run in runs
        for part in ("train", "test")
    ]
    return pd.DataFrame(rows, columns=["run", "part", *METRICS])


def is_run_file(name: Path) -> bool:
    """Whether a run writes a file at this path inside its folder."""
    top = name.parts[0]
    if top in (MODEL, FOLD_MODELS):
        return name.suffix in (".json", ".safetensors")
    return top in (*_EDITABLE, *_RECORDS) or fnmatch(top, "protocol-*.json")


def _retire(old: Path, keep_in: Path) -> None:
    """Move the user's files out of a run's folder, and then remove it."""
    sweep(old)
    for file in [path for path in old.rglob("*") if path.is_symlink() or not path.is_dir()]:
        if not _belongs_to_run(old, name := file.relative_to(old)):
            (keep_in / name).parent.mkdir(parents=True, exist_ok=True)
            file.rename(keep_in / name)
    discard(old)


def _belongs_to_run(folder: Path, name: Path) -> bool:
    top = name.parts[0]
    if top in _EDITABLE:
        return _run_files(folder).is_own(name)
    is_cache = any(top == one + ending for one in _MAPS for ending in GIS_CACHES)
    return is_cache or top == MARKERS or is_run_file(name)


def _run_files(folder: Path, inputs: Sequence[Path] = ()) -> OutputFolder:
    """A run from 0.1.0 or from a zip has no markers, and its maps are checked against what it recorded."""

    def recognises(file: Path) -> bool:
        if file.name == SETTINGS:
            return True
        with suppress(InputError, OSError, ValueError), open_checked(file, "GTiff", file.name) as dataset:
            if file.name == ZONES:
                counts = json.loads(file.with_name("zones.json").read_bytes())["zoning"]["cells"]
                if count_codes(dataset.read(1)).tolist() != counts:
                    return False
            return dataset.tags(ns="IMAGE_STRUCTURE").get("LAYOUT") == "COG" and "RUN" in dataset.tags()
        return False

    return OutputFolder(folder, inputs, recognises)


def _table_files(study: Study, results: Path) -> OutputFolder:
    """A metrics.csv with no marker is Slopewise's if it says nothing but what the runs beside it do."""

    def recognises(file: Path) -> bool:
        lines = file.read_bytes().removeprefix(BOM_UTF8).splitlines()
        ours = table_csv(metrics_table(read_runs(results))).removeprefix(BOM_UTF8).splitlines()
        return len(lines) > 1 and set(lines) <= set(ours)

    return OutputFolder(results, input_paths(study), recognises)


def _store_fingerprints(study: Study, results: Path) -> None:
    """Give a fingerprint to each run that lacks one and matches the study, so that it no longer goes by bytes."""
    for run in read_runs(results):
        with suppress(InputError, OSError):  # the run then stays as it is, and still opens
            folder = run.folder(results)
            if not run.fingerprint and not study.changes_since(found := migrated_fingerprint(folder, study)):
                run.model_copy(update={"fingerprint": found}).write(folder / RECORD)
