"""The stored record of what a run was made from and with."""

from pathlib import Path, PureWindowsPath

from pydantic import BaseModel

from slopewise.storage.digests import file_hash
from slopewise.study.records import Record
from slopewise.study.settings.study import StudySettings

PROVENANCE_FILE = "provenance.json"


class InputChecksum(BaseModel):
    file: str
    bytes: int
    sha256: str

    @classmethod
    def from_path(cls, path: Path) -> "InputChecksum":
        return cls(file=path.name, bytes=path.stat().st_size, sha256=file_hash(path))


class Provenance(Record):
    """`study_file` is the only field that speaks of the author's computer, and is never handed on."""

    study_file: Path | None = None
    seed: int
    versions: dict[str, str]
    inputs: list[InputChecksum]
    threshold_m2: float | None  # at which slope units were cut, however it was chosen
    smoothing_m: float = 0.0  # of the DEM that terrain was measured on, likewise
    ranges: dict[str, tuple[float, float]]  # of each continuous factor, in the final model's samples

    def inputs_by_path(self, made_with: StudySettings) -> dict[str, InputChecksum]:
        """By the paths in the run's own settings, which name the files in the same order. Names may repeat."""
        waiting, found = list(self.inputs), {}
        for path in dict.fromkeys(file.path for file in made_with.files_by_key().values() if file.path):
            if alike := [one for one in waiting if one.file == PureWindowsPath(path).name]:
                found[path] = waiting.pop(waiting.index(alike[0]))
        return found


def read_provenance(folder: Path) -> Provenance:
    return Provenance.read(folder / PROVENANCE_FILE)
