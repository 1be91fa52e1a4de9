"""Where uploaded files go in a study's folder: a new numbered batch under `files/`, or an earlier dataset's."""

import filecmp
import re
import shutil
from collections.abc import Collection, Sequence
from itertools import groupby
from pathlib import Path

from slopewise.geodata.formats import dataset_stem, is_optional_sidecar, is_required_file, is_sidecar
from slopewise.storage.integrity import fsync_path

_UPLOADS_DIR = "files"


class UploadBatch:
    """The files of one upload, which wait in `scratch` until they are moved into the study.

    The datasets at the paths `in_use` are never altered. A side file that would alter one, such as a .prj that
    is uploaded late, joins a copy of that dataset in the new batch.
    """

    def __init__(self, study_folder: Path, scratch: Path, in_use: Collection[Path]) -> None:
        self.study_folder, self.scratch, self.in_use = study_folder, scratch, in_use
        uploads = study_folder / _UPLOADS_DIR
        numbers = sorted(int(one.name) for one in uploads.glob("*") if re.fullmatch("[0-9]{1,9}", one.name))
        self.folder = uploads / str(max(numbers, default=0) + 1)
        self.earlier = [uploads / str(number) for number in reversed(numbers)]
        self.copies: dict[Path, Path] = {}  # each new file in `scratch`, with the earlier file that it copies
        self.moves: dict[Path, Path] = {}  # the files that belong to an earlier dataset, with their places

    def plan(self, arrived: Sequence[Path]) -> None:
        """Decide where each file goes, by filling `copies` and `moves`. Nothing is written yet."""
        for _, group in groupby(sorted(arrived, key=_dataset_key), _dataset_key):
            # Required files are moved last, so that a kill never leaves a dataset readable but incomplete.
            self._plan_dataset(sorted(group, key=lambda file: is_required_file(file.name)))

    def commit(self) -> list[Path]:
        """Put the files in their places, and return the main files that the upload brought or affects.

        The folder of the new batch appears at one rename.
        """
        for copy, original in self.copies.items():
            shutil.copyfile(original, copy)
        fsync_path(self.scratch)
        for file, place in self.moves.items():
            if place.exists():
                file.unlink()
            else:
                file.rename(place)
        kept = [self.folder / file.relative_to(self.scratch) for file in _files_under(self.scratch)]
        if kept:
            self.folder.parent.mkdir(exist_ok=True)
            self.scratch.rename(self.folder)
        sidecars = [place for place in self.moves.values() if is_sidecar(place.name)]
        joined = [
            main for one in sidecars for main in _affected_by([one], _dataset_files_in(one.parent, one))
        ]
        brought = _main_files([*self.moves.values(), *kept])
        datasets = set(map(_dataset_key, brought))
        return brought + [main for main in joined if _dataset_key(main) not in datasets]

    def _plan_dataset(self, files: list[Path]) -> None:
        """Decide whether the files of one dataset join an earlier dataset, join a copy of it, or stand alone.

        Files that are in neither `moves` nor `copies` afterwards go into the new batch as they are.
        """
        has_main = bool(_main_files(files))
        folders = self._folders_of(files[0], has_main)
        for folder in folders if has_main else folders[:1]:
            if all(_has_identical_file(folder, file) for file in files):
                self.moves |= {file: folder / file.name for file in files}
                return
        if not folders:
            return
        folder, new = folders[0], [file for file in files if not _has_identical_file(folders[0], file)]
        existing = _dataset_files_in(folder, files[0])
        mains, taken = _main_files(existing), {file.name.lower() for file in existing}
        if mains and _main_files(new):
            return  # another version, or another format, which must not share or bring a .prj
        altered = _affected_by(new, mains)
        used = [main for main in altered if main in self.in_use]
        clashes = [file for file in new if file.name.lower() in taken]
        if not (used or clashes):
            if folder.is_relative_to(self.folder.parent):
                self.moves |= {file: folder / file.name for file in files}
        elif altered and not any(is_required_file(file.name) for file in clashes):
            given = {file.name.lower() for file in files}
            parts = [file for file in existing if file in (used or altered) or file not in mains]
            self.copies |= {
                files[0].with_name(one.name): one for one in parts if one.name.lower() not in given
            }

    def _folders_of(self, file: Path, has_main: bool) -> list[Path]:
        """List the folders that hold an earlier dataset of this file's name, the newest first.

        Side files that come alone may belong to a dataset in any folder, as long as only one folder has such a
        dataset.
        """
        inside = file.parent.relative_to(self.scratch)
        folders = [root / inside for root in (*self.earlier, self.study_folder)]
        if (folders := [folder for folder in folders if _dataset_files_in(folder, file)]) or has_main:
            return folders
        for known in self.in_use, _main_files(_files_under(self.folder.parent)):
            if parents := {
                main.parent for main in known if dataset_stem(main.name) == dataset_stem(file.name)
            }:
                return list(parents) if len(parents) == 1 else []
        return []


def _dataset_key(file: Path) -> tuple[Path, str]:
    """Return what the main and side files of one dataset share: their folder and their stem."""
    return file.parent, dataset_stem(file.name)


def _files_under(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_file, folder.rglob("*")))


def _main_files(files: Sequence[Path]) -> list[Path]:
    return [file for file in files if not is_sidecar(file.name)]


def _affected_by(sidecars: Sequence[Path], files: Sequence[Path]) -> list[Path]:
    """List the main files among `files` whose meaning one of the `sidecars` can change."""
    return [
        main for main in _main_files(files) if any(is_optional_sidecar(one.name, main) for one in sidecars)
    ]


def _dataset_files_in(folder: Path, like: Path) -> list[Path]:
    """List the main and side files in `folder` that share a stem with `like`."""
    stem = dataset_stem(like.name)
    return [file for file in folder.glob("*") if dataset_stem(file.name) == stem and file.is_file()]


def _has_identical_file(folder: Path, file: Path) -> bool:
    """Return whether `folder` holds a file of the same name and content."""
    return (folder / file.name).is_file() and filecmp.cmp(file, folder / file.name, shallow=False)
