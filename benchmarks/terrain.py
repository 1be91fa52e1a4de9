"""Slope, aspect and both curvatures of 9.55M cells, beside GRASS's r.slope.aspect.

Each side starts from the DEM in its own format on disk and ends with four float32 rasters on disk. Importing
the DEM and starting Python or GRASS are not timed. Our layers are uncompressed, which GRASS's cannot be,
so it runs with its default compressor and its lightest, on one core and on all. Its best time is the one
compared. Each repeat, on both sides, includes removing the files of the one before.
"""

import os
import shutil
import tempfile
from itertools import product
from pathlib import Path

import rasterio

from benchmarks.common import best_of, everest, grass_location
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import write_layer
from slopewise.storage.cache import Cache
from slopewise.terrain.derive import derive_terrain

CELL_M = 34
FACTORS = ("slope", "aspect", "plan_curvature", "profile_curvature")
GRASS = ("r.slope.aspect", "elevation=dem", "slope=s", "aspect=a", "tcurvature=t", "pcurvature=p")
REPEATS = 5
TARGET = 3


def time_ours(dem_file: Path, folder: Path) -> float:
    """Return Slopewise's best time for the four factors, from an empty cache."""
    with rasterio.open(dem_file) as dataset:
        grid = Grid(str(dataset.crs), dataset.bounds.left, dataset.bounds.top, CELL_M, *dataset.shape[::-1])
        heights = dataset.read(1, masked=True).filled(float("nan"))
    dem = write_layer(folder / "dem.tif", grid, [(slice(None), heights)])
    print(f"{grid.size / 1e6:.2f}M cells, best of {REPEATS}")
    cache = Cache(folder / "cache")

    def derive_afresh() -> None:
        shutil.rmtree(cache.folder, ignore_errors=True)
        derive_terrain(dem, FACTORS, cache)

    return best_of(REPEATS, derive_afresh)


def time_grass(dem_file: Path) -> dict[str, float]:
    """Return GRASS's best time for each compressor and number of cores."""
    seconds = {}
    with grass_location(dem_file) as grass:
        for compressor, cores in product(("ZSTD", "LZ4"), sorted({1, os.cpu_count() or 1})):
            seconds[f"GRASS, compression {compressor}, nprocs={cores}"] = grass.time(
                *GRASS, f"nprocs={cores}", repeats=REPEATS, GRASS_COMPRESSOR=compressor
            )
    return seconds


def main() -> None:
    """Print both sides' times and their ratio."""
    with tempfile.TemporaryDirectory() as folder:
        dem_file = everest(CELL_M, Path(folder))
        ours, grass = time_ours(dem_file, Path(folder)), time_grass(dem_file)
    for name, seconds in {**grass, "Slopewise": ours}.items():
        print(f"{name:<36}{seconds:6.2f} s")
    print(f"{min(grass.values()) / ours:.1f}x the speed of GRASS at its best (target: {TARGET}x)")


if __name__ == "__main__":
    main()
