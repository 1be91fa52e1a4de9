"""A whole study as one zip, which opens on another computer and says nothing of this one."""

import os
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from slopewise.errors import DiskFullError, InputError
from slopewise.geodata.archives import ODD_NAME, is_clutter, require_room_for_all, unpack
from slopewise.geodata.cache import replacing
from slopewise.geodata.formats import dataset_files, unreadable
from slopewise.geodata.limits import MAX_ZIP_BYTES, MAX_ZIP_MEMBERS, refuse_above
from slopewise.geodata.outputs import OutputFolder
from slopewise.geodata.scratch import scratch_folder
from slopewise.progress import Event, Reporter, silent
from slopewise.study import provenance, results, scenarios
from slopewise.study.folder import RESULTS, STUDY_FILE, Study, file_name, settings_text, write_settings
from slopewise.study.inputs import input_paths
from slopewise.study.library import Library
from slopewise.study.run_writing import is_run_file
from slopewise.workflow.handover.finished import open_results
from slopewise.workflow.handover.received import is_own_file, require_plain_records, sound_runs
from slopewise.workflow.uploads import require_few_inputs

_RESULTS = PurePosixPath(RESULTS)
_OUTSIDE = PurePosixPath("inputs")
_EXPERIMENTS = PurePosixPath("experiments.kept")  # their own folder is hidden, and so would not be unpacked


def pack_study(study: Study | Path | str, path: Path | str, *, report: Reporter = silent) -> None:
    """Write a study as one zip, in place of no file but an earlier such zip."""
    study, path = study if isinstance(study, Study) else open_results(study), Path(path)
    folder = OutputFolder(path.parent, input_paths(study))
    folder.require_replaceable(path.name)
    with folder.writing() as new:
        write_study_zip(study, new / path.name, report)


def write_study_zip(study: Study, path: Path, report: Reporter) -> None:
    """Zip the inputs wherever they lie, byte for byte, with the settings, scenarios, runs and experiments."""
    members = _Contents(study).gather()
    size = sum(len(one) if isinstance(one, bytes) else one.stat().st_size for one in members.values())
    remedy = "No zip of it could be opened. Delete some runs, or copy the study's folder instead."
    refuse_above(MAX_ZIP_BYTES, size, study.settings.name, "bytes", remedy)
    refuse_above(MAX_ZIP_MEMBERS, len(members), study.settings.name, "files", remedy)
    with (
        replacing(path) as scratch,
        zipfile.ZipFile(
            scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive,
    ):
        for done, (name, content) in enumerate(members.items()):
            report(Event("Packing the study", done / len(members)))
            if isinstance(content, bytes):
                archive.writestr(str(name), content)
            else:
                archive.write(content, str(name))


def unpack_study(
    path: Path | str,
    folder: Path | str | None = None,
    *,
    library: Library | None = None,
    room_bytes: int | None = None,
) -> Study:
    """Open a zip as a new study in `folder`, or else in `library`, by default the user's own.

    `room_bytes` is the most that it may add to the disk. A refused zip leaves nothing.
    """
    path, library = Path(path), library or Library.of_user()
    if folder is not None and Path(folder).exists():
        raise InputError(f"{folder} is in the way. Give a folder that does not exist yet.")
    parent = library.folder if folder is None else Path(folder).parent
    with scratch_folder(parent) as scratch:
        files = unpack(path, scratch / "zip", room_bytes)
        found = [file for file in files if file.name == STUDY_FILE]
        if len(found) != 1:
            raise InputError(
                f"{path.name} holds {'several studies' if found else f'no {STUDY_FILE}'}. Give a zip from the "
                "Report page. For a zip of layers, create a study and add it on the Data page."
            )
        require_room_for_all(files, room_bytes, path.name)
        try:
            study = _received(found[0], path.name)
        except OSError as error:  # a file where a folder belongs, or the other way round
            if isinstance(error, DiskFullError):
                raise
            raise unreadable(path.name, "a study") from error
        except InputError as error:
            raise InputError(str(error).replace(f"{found[0].parent}{os.sep}", "")) from error
        target = library.new_folder(study.settings.name) if folder is None else Path(folder)
        study.folder.rename(target)
    return Study.open(target)


def _received(study_file: Path, zip_name: str) -> Study:
    """A study from someone else may name only its own files, or it would read and hand on the user's."""
    require_plain_records([study_file, *study_file.parent.glob(scenarios.FILE)])
    study = Study.open(study_file)

    def check(written: str) -> str:
        if not is_own_file(study, written) or ".." in PureWindowsPath(written).parts:
            raise InputError(
                f"{zip_name} names {written}, which is not in the zip. Ask for a zip made on the Report page, "
                "which takes every file along."
            )
        return written

    study.settings.dumped(check)
    scenarios.written(scenarios.read_scenarios(study), check)
    if (study.folder / _EXPERIMENTS).is_dir():
        study.results.mkdir(exist_ok=True)
        (study.folder / _EXPERIMENTS).rename(study.experiments)
    require_few_inputs(study, zip_name)
    for run in sound_runs(study):
        _confine_run(study, run.folder(study.results))
    return study


def _confine_run(study: Study, folder: Path) -> None:
    """Repeating a run, its report and `predict` all follow its paths. A folder zipped by hand has its author's."""

    def inside(written: str) -> str:
        if is_own_file(study, written, folder):
            return written
        name = PureWindowsPath(written).name
        alike = [file.path for file in study.files() if file.path and PurePosixPath(file.path).name == name]
        return f"../../{alike[0] if len(set(alike)) == 1 else _OUTSIDE / 'missing' / file_name(name)}"

    made_with = Study.open(folder / results.SETTINGS).settings
    if not made_with.models:
        raise unreadable(f"{folder.name}/{results.SETTINGS}", "a run's settings")
    write_settings(folder / results.SETTINGS, made_with.dumped(inside))
    record = provenance.read_provenance(folder).model_copy(update={"study_file": None})
    record.write(folder / provenance.FILE, indent=1)


@dataclass
class _Contents:
    """What goes into the zip, by its name there."""

    study: Study
    members: dict[PurePosixPath, Path | bytes] = field(default_factory=dict)
    _outside: dict[Path, PurePosixPath] = field(default_factory=dict)

    def gather(self) -> dict[PurePosixPath, Path | bytes]:
        study = self.study
        self._add_toml(PurePosixPath(STUDY_FILE), study.settings.written(self._take))
        if saved := scenarios.read_scenarios(study):
            self._add_toml(PurePosixPath(scenarios.FILE), scenarios.written(saved, self._take))
        for run in results.read_runs(study.results):
            self._add_run(run)
        if (study.results / results.METRICS_TABLE).is_file():
            self.members[_RESULTS / results.METRICS_TABLE] = study.results / results.METRICS_TABLE
        self.members |= _files_under(study.experiments, _EXPERIMENTS)
        return self.members

    def _take(self, written: str) -> str:
        """Take an input along with its side files, and say where it lies in the zip. Its name is kept."""
        path = Path(os.path.normpath(self.study.folder / written.replace("\\", "/")))
        if is_clutter(Path(path.name)) or ODD_NAME.search(path.name):
            raise InputError(f"{path.name} has a name that cannot be opened on every computer. Rename it.")
        files, folder = dataset_files(path).values(), self._folder_for(path.parent)
        self.members |= {folder / file.name: file for file in (path, *files)}
        return str(folder / path.name)

    def _folder_for(self, folder: Path) -> PurePosixPath:
        home = Path(os.path.normpath(self.study.folder))
        if folder.is_relative_to(home):
            inside = PurePosixPath(folder.relative_to(home).as_posix())
            taken = {_RESULTS.name, _OUTSIDE.name, _EXPERIMENTS.name}
            if not (is_clutter(inside) or ODD_NAME.search(str(inside)) or taken & set(inside.parts[:1])):
                return inside
        return self._outside.setdefault(folder, _OUTSIDE / str(len(self._outside) + 1))

    def _add_run(self, run: results.Run) -> None:
        folder = run.folder(self.study.results)
        there, made_with = _RESULTS / file_name(run.name), Study.open(folder / results.SETTINGS)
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
                file for file in alike if written not in used or provenance.Input.of(file) == used[written]
            )
            return f"../../{next(map(packed.get, same), _OUTSIDE / 'missing' / name)}"

        self._add_toml(there / results.SETTINGS, made_with.settings.dumped(from_run))
        self.members[there / provenance.FILE] = record.model_dump_json(
            indent=1, exclude={"study_file"}
        ).encode()

    def _add_toml(self, name: PurePosixPath, written: dict[str, Any]) -> None:
        self.members[name] = settings_text(written).encode()


def _files_under(folder: Path, there: PurePosixPath) -> Iterator[tuple[PurePosixPath, Path]]:
    for file in sorted(folder.rglob("*")):
        if file.is_file() and not is_clutter(relative := file.relative_to(folder)):
            yield there / relative.as_posix(), file
