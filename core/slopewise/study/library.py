"""The dashboard's studies: one folder each, in the user's data folder."""

import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from slopewise.errors import InputError
from slopewise.study.folder import STUDY_FILE, Study
from slopewise.study.settings import StudySettings, checked


@dataclass(frozen=True)
class Library:
    """A study's id is the name of its folder."""

    folder: Path

    @classmethod
    def of_user(cls) -> "Library":
        """The folder that SLOPEWISE_HOME names, else the user's own data folder."""
        return cls(
            Path(os.environ.get("SLOPEWISE_HOME") or platformdirs.user_data_path("slopewise") / "studies")
        )

    def ids(self) -> list[str]:
        """The most recently changed first."""
        files = sorted(
            self.folder.glob(f"*/{STUDY_FILE}"), key=lambda file: file.stat().st_mtime, reverse=True
        )
        return [file.parent.name for file in files]

    def open(self, study_id: str) -> Study:
        if study_id not in self.ids():
            raise InputError("This study is not on this computer. Open one from the Start page.")
        return Study.open(self.folder / study_id)

    def new_folder(self, name: str) -> Path:
        """An unused place for a study. Nothing is written yet."""
        slug = "-".join(re.findall("[a-z0-9]+", name.lower()))[:30] or "study"
        return self.folder / f"{slug}-{secrets.token_hex(3)}"

    def create(self, name: str) -> Study:
        settings = checked(StudySettings, {"name": name} if name.strip() else {}, "The new study")
        study = Study(self.new_folder(name) / STUDY_FILE, settings)
        study.save()
        return study
