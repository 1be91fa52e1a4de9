"""Recording a run's input files and library versions while it is trained, since they may change later."""

import platform
from importlib.metadata import version
from pathlib import Path

import numpy as np
import rasterio

from slopewise.study.runs.provenance import PROVENANCE_FILE, InputChecksum, Provenance
from slopewise.workflow.runs.trained import TrainedRun

# The libraries whose version can change a score or a map.
_LIBRARIES = "slopewise torch numpy scipy scikit-learn numba pandas rasterio geopandas shapely pyproj"


def save_provenance(trained: TrainedRun, folder: Path) -> None:
    """Write the checksums of a run's inputs, the library versions and the factors' training ranges into its folder."""
    prepared = trained.prepared
    study, samples, unit_map = prepared.study, prepared.samples, prepared.scored_study.study_units.unit_map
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
        inputs=list(map(InputChecksum.from_path, paths)),
        threshold_m2=unit_map.threshold_m2 if unit_map else None,
        sliver_m2=unit_map.sliver_m2 if unit_map else None,
        smoothing_m=prepared.layers.smoothing_m if prepared.layers else 0.0,
        ranges={
            factor.name: (float(np.nanmin(values)), float(np.nanmax(values)))
            for factor, values in zip(samples.factors, samples.values[trained.training_rows].T, strict=True)
            if factor.scale == "continuous" and np.isfinite(values).any()
        },
    )
    provenance.write(folder / PROVENANCE_FILE, indent=1)
