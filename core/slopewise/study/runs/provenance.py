"""The stored record of the input files and the software that made a run."""

from pathlib import Path, PureWindowsPath

from pydantic import BaseModel

from slopewise.storage.digests import file_hash
from slopewise.study.records import Record
from slopewise.study.settings.study import StudySettings

PROVENANCE_FILE = "provenance.json"


class InputChecksum(BaseModel):
    """The name, size and SHA-256 of one input file."""

    file: str
    bytes: int
    sha256: str

    @classmethod
    def from_path(cls, path: Path) -> "InputChecksum":
        return cls(file=path.name, bytes=path.stat().st_size, sha256=file_hash(path))


class Provenance(Record):
    """The inputs, seed and library versions of a run, and the ranges of the factors that it was trained on.

    `study_file` is the only field that tells anything of the author's computer, and is left out of every export.
    """

    study_file: Path | None = None
    seed: int
    versions: dict[str, str]
    inputs: list[InputChecksum]
    threshold_m2: float | None  # the catchment area at which slope units were cut, whether given or chosen
    sliver_m2: float | None = None  # their smallest size, unless it was the threshold's default
    smoothing_m: float = 0.0  # the smoothing of the DEM that terrain was measured on, whether given or chosen
    ranges: dict[str, tuple[float, float]]  # of each continuous factor, in the final model's samples

    def inputs_by_path(self, made_with: StudySettings) -> dict[str, InputChecksum]:
        """Match each path in the run's own settings to its checksum.

        Two files may share a name, so they are matched in order: the settings list them as the record does.
        """
        unmatched, by_path = list(self.inputs), {}
        for path in dict.fromkeys(file.path for file in made_with.files_by_key().values() if file.path):
            if same_name := [one for one in unmatched if one.file == PureWindowsPath(path).name]:
                by_path[path] = unmatched.pop(unmatched.index(same_name[0]))
        return by_path


def read_provenance(folder: Path) -> Provenance:
    """Read the provenance of the run in a folder."""
    return Provenance.read(folder / PROVENANCE_FILE)
