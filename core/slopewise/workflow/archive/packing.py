"""A whole study as one zip, which opens on another computer and says nothing of this one."""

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
    """Write a study as one zip, in place of no file but an earlier such zip."""
    study, path = study if isinstance(study, Study) else open_results(study), Path(path)
    folder = OutputFolder(path.parent, input_paths(study))
    folder.require_replaceable(path.name)
    with folder.staging() as new:
        write_study_zip(study, new / path.name, report)


def write_study_zip(study: Study, path: Path, report: Reporter) -> None:
    """Zip the inputs wherever they lie, byte for byte, with the settings, scenarios, runs and experiments."""
    members = _Contents(study).gather()
    size = sum(len(one) if isinstance(one, bytes) else one.stat().st_size for one in members.values())
    remedy = "No zip of it could be opened. Delete some runs, or copy the study's folder instead."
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
    """Open a zip as a new study in `folder`, or else in `library`, by default the user's own.

    `room_bytes` is the most that it may add to the disk. A refused zip leaves nothing.
    """
    path, library = Path(path), library or StudyLibrary.of_user()
    if folder is not None and Path(folder).exists():
        raise InputError(f"{folder} is in the way. Give a folder that does not exist yet.")
    parent = library.folder if folder is None else Path(folder).parent
    with scratch_folder(parent) as scratch:
        files = extract_zip(path, scratch / "zip", room_bytes)
        found = [file for file in files if file.name == STUDY_FILE]
        if len(found) != 1:
            raise InputError(
                f"{path.name} holds {'several studies' if found else f'no {STUDY_FILE}'}. Give a zip from the "
                "Report page. For a zip of layers, create a study and add it on the Data page."
            )
        check_unpacked_size(files, room_bytes, path.name)
        try:
            study = _received(found[0], path.name)
        except OSError as error:  # a file where a folder belongs, or the other way round
            if isinstance(error, DiskFullError):
                raise
            raise unreadable_file_error(path.name, "a study") from error
        except InputError as error:
            raise InputError(str(error).replace(f"{found[0].parent}{os.sep}", "")) from error
        target = library.new_folder(study.settings.name) if folder is None else Path(folder)
        study.folder.rename(target)
    return Study.open(target)


def _received(study_file: Path, zip_name: str) -> Study:
    """A study from someone else may name only its own files, or it would read and hand on the user's."""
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
    """Repeating a run, its report and `predict` all follow its paths. A folder zipped by hand has its author's."""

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
class _Contents:
    """What goes into the zip, by its name there."""

    study: Study
    members: dict[PurePosixPath, Path | bytes] = field(default_factory=dict)
    _outside: dict[Path, PurePosixPath] = field(default_factory=dict)

    def gather(self) -> dict[PurePosixPath, Path | bytes]:
        study = self.study
        self._add_toml(PurePosixPath(STUDY_FILE), study.settings.to_toml_dict(self._take))
        if saved := scenarios.read_scenarios(study):
            self._add_toml(
                PurePosixPath(scenarios.SCENARIOS_FILE), scenarios.scenarios_to_toml_dict(saved, self._take)
            )
        for run in reading.read_runs(study.results):
            self._add_run(run)
        if (study.results / reading.METRICS_FILE).is_file():
            self.members[_RESULTS / reading.METRICS_FILE] = study.results / reading.METRICS_FILE
        self.members |= _files_under(study.experiments, _EXPERIMENTS)
        return self.members

    def _take(self, written: str) -> str:
        """Take an input along with its side files, and say where it lies in the zip. Its name is kept."""
        path = Path(os.path.normpath(self.study.folder / written.replace("\\", "/")))
        if is_junk_file(Path(path.name)) or UNSAFE_NAME.search(path.name):
            raise InputError(f"{path.name} has a name that cannot be opened on every computer. Rename it.")
        files, folder = dataset_files(path).values(), self._folder_for(path.parent)
        self.members |= {folder / file.name: file for file in (path, *files)}
        return str(folder / path.name)

    def _folder_for(self, folder: Path) -> PurePosixPath:
        home = Path(os.path.normpath(self.study.folder))
        if folder.is_relative_to(home):
            inside = PurePosixPath(folder.relative_to(home).as_posix())
            taken = {_RESULTS.name, _OUTSIDE.name, _EXPERIMENTS.name}
            if not (is_junk_file(inside) or UNSAFE_NAME.search(str(inside)) or taken & set(inside.parts[:1])):
                return inside
        return self._outside.setdefault(folder, _OUTSIDE / str(len(self._outside) + 1))

    def _add_run(self, run: reading.Run) -> None:
        folder = run.folder(self.study.results)
        there, made_with = _RESULTS / safe_file_name(run.name), Study.open(folder / reading.RUN_SETTINGS_FILE)
        self.members |= {
            name: file for name, file in _files_under(folder, there) if is_run_file(file.relative_to(folder))
        }
        record = provenance.read_provenance(folder)
        packed = {file: name for name, file in self.members.items() if isinstance(file, Path)}
        used = record.inputs_by_path(made_with.settings)
        then, now = made_with.settings.files_by_key(), self.study.settings.files_by_key()
        same_data = {} if run.changes(self.study) else {then[key].path: now[key].path for key in then}

        def from_run(written: str) -> str:
            """The study may have moved since, so a stale run's inputs are found by name and content."""
            if path := same_data.get(written):
                return f"../../{self._take(path)}"
            name = PureWindowsPath(written).name
            alike = (file for file in packed if file.name == name)
            same = (
                file
                for file in alike
                if written not in used or provenance.InputChecksum.from_path(file) == used[written]
            )
            return f"../../{next(map(packed.get, same), _OUTSIDE / 'missing' / name)}"

        self._add_toml(there / reading.RUN_SETTINGS_FILE, made_with.settings.to_dict(from_run))
        self.members[there / provenance.PROVENANCE_FILE] = record.model_dump_json(
            indent=1, exclude={"study_file"}
        ).encode()

    def _add_toml(self, name: PurePosixPath, written: dict[str, Any]) -> None:
        self.members[name] = format_settings_toml(written).encode()


def _files_under(folder: Path, there: PurePosixPath) -> Iterator[tuple[PurePosixPath, Path]]:
    for file in sorted(folder.rglob("*")):
        if file.is_file() and not is_junk_file(relative := file.relative_to(folder)):
            yield there / relative.as_posix(), file
