"""Where uploaded files go in a study's folder: a new numbered batch under `files/`, or an earlier dataset's."""

import filecmp
import re
import shutil
from collections.abc import Collection, Sequence
from itertools import groupby
from pathlib import Path

from slopewise.geodata.formats import dataset_stem, is_optional_sidecar, is_required_file, is_sidecar
from slopewise.storage.integrity import fsync_path

_HOME = "files"


class UploadBatch:
    """The files of one upload, which wait in `scratch`. The datasets at `in_use` are never altered.

    A side file that would alter one, such as a late .prj, joins a copy of it in the new batch.
    """

    def __init__(self, study_folder: Path, scratch: Path, in_use: Collection[Path]) -> None:
        self.study_folder, self.scratch, self.in_use = study_folder, scratch, in_use
        home = study_folder / _HOME
        numbers = sorted(int(one.name) for one in home.glob("*") if re.fullmatch("[0-9]{1,9}", one.name))
        self.folder = home / str(max(numbers, default=0) + 1)
        self.earlier = [home / str(number) for number in reversed(numbers)]
        self.copies: dict[Path, Path] = {}  # each new file in `scratch`, with the earlier file that it copies
        self.moves: dict[Path, Path] = {}  # the files that belong to an earlier dataset, with their places

    def plan(self, arrived: Sequence[Path]) -> None:
        """Fill `copies` and `moves`. Nothing is written yet."""
        for _, group in groupby(sorted(arrived, key=_family), _family):
            # What the dataset cannot be read without comes last, so a kill never leaves it readable but incomplete.
            self._plan_dataset(sorted(group, key=lambda file: is_required_file(file.name)))

    def commit(self) -> list[Path]:
        """Put the files in their places, and return the main files that the upload brought or bears on.

        The new batch appears in one step.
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
        sides = [place for place in self.moves.values() if is_sidecar(place.name)]
        joined = [main for side in sides for main in _read_with([side], _dataset_in(side.parent, side))]
        brought = _main_files([*self.moves.values(), *kept])
        families = set(map(_family, brought))
        return brought + [main for main in joined if _family(main) not in families]

    def _plan_dataset(self, files: list[Path]) -> None:
        has_main = bool(_main_files(files))
        folders = self._folders_of(files[0], has_main)
        for folder in folders if has_main else folders[:1]:
            if all(_is_in(folder, file) for file in files):
                self.moves |= {file: folder / file.name for file in files}
                return
        if not folders:
            return
        folder, new = folders[0], [file for file in files if not _is_in(folders[0], file)]
        there = _dataset_in(folder, files[0])
        mains, taken = _main_files(there), {file.name.lower() for file in there}
        if mains and _main_files(new):
            return  # another version, or another format, which must not share or bring a .prj
        altered = _read_with(new, mains)
        used = [main for main in altered if main in self.in_use]
        clashes = [file for file in new if file.name.lower() in taken]
        if not (used or clashes):
            if folder.is_relative_to(self.folder.parent):
                self.moves |= {file: folder / file.name for file in files}
        elif altered and not any(is_required_file(file.name) for file in clashes):
            given = {file.name.lower() for file in files}
            parts = [file for file in there if file in (used or altered) or file not in mains]
            self.copies |= {
                files[0].with_name(one.name): one for one in parts if one.name.lower() not in given
            }

    def _folders_of(self, file: Path, has_main: bool) -> list[Path]:
        """The folders that hold an earlier dataset of this name, the newest first.

        Side files that come alone may be meant for one in any folder, as long as there is no doubt which.
        """
        inside = file.parent.relative_to(self.scratch)
        folders = [root / inside for root in (*self.earlier, self.study_folder)]
        if (folders := [folder for folder in folders if _dataset_in(folder, file)]) or has_main:
            return folders
        for known in self.in_use, _main_files(_files_under(self.folder.parent)):
            if found := {main.parent for main in known if dataset_stem(main.name) == dataset_stem(file.name)}:
                return list(found) if len(found) == 1 else []
        return []


def _family(file: Path) -> tuple[Path, str]:
    return file.parent, dataset_stem(file.name)


def _files_under(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_file, folder.rglob("*")))


def _main_files(files: Sequence[Path]) -> list[Path]:
    return [file for file in files if not is_sidecar(file.name)]


def _read_with(sides: Sequence[Path], files: Sequence[Path]) -> list[Path]:
    """Those main files among `files` whose meaning one of `sides` can change."""
    return [main for main in _main_files(files) if any(is_optional_sidecar(one.name, main) for one in sides)]


def _dataset_in(folder: Path, like: Path) -> list[Path]:
    """The main and side files in `folder` that share a stem with `like`."""
    stem = dataset_stem(like.name)
    return [file for file in folder.glob("*") if dataset_stem(file.name) == stem and file.is_file()]


def _is_in(folder: Path, file: Path) -> bool:
    """Whether `folder` holds a file of the same name and content."""
    return (folder / file.name).is_file() and filecmp.cmp(file, folder / file.name, shallow=False)
