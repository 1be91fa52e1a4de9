"""Adding, replacing and removing runs, without touching what the user keeps among them.

Every change takes effect at one rename, so a kill leaves the runs as they were before it or after it. Only
replacing a run takes two; in between, readers find the old one under its name with `BACKUP_PREFIX` in front.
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
from slopewise.geodata.checks.rasters import open_validated_raster
from slopewise.geodata.writing import to_csv_bytes
from slopewise.mapping.zones.cut_scores import count_cells_by_zone
from slopewise.storage.integrity import fsync_path
from slopewise.storage.outputs import GIS_CACHE_SUFFIXES, MARKER_FOLDER, OutputFolder
from slopewise.storage.scratch import remove_folder, remove_stale_scratch, scratch_folder
from slopewise.study.folder import Study, safe_file_name
from slopewise.study.inputs import input_paths
from slopewise.study.runs.reading import (
    BACKUP_PREFIX,
    CELL_HELD_OUT_FILE,
    CELL_SUSCEPTIBILITY_FILE,
    FOLD_MODELS_DIR,
    METRICS_FILE,
    MODEL_DIR,
    RUN_FILE,
    RUN_SETTINGS_FILE,
    SUSCEPTIBILITY_FILE,
    ZONES_FILE,
    Run,
    migrated_fingerprint,
    read_runs,
)

_MAPS = SUSCEPTIBILITY_FILE, CELL_SUSCEPTIBILITY_FILE, ZONES_FILE
# People open these in other programs and may save over them, so their bytes are recorded.
_EDITABLE = (*_MAPS, RUN_SETTINGS_FILE)
_RECORDS = {RUN_FILE, "history.json", "zones.json", "provenance.json", "importance.json"}
_RECORDS |= {"predictions.npz", "held_out.npz", CELL_HELD_OUT_FILE}


def require_run_replaceable(study: Study, results: Path, name: str) -> None:
    """Refuse to write a run if that would replace anything but what an earlier run wrote."""
    folder = results / safe_file_name(name)
    if folder.exists() and not (folder / RUN_FILE).exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is in the way of the run '{name}'. Give the run another name or folder.")
    _run_output_folder(folder, input_paths(study)).require_replaceable(*_EDITABLE)


def require_metrics_replaceable(study: Study, results: Path) -> None:
    """Refuse if the user has a metrics.csv of their own among the results."""
    _metrics_output_folder(study, results).require_replaceable(METRICS_FILE)


@contextmanager
def results_transaction(study: Study, results: Path) -> Iterator[None]:
    """Lock a results folder for adding, renaming or removing runs, and rewrite its metrics.csv afterwards.

    Whatever a killed process left half done is repaired first.
    """
    with study.locked(results):
        for backup in results.glob(f"{BACKUP_PREFIX}*"):
            usual = results / backup.name.removeprefix(BACKUP_PREFIX)
            _remove_run_folder(backup, usual) if usual.exists() else backup.rename(usual)
        for folder in results, *(record.parent for record in results.glob(f"[!.]*/{RUN_FILE}")):
            remove_stale_scratch(folder)
        _store_fingerprints(study, results)
        table = _metrics_output_folder(study, results)
        # The table is removed first: after a kill, a missing one misleads nobody, but one with old scores would.
        table.remove(METRICS_FILE)
        try:
            yield
        finally:
            if runs := read_runs(results):
                # A table that is the user's, or open in a spreadsheet, stays as it is. The run is kept all the same.
                with suppress(InputError), table.staging() as new:
                    latest = [run for run in runs if run.has_same_samples(runs[-1])]
                    (new / METRICS_FILE).write_bytes(to_csv_bytes(metrics_table(latest)))


@contextmanager
def run_transaction(study: Study, run: Run) -> Iterator[Path]:
    """Lock the results and yield a run's folder. Refuse if the run has changed since the caller read it."""
    with results_transaction(study, study.results):
        if not any((now.name, now.finished) == (run.name, run.finished) for now in read_runs(study.results)):
            raise InputError(f"The run '{run.name}' has meanwhile been renamed, deleted or trained again.")
        yield run.folder(study.results)


@contextmanager
def stage_run(study: Study, results: Path, run: Run) -> Iterator[Path]:
    """Yield a scratch folder to write a run into, and move it into place when the block ends.

    An earlier run of the same name stays until then. Whatever the user has added to its folder moves to the new
    one.
    """
    study.require_writable(results)
    with scratch_folder(results) as scratch:
        new = scratch / "new"
        new.mkdir()
        yield new
        run.write(new / RUN_FILE)
        for name in _EDITABLE:
            if (new / name).exists():
                _run_output_folder(new).mark_generated(name)
        fsync_path(new)
        with results_transaction(study, results):
            require_run_replaceable(study, results, run.name)
            folder = run.folder(results)
            old = folder.rename(results / f"{BACKUP_PREFIX}{folder.name}") if folder.exists() else None
            new.rename(folder)
            if old:
                _remove_run_folder(old, folder)


@contextmanager
def stage_run_settings(folder: Path) -> Iterator[Path]:
    """Yield the path to write a run's settings to. If the user has edited them, they stay the user's."""
    files = _run_output_folder(folder)
    if files.is_generated(RUN_SETTINGS_FILE):
        with files.staging() as new:
            yield new / RUN_SETTINGS_FILE
    else:
        with scratch_folder(folder) as unused:
            yield unused / RUN_SETTINGS_FILE


def delete_run_files(study: Study, folder: Path) -> None:
    """Delete a run's own files. Any others move to a folder beside it, called "<run> (your files)"."""
    for name in _EDITABLE:
        if any((folder / name).resolve() == path.resolve() for path in input_paths(study)):
            raise InputError(f"The study uses this run's {name} as an input. Replace that input first.")
    names = (f"{folder.name} (your files{f' {number}' * (number > 1)})" for number in count(1))
    _remove_run_folder(folder, next(path for path in map(folder.with_name, names) if not path.exists()))


def metrics_table(runs: Sequence[Run]) -> pd.DataFrame:
    """Build the table of metrics.csv, with a row of training metrics and one of held-out metrics for each run."""
    rows = [
        {"run": run.name, "part": part, **getattr(run.scores, part)}
        for run in runs
        for part in ("train", "test")
    ]
    return pd.DataFrame(rows, columns=["run", "part", *METRICS])


def is_run_file(name: Path) -> bool:
    """Return whether Slopewise writes a file at this path inside a run's folder."""
    top = name.parts[0]
    if top in (MODEL_DIR, FOLD_MODELS_DIR):
        return name.suffix in (".json", ".safetensors")
    return top in (*_EDITABLE, *_RECORDS) or fnmatch(top, "protocol-*.json")


def _remove_run_folder(old: Path, keep_in: Path) -> None:
    """Move the user's files out of a run's folder, and then remove it."""
    remove_stale_scratch(old)
    for file in [path for path in old.rglob("*") if path.is_symlink() or not path.is_dir()]:
        if not _belongs_to_run(old, name := file.relative_to(old)):
            (keep_in / name).parent.mkdir(parents=True, exist_ok=True)
            file.rename(keep_in / name)
    remove_folder(old)


def _belongs_to_run(folder: Path, name: Path) -> bool:
    """Return whether a file in a run's folder is Slopewise's or a GIS's cache, and so may be deleted with the run."""
    top = name.parts[0]
    if top in _EDITABLE:
        return _run_output_folder(folder).is_generated(name)
    is_cache = any(top == one + ending for one in _MAPS for ending in GIS_CACHE_SUFFIXES)
    return is_cache or top == MARKER_FOLDER or is_run_file(name)


def _run_output_folder(folder: Path, inputs: Sequence[Path] = ()) -> OutputFolder:
    """Return the guard that tells a run's own maps and settings from those that the user has edited.

    A run from 0.1.0 or from a zip has no markers, so its maps are checked against what it recorded.
    """

    def recognises(file: Path) -> bool:
        if file.name == RUN_SETTINGS_FILE:
            return True
        with (
            suppress(InputError, OSError, ValueError),
            open_validated_raster(file, "GTiff", file.name) as dataset,
        ):
            if file.name == ZONES_FILE:
                counts = json.loads(file.with_name("zones.json").read_bytes())["zoning"]["cells"]
                if count_cells_by_zone(dataset.read(1)).tolist() != counts:
                    return False
            return dataset.tags(ns="IMAGE_STRUCTURE").get("LAYOUT") == "COG" and "RUN" in dataset.tags()
        return False

    return OutputFolder(folder, inputs, recognises)


def _metrics_output_folder(study: Study, results: Path) -> OutputFolder:
    """Return the guard of metrics.csv. One with no marker is Slopewise's if its rows match the runs beside it."""

    def recognises(file: Path) -> bool:
        lines = file.read_bytes().removeprefix(BOM_UTF8).splitlines()
        ours = to_csv_bytes(metrics_table(read_runs(results))).removeprefix(BOM_UTF8).splitlines()
        return len(lines) > 1 and set(lines) <= set(ours)

    return OutputFolder(results, input_paths(study), recognises)


def _store_fingerprints(study: Study, results: Path) -> None:
    """Store a fingerprint in each run of 0.1.0 that matches the study.

    From then on the run is compared by the content of the study's data, and no longer by the bytes of its files.
    """
    for run in read_runs(results):
        with suppress(InputError, OSError):  # the run then stays as it is, and still opens
            folder = run.folder(results)
            if not run.fingerprint and not study.changes_since(
                fingerprint := migrated_fingerprint(folder, study)
            ):
                run.model_copy(update={"fingerprint": fingerprint}).write(folder / RUN_FILE)
