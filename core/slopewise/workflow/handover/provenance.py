"""What a run was made from and with, written while it is trained: later, files and libraries may be others."""

import platform
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

import numpy as np
import rasterio
from pydantic import BaseModel

from slopewise.geodata.source import content_hash
from slopewise.study.folder import Study
from slopewise.study.records import Record

if TYPE_CHECKING:
    from slopewise.workflow.trained import Trained

FILE = "provenance.json"

# The libraries whose version can change a score or a map.
_LIBRARIES = "slopewise torch numpy scipy scikit-learn numba pandas rasterio geopandas shapely pyproj"


class Input(BaseModel):
    file: str
    bytes: int
    sha256: str

    @classmethod
    def of(cls, path: Path) -> "Input":
        return cls(file=path.name, bytes=path.stat().st_size, sha256=content_hash(path))


class Provenance(Record):
    """`study_file` is the only field that speaks of the author's computer, and is never handed on."""

    study_file: Path | None = None
    seed: int
    versions: dict[str, str]
    inputs: list[Input]
    threshold_m2: float | None  # at which slope units were cut, however it was chosen
    ranges: dict[str, tuple[float, float]]  # of each continuous factor, in the final model's samples

    def inputs_by_path(self, made_with: Study) -> dict[str, Input]:
        """By the paths in the run's own settings, which name the files in the same order. Names may repeat."""
        waiting, found = list(self.inputs), {}
        for path in dict.fromkeys(file.path for file in made_with.files() if file.path):
            if alike := [one for one in waiting if one.file == PureWindowsPath(path).name]:
                found[path] = waiting.pop(waiting.index(alike[0]))
        return found


def save_provenance(trained: "Trained", folder: Path) -> None:
    prepared = trained.prepared
    study, samples, unit_map = prepared.study, prepared.samples, prepared.built.unit_map
    paths = dict.fromkeys(path for file in study.files() for path in study.source(file).files())
    provenance = Provenance(
        study_file=study.path,
        seed=study.settings.seed,
        versions={
            **{name: version(name) for name in _LIBRARIES.split()},
            "GDAL": rasterio.__gdal_version__,
            "Python": platform.python_version(),
            "System": f"{platform.system()} {platform.machine()}",
        },
        inputs=list(map(Input.of, paths)),
        threshold_m2=unit_map.threshold_m2 if unit_map else None,
        ranges={
            factor.name: (float(np.nanmin(values)), float(np.nanmax(values)))
            for factor, values in zip(samples.factors, samples.values[trained.rows].T, strict=True)
            if factor.scale == "continuous" and np.isfinite(values).any()
        },
    )
    provenance.write(folder / FILE, indent=1)


def read_provenance(folder: Path) -> Provenance:
    return Provenance.read(folder / FILE)
