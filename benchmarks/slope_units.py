"""Slope units beside GRASS's r.watershed: time, memory and uniformity of aspect.

Run with ``python -m benchmarks.slope_units``.
"""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray

from benchmarks.common import REAL_DATA, Grass, best_of, everest, grass_location
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, write_layer
from slopewise.storage.cache import Cache
from slopewise.terrain.derive import derive_terrain
from slopewise.units.polygons import polygonize_units
from slopewise.units.settings import SlopeUnitSettings
from slopewise.units.slope_units import cut_slope_units
from slopewise.units.warmup import compile_kernels
from slopewise.units.zonal import zonal_statistics

METHODS = SlopeUnitSettings("half_basins"), SlopeUnitSettings("overlay")
THRESHOLDS_CELLS = 50, 100, 200, 400, 800, 1600
REPEATS = 3


def as_layer(path: Path, folder: Path) -> Layer:
    """Write the DEM as a layer on exactly its own cells, which are the ones that GRASS sees."""
    with rasterio.open(path) as dem:
        grid = Grid(None, dem.bounds.left, dem.bounds.top, dem.res[0], dem.width, dem.height)
        heights = dem.read(1, masked=True).astype(np.float32).filled(np.nan)
    return write_layer(folder / f"layer-{path.name}", grid, [(slice(None), heights)])


def watershed(threshold_cells: int) -> list[str]:
    """Return the GRASS command that makes half-basins at this threshold."""
    return ["r.watershed", "-s", "elevation=dem", f"threshold={threshold_cells}", "half_basin=halves"]


def grass_half_basins(grass: Grass, threshold_cells: int, folder: Path) -> NDArray[np.int32]:
    """Return GRASS's half-basins by cell number, with 0 where it leaves ground along the edges in no basin."""
    grass.run(*watershed(threshold_cells))
    grass.run("r.out.bin", "-i", "input=halves", f"output={folder / 'halves.bin'}", "null=0", "bytes=4")
    return np.fromfile(folder / "halves.bin", np.int32)


def aspect_variance(labels: NDArray, aspect_deg: NDArray) -> float:
    """Return the circular variance within units, weighted by area, computed without the engine's help."""
    radians = np.radians(aspect_deg.astype(np.float64))
    east, north = (np.bincount(labels.astype(np.int64), part(radians)) for part in (np.sin, np.cos))
    return float(1 - np.hypot(east, north).sum() / labels.size)


def uniformity(path: Path, thresholds_cells: tuple[int, ...], folder: Path) -> list[list[tuple[int, float]]]:
    """Return, for each threshold, the count and variance of GRASS's units and then of each method's at that count.

    All are measured on the cells that GRASS puts in a basin.
    """
    dem, cache = as_layer(path, folder), Cache(folder / "uniformity")
    aspect = derive_terrain(dem, ["aspect"], cache)["aspect"].read().ravel()
    rows = []
    with grass_location(path) as grass:
        for threshold_cells in thresholds_cells:
            theirs = grass_half_basins(grass, threshold_cells, folder)
            shared = (theirs > 0) & ~np.isnan(aspect)
            count = np.unique(theirs[shared]).size
            ours = [cut_slope_units(dem, SlopeUnitSettings(m.method, count=count), cache) for m in METHODS]
            labellings = [theirs[shared], *(units.labels.read().ravel()[shared] for units in ours)]
            rows.append(
                [(np.unique(each).size, aspect_variance(each, aspect[shared])) for each in labellings]
            )
    return rows


def cut_at(dem: Layer, settings: SlopeUnitSettings, cache: Cache, *thresholds_cells: int) -> None:
    """Cut slope units at each of the thresholds."""
    for cells in thresholds_cells:
        cut_slope_units(dem, SlopeUnitSettings(settings.method, cells * dem.grid.cell_m**2), cache)


def from_cold(work: Callable[[Cache], object]) -> None:
    """Call `work` with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        work(Cache(Path(folder)))


def six_scales(dem: Layer, settings: SlopeUnitSettings, cache: Cache) -> None:
    """Cut slope units at all of `THRESHOLDS_CELLS`."""
    cut_at(dem, settings, cache, *THRESHOLDS_CELLS)


def peak_gb(dem: Layer, settings: SlopeUnitSettings) -> float:
    """Cut six scales from an empty cache, and return this process's peak memory."""
    from_cold(partial(six_scales, dem, settings))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )


def warm_up_seconds() -> float:
    """Return the seconds that compiling or loading the kernels takes."""
    start = time.perf_counter()
    compile_kernels()
    return time.perf_counter() - start


def in_new_process(work: Callable[[], float]) -> float:
    """Return the result of `work` from a fresh process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work).result()


def compare_speed(path: Path, folder: Path) -> None:
    """Print the times of six scales in GRASS and by each method, and of zonal statistics and outlines."""
    dem = as_layer(path, folder)
    with grass_location(path) as grass:
        theirs = sum(grass.time(*watershed(cells), repeats=REPEATS) for cells in THRESHOLDS_CELLS)
    print(f"Six scales on {dem.grid.size / 1e6:.2f}M cells, from an empty cache to six files")
    print(f"  r.watershed  {theirs:.2f} s")
    cache = Cache(folder / "speed")
    for settings in METHODS:
        ours = best_of(REPEATS, partial(from_cold, partial(six_scales, dem, settings)))
        cut_at(dem, settings, cache, 1000)
        further = max(best_of(1, partial(cut_at, dem, settings, cache, cells)) for cells in THRESHOLDS_CELLS)
        automatic = best_of(1, partial(cut_slope_units, dem, settings, cache))
        print(
            f"  {settings.method:12} {ours:.2f} s, {theirs / ours:.1f}x faster (target 4x); slowest further "
            f"scale {further:.2f} s (target 0.5); automatic scale {automatic:.2f} s"
        )
    units = cut_slope_units(dem, SlopeUnitSettings(count=70_000), cache)
    layers = derive_terrain(dem, ["elevation", "slope", "aspect"], cache)
    print(
        f"{units.count:,} units: three factors {best_of(1, partial(zonal_statistics, units, layers, cache)):.2f} s, "
        f"outlines {best_of(1, partial(polygonize_units, units)):.2f} s"
    )


def main() -> None:
    """Print the figures for compiling, memory, speed and uniformity."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "compiled")
        first, second = in_new_process(warm_up_seconds), in_new_process(warm_up_seconds)
        print(f"Compiling: {first:.1f} s on first use, {second:.2f} s in any later process")

        # Before this process grows: on Linux a child's peak starts from its parent's.
        large = as_layer(everest(34, folder), folder)
        for settings in METHODS:
            peak = in_new_process(partial(peak_gb, large, settings))
            print(f"Memory, {large.grid.size / 1e6:.2f}M cells, {settings.method}: {peak:.2f} GB (target 2)")

        compile_kernels()
        path = everest(56, folder)
        compare_speed(path, folder)

        print("Circular variance of aspect (units) for r.watershed, half_basins and overlay; lower is better")
        for place, dem in {"Balakot": REAL_DATA / "balakot" / "AW3D30.tif", "Everest": path}.items():
            for row in uniformity(dem, (100, 400, 1600), folder):
                print(f"  {place}", *(f"{variance:.3f} ({count:,})".ljust(16) for count, variance in row))


if __name__ == "__main__":
    main()
