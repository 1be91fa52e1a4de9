"""The dashboard's studies: one folder each, in the user's data folder."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

import platformdirs

from slopewise.errors import InputError
from slopewise.storage.atomic import atomic_write
from slopewise.storage.scratch import remove_folder, scratch_folder
from slopewise.study.folder import STUDY_FILE, Study, write_settings
from slopewise.study.settings.files import MAX_NAME_LENGTH
from slopewise.study.settings.study import StudySettings, validate_settings


@dataclass(frozen=True)
class StudyLibrary:
    """A folder of studies, in which a study's id is the name of its subfolder.

    The studies of a `confined` library may name only files inside their own folders.
    """

    folder: Path
    quota_bytes: int | None = None
    read_only: bool = False
    confined: bool = False

    @classmethod
    def of_user(cls) -> "StudyLibrary":
        """Return the library in the folder that SLOPEWISE_HOME names, or else in the user's data folder."""
        return cls(
            Path(os.environ.get("SLOPEWISE_HOME") or platformdirs.user_data_path("slopewise") / "studies")
        )

    def __contains__(self, study_id: str) -> bool:
        """Return whether there is such a study. The id comes from a URL, so it is looked up before it is followed."""
        return study_id in self._names() and (self.folder / study_id / STUDY_FILE).exists()

    def _names(self) -> list[str]:
        return [path.name for path in self.folder.glob("[!.]*")]

    def ids(self) -> list[str]:
        """List the ids of the studies, the most recently changed first."""
        existing = filter(Path.exists, (self.folder / name / STUDY_FILE for name in self._names()))
        files = sorted(existing, key=lambda file: file.stat().st_mtime, reverse=True)
        return [file.parent.name for file in files]

    def open(self, study_id: str) -> Study:
        """Open a study by its id, under the library's rules on writing and on outside files."""
        if study_id not in self:
            raise InputError("This study is no longer here. Open one from the Start page.")
        study = replace(Study.open(self.folder / study_id), read_only=self.read_only)
        if self.confined:
            _require_own_files(study)
        return study

    def new_folder(self, name: str) -> Path:
        """Return an unused path for a study of this name. Nothing is written yet."""
        slug = "-".join(re.findall("[a-z0-9]+", name.lower()))[:30] or "study"
        return self.folder / f"{slug}-{secrets.token_hex(3)}"

    def create(self, name: str) -> Study:
        """Create and save a study that has no data yet."""
        settings = validate_settings(StudySettings, {"name": name} if name.strip() else {}, "The new study")
        self.require_quota()
        study = Study(self.new_folder(name) / STUDY_FILE, settings)
        study.save()
        return study

    def copy(self, study: Study) -> Study:
        """Copy a study that holds all its files, with its runs. The copy of "A" is "A (copy)", then "A (copy 2)"."""
        self.require_quota(folder_bytes(study.folder))
        folder, original = self.new_folder(study.settings.name), _identity(study.folder)
        with atomic_write(folder, durable=True) as scratch:
            try:
                shutil.copytree(study.folder, scratch)
            finally:  # half of one snapshot and half of the next would pass for a study
                if original is None or _identity(study.folder) != original:
                    raise InputError(
                        "The study has just been withdrawn or published again. Look for it on the Start page."
                    )
            copied = Study.open(scratch)
            renamed = copied.changed(name=self._copy_name(copied.settings.name))
            write_settings(copied.path, renamed.settings.to_toml_dict())
        return self.open(folder.name)

    def _copy_name(self, name: str) -> str:
        taken = set()
        for study_id in self.ids():
            with suppress(InputError):
                taken.add(self.open(study_id).settings.name)
        tags = chain([" (copy)"], (f" (copy {number})" for number in count(2)))
        names = (name[: MAX_NAME_LENGTH - len(tag)] + tag for tag in tags)
        return next(one for one in names if one not in taken)

    def delete(self, study_id: str) -> None:
        """Delete a study. If its folder is only a link into the library, just the link is removed."""
        if study_id in self:
            folder = self.folder / study_id
            with _refusing_if_in_use():
                (Path.unlink if folder.is_symlink() else remove_folder)(folder)

    def put(self, study_id: str, folder: Path) -> None:
        """Move a study folder in under this id. One that had the id is removed last, so readers meet no gap."""
        place = self.folder / study_id
        with scratch_folder(self.folder) as scratch:
            if place.exists():
                with _refusing_if_in_use():
                    place.rename(scratch / study_id)
            folder.rename(place)

    def free_bytes(self) -> int | None:
        """Return what is left of the quota, or None if there is no quota."""
        return None if self.quota_bytes is None else max(0, self.quota_bytes - folder_bytes(self.folder))

    def require_quota(self, needed_bytes: int = 1) -> None:
        """Refuse if less than `needed_bytes` of the quota is left."""
        free = self.free_bytes()
        if self.quota_bytes is not None and free is not None and free < needed_bytes:
            raise InputError(
                f"Your workspace holds {self.quota_bytes / 1e6:,.0f} MB, and has no room for this. Delete a study "
                "on the Start page, or a run on the Compare page."
            )


def folder_bytes(folder: Path) -> int:
    """Add up the sizes of all files under a folder, without following links."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # a job's scratch file
                total += Path(parent, name).lstat().st_size
    return total


@contextmanager
def _refusing_if_in_use() -> Iterator[None]:
    """Turn the system's refusal to move a folder into a message for the user."""
    try:
        yield
    except PermissionError:  # Windows moves no folder while a file in it is open
        raise InputError(
            "A file of this study is in use, or may not be removed. Close it, or try again in a moment."
        ) from None


def _identity(folder: Path) -> int | None:
    """Return the folder's inode, which tells it from another that has taken its name, or None if it is gone."""
    try:
        return folder.stat().st_ino
    except FileNotFoundError:
        return None


def _require_own_files(study: Study) -> None:
    """Refuse a study that names a file outside its own folder."""
    home = study.folder.resolve()
    if not all((home / path).resolve().is_relative_to(home) for path in study.settings.collect_paths()):
        raise InputError(
            "This study names a file outside its own folder, which a shared server does not open."
        )
