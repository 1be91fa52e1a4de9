"""Packing a whole study into one zip and unpacking it. The zip opens on any computer, and holds no path of this one."""

import os
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from slopewise.errors import DiskFullError, InputError
from slopewise.geodata.archives import UNSAFE_NAME, check_unpacked_size, extract_zip, is_junk_file
from slopewise.geodata.formats import dataset_files, unreadable_file_error
from slopewise.geodata.limits import MAX_ZIP_BYTES, MAX_ZIP_MEMBERS, check_limit
from slopewise.progress import ProgressEvent, Reporter, silent
from slopewise.storage.atomic import atomic_write
from slopewise.storage.outputs import OutputFolder
from slopewise.storage.scratch import scratch_folder
from slopewise.study import scenarios
from slopewise.study.folder import (
    RESULTS_DIR,
    STUDY_FILE,
    Study,
    format_settings_toml,
    safe_file_name,
    write_settings,
)
from slopewise.study.inputs import input_paths
from slopewise.study.library import StudyLibrary
from slopewise.study.runs import provenance, reading
from slopewise.study.runs.writing import is_run_file
from slopewise.workflow.archive.checks import is_file_in_study, validate_imported_runs, validate_record_files
from slopewise.workflow.inputs.uploads import check_input_file_limit
from slopewise.workflow.runs.results_folder import open_results

_RESULTS = PurePosixPath(RESULTS_DIR)
_OUTSIDE = PurePosixPath("inputs")
_EXPERIMENTS = PurePosixPath("experiments.kept")  # their own folder is hidden, and so would not be unpacked


def pack_study(study: Study | Path | str, path: Path | str, *, report: Reporter = silent) -> None:
    """Write a study as one zip, with its inputs, settings, scenarios, runs and experiments.

    Inputs that lie outside the study's folder are packed too.

    Parameters
    ----------
    study : Study, Path or str
        The study, or the path of its file, its folder or a folder of its results.
    path : Path or str
        The zip to write. It may replace only an earlier zip that Slopewise wrote there.
    report : callable
        Is called with each progress event.

    Raises
    ------
    InputError
        If another file is at `path`, an input is missing, or the study is too large for its zip to be opened again.

    Examples
    --------
    >>> slopewise.pack_study("valley", "valley.zip")  # doctest: +SKIP
    """
    study, path = study if isinstance(study, Study) else open_results(study), Path(path)
    folder = OutputFolder(path.parent, input_paths(study))
    folder.require_replaceable(path.name)
    with folder.staging() as new:
        write_study_zip(study, new / path.name, report)


def write_study_zip(study: Study, path: Path, report: Reporter) -> None:
    """Zip the inputs wherever they lie, byte for byte, with the settings, scenarios, runs and experiments."""
    members = _ZipContents(study).gather()
    size = sum(len(one) if isinstance(one, bytes) else one.stat().st_size for one in members.values())
    remedy = (
        "A zip of this size could not be opened again. Delete some runs, or copy the study's folder instead."
    )
    check_limit(MAX_ZIP_BYTES, size, study.settings.name, "bytes", remedy)
    check_limit(MAX_ZIP_MEMBERS, len(members), study.settings.name, "files", remedy)
    with (
        atomic_write(path) as scratch,
        zipfile.ZipFile(
            scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive,
    ):
        for done, (name, content) in enumerate(members.items()):
            report(ProgressEvent("Packing the study", done / len(members)))
            if isinstance(content, bytes):
                archive.writestr(str(name), content)
            else:
                archive.write(content, str(name))


def unpack_study(
    path: Path | str,
    folder: Path | str | None = None,
    *,
    library: StudyLibrary | None = None,
    room_bytes: int | None = None,
) -> Study:
    """Unpack a study's zip as a new study, after checking its content. A refused zip leaves nothing behind.

    Parameters
    ----------
    path : Path or str
        A zip from `pack_study` or from the Report page.
    folder : Path or str, optional
        The folder for the study, which must not exist yet. By default the study goes into `library`.
    library : StudyLibrary, optional
        By default it is the user's own, which the dashboard lists.
    room_bytes : int, optional
        The most that the study may add to the disk.

    Returns
    -------
    Study

    Raises
    ------
    InputError
        If `folder` exists, or the zip is damaged, is too large, holds no single study or names a file outside itself.

    Examples
    --------
    >>> study = slopewise.unpack_study("valley.zip", "valley-copy")  # doctest: +SKIP
    """
    path, library = Path(path), library or StudyLibrary.of_user()
    if folder is not None and Path(folder).exists():
        raise InputError(f"{folder} is in the way. Give a folder that does not exist yet.")
    parent = library.folder if folder is None else Path(folder).parent
    with scratch_folder(parent) as scratch:
        files = extract_zip(path, scratch / "zip", room_bytes)
        study_files = [file for file in files if file.name == STUDY_FILE]
        if len(study_files) != 1:
            raise InputError(
                f"{path.name} holds {'several studies' if study_files else f'no {STUDY_FILE}'}. Give a zip from the "
                "Report page. For a zip of layers, create a study and add it on the Data page."
            )
        check_unpacked_size(files, room_bytes, path.name)
        try:
            study = _validate_imported_study(study_files[0], path.name)
        except OSError as error:  # a file where a folder belongs, or the other way round
            if isinstance(error, DiskFullError):
                raise
            raise unreadable_file_error(path.name, "a study") from error
        except InputError as error:
            raise InputError(str(error).replace(f"{study_files[0].parent}{os.sep}", "")) from error
        target = library.new_folder(study.settings.name) if folder is None else Path(folder)
        study.folder.rename(target)
    return Study.open(target)


def _validate_imported_study(study_file: Path, zip_name: str) -> Study:
    """Check an unpacked study, put its experiments back in their place, and return it.

    It may name only its own files. Otherwise it could read the user's files, and pass them on in its next zip.
    """
    validate_record_files([study_file, *study_file.parent.glob(scenarios.SCENARIOS_FILE)])
    study = Study.open(study_file)

    def check(written: str) -> str:
        if not is_file_in_study(study, written) or ".." in PureWindowsPath(written).parts:
            raise InputError(
                f"{zip_name} names {written}, which is not in the zip. Ask for a zip made on the Report page, "
                "which takes every file along."
            )
        return written

    study.settings.to_dict(check)
    scenarios.scenarios_to_toml_dict(scenarios.read_scenarios(study), check)
    if (study.folder / _EXPERIMENTS).is_dir():
        study.results.mkdir(exist_ok=True)
        (study.folder / _EXPERIMENTS).rename(study.experiments)
    check_input_file_limit(study, zip_name)
    for run in validate_imported_runs(study):
        _confine_run(study, run.folder(study.results))
    return study


def _confine_run(study: Study, folder: Path) -> None:
    """Rewrite the paths in a run's settings so that they stay inside the study, and drop its author's study path.

    Repeating the run, its report and `predict` all follow those paths, and a folder that was zipped by hand has
    its author's.
    """

    def inside(written: str) -> str:
        if is_file_in_study(study, written, folder):
            return written
        name = PureWindowsPath(written).name
        alike = [file.path for file in study.files() if file.path and PurePosixPath(file.path).name == name]
        return f"../../{alike[0] if len(set(alike)) == 1 else _OUTSIDE / 'missing' / safe_file_name(name)}"

    made_with = Study.open(folder / reading.RUN_SETTINGS_FILE).settings
    if not made_with.models:
        raise unreadable_file_error(f"{folder.name}/{reading.RUN_SETTINGS_FILE}", "a run's settings")
    write_settings(folder / reading.RUN_SETTINGS_FILE, made_with.to_dict(inside))
    record = provenance.read_provenance(folder).model_copy(update={"study_file": None})
    record.write(folder / provenance.PROVENANCE_FILE, indent=1)


@dataclass
class _ZipContents:
    """The members of a study's zip: a file or some bytes for each name in the zip."""

    study: Study
    members: dict[PurePosixPath, Path | bytes] = field(default_factory=dict)
    _outside: dict[Path, PurePosixPath] = field(default_factory=dict)

    def gather(self) -> dict[PurePosixPath, Path | bytes]:
        """Add the settings, scenarios, inputs, runs and experiments, and return all members."""
        study = self.study
        self._add_toml(PurePosixPath(STUDY_FILE), study.settings.to_toml_dict(self._add_input))
        if saved := scenarios.read_scenarios(study):
            self._add_toml(
                PurePosixPath(scenarios.SCENARIOS_FILE),
                scenarios.scenarios_to_toml_dict(saved, self._add_input),
            )
        for run in reading.read_runs(study.results):
            self._add_run(run)
        if (study.results / reading.METRICS_FILE).is_file():
            self.members[_RESULTS / reading.METRICS_FILE] = study.results / reading.METRICS_FILE
        self.members |= _files_under(study.experiments, _EXPERIMENTS)
        return self.members

    def _add_input(self, written: str) -> str:
        """Add an input with its side files under its own name, and return its path in the zip."""
        path = Path(os.path.normpath(self.study.folder / written.replace("\\", "/")))
        if is_junk_file(Path(path.name)) or UNSAFE_NAME.search(path.name):
            raise InputError(f"{path.name} has a name that cannot be opened on every computer. Rename it.")
        files, folder = dataset_files(path).values(), self._folder_for(path.parent)
        self.members |= {folder / file.name: file for file in (path, *files)}
        return str(folder / path.name)

    def _folder_for(self, folder: Path) -> PurePosixPath:
        """Return where a folder of inputs goes in the zip: as in the study, or else numbered under inputs/."""
        home = Path(os.path.normpath(self.study.folder))
        if folder.is_relative_to(home):
            inside = PurePosixPath(folder.relative_to(home).as_posix())
            taken = {_RESULTS.name, _OUTSIDE.name, _EXPERIMENTS.name}
            if not (is_junk_file(inside) or UNSAFE_NAME.search(str(inside)) or taken & set(inside.parts[:1])):
                return inside
        return self._outside.setdefault(folder, _OUTSIDE / str(len(self._outside) + 1))

    def _add_run(self, run: reading.Run) -> None:
        """Add a run's own files, with the paths in its settings pointing to the inputs in the zip."""
        folder = run.folder(self.study.results)
        zip_folder, made_with = (
            _RESULTS / safe_file_name(run.name),
            Study.open(folder / reading.RUN_SETTINGS_FILE),
        )
        self.members |= {
            name: file
            for name, file in _files_under(folder, zip_folder)
            if is_run_file(file.relative_to(folder))
        }
        record = provenance.read_provenance(folder)
        packed = {file: name for name, file in self.members.items() if isinstance(file, Path)}
        used = record.inputs_by_path(made_with.settings)
        then, now = made_with.settings.files_by_key(), self.study.settings.files_by_key()
        same_data = {} if run.changes(self.study) else {then[key].path: now[key].path for key in then}

        def from_run(written: str) -> str:
            """Find an input in the zip. The study may have moved, so those of a stale run go by name and content."""
            if path := same_data.get(written):
                return f"../../{self._add_input(path)}"
            name = PureWindowsPath(written).name
            alike = (file for file in packed if file.name == name)
            same = (
                file
                for file in alike
                if written not in used or provenance.InputChecksum.from_path(file) == used[written]
            )
            return f"../../{next(map(packed.get, same), _OUTSIDE / 'missing' / name)}"

        self._add_toml(zip_folder / reading.RUN_SETTINGS_FILE, made_with.settings.to_dict(from_run))
        self.members[zip_folder / provenance.PROVENANCE_FILE] = record.model_dump_json(
            indent=1, exclude={"study_file"}
        ).encode()

    def _add_toml(self, name: PurePosixPath, written: dict[str, Any]) -> None:
        self.members[name] = format_settings_toml(written).encode()


def _files_under(folder: Path, zip_folder: PurePosixPath) -> Iterator[tuple[PurePosixPath, Path]]:
    """Yield each file under a folder that is not hidden, with its name under `zip_folder`."""
    for file in sorted(folder.rglob("*")):
        if file.is_file() and not is_junk_file(relative := file.relative_to(folder)):
            yield zip_folder / relative.as_posix(), file
