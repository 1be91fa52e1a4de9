"""Small simulated samples and files for tests."""

import shutil

import numpy as np
import rasterio
from affine import Affine

from slopewise.geodata.factor import Factor
from slopewise.sampling.samples import LandslideSites, build_samples
from slopewise.study.folder import Study
from slopewise.units.regions import TableUnits

FACTORS = (
    Factor("slope"),
    Factor("noise"),
    Factor("aspect", "circular"),
    Factor("rock", "categorical", tuple("abcd")),
)


def make_samples(values, counts, xy=None, factors=FACTORS, area_m2=None):
    """One row for each row given, with the landslides first."""
    hit = np.flatnonzero(counts)
    area_m2 = np.ones(len(counts)) if area_m2 is None else area_m2
    rows = TableUnits(factors, np.float32(values), xy, area_m2, np.ones(len(counts), bool))
    sites = LandslideSites(hit, np.arange(len(hit)), np.float64(counts[hit]), None if xy is None else xy[hit])
    return build_samples(rows, sites, seed=0)


def simulated_samples(count=900, seed=0, signal=2.0, with_coordinates=True):
    """Landslides follow slope and rock, as strongly as `signal` says; about a quarter of the rows have one."""
    rng = np.random.default_rng(seed)
    values = np.column_stack(
        [*rng.normal(size=(2, count)), rng.uniform(0, 360, count), rng.integers(4, size=count)]
    )
    logit = signal * (values[:, 0] + 0.5 * (values[:, 3] == 1)) - 1 - signal / 3
    counts = rng.random(count) < 1 / (1 + np.exp(-logit))
    return make_samples(values, counts, rng.uniform(0, 10_000, (count, 2)) if with_coordinates else None)


def copy_study_to(folder, tmp_path, **changes):
    study = Study.open(shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copyfile)).changed(
        **changes
    )
    study.folder.chmod(0o755)
    study.save()
    return study


def write_raster_like(template, path, change, shift_m=0):
    """A raster on another's grid, made from its values, and perhaps moved east."""
    with rasterio.open(template) as source:
        values = np.float32(change(source.read(1).astype(np.float32)))
        placed = {"crs": source.crs, "transform": Affine.translation(shift_m, 0) @ source.transform}
    height, width = values.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, 1, dtype="float32", nodata=np.nan, **placed
    ) as target:
        target.write(values, 1)
    return path
