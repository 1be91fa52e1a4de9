"""What the benchmarks share: the DEM, the clock and GRASS."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import rasterio
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT
from rasterio.warp import calculate_default_transform

REAL_DATA = Path(os.environ.get("SLOPEWISE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def everest(cell_m: float, folder: Path) -> Path:
    """Write the SRTM tile of Everest, warped to UTM with cubic resampling: 3.52M cells at 56 m, 9.55M at 34 m."""
    tile, path = REAL_DATA / "dem" / "N27E086.hgt", folder / f"everest-{cell_m:g}.tif"
    if not tile.is_file():
        raise SystemExit(f"This benchmark needs the SRTM tile {tile}. Set SLOPEWISE_TEST_DATA.")
    with rasterio.open(tile) as source:
        transform, width, height = calculate_default_transform(
            source.crs, "EPSG:32645", source.width, source.height, *source.bounds, resolution=cell_m
        )
        profile = {"crs": "EPSG:32645", "transform": transform, "width": width, "height": height}
        with (
            WarpedVRT(source, resampling=Resampling.cubic, dtype="float32", **profile) as warped,
            rasterio.open(path, "w", count=1, dtype="float32", nodata=source.nodata, **profile) as target,
        ):
            target.write(warped.read())
    return path


def best_of(repeats: int, work: Callable[[], object]) -> float:
    """Return the wall-clock seconds of the fastest of `repeats` calls."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


@dataclass(frozen=True)
class Grass:
    """A GRASS location whose modules are called directly, so that no timing includes GRASS's start-up."""

    environment: dict[str, str]

    def run(self, *command: str, **variables: str) -> str:
        """Run one module, with any more environment `variables`, and return what it printed."""
        environment = self.environment | variables
        return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout

    def time(self, *command: str, repeats: int = 1, **variables: str) -> float:
        """Return the seconds of the fastest of `repeats` runs of one module."""
        return best_of(repeats, lambda: self.run(*command, **variables))


@contextmanager
def grass_location(dem: Path) -> Iterator[Grass]:
    """Yield a temporary location, with `dem` imported as the raster ``dem`` and the region set to it."""
    if not shutil.which("grass"):
        raise SystemExit("This benchmark needs GRASS (Debian's grass-core) on the path.")
    base = subprocess.check_output(["grass", "--config", "path"], text=True).strip()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["grass", "-c", dem, "-e", Path(folder, "location")], check=True, capture_output=True)
        settings = Path(folder, "gisrc")
        settings.write_text(f"GISDBASE: {folder}\nLOCATION_NAME: location\nMAPSET: PERMANENT\n")
        grass = Grass(
            {
                **os.environ,
                "GISBASE": base,
                "GISRC": str(settings),
                "GRASS_OVERWRITE": "1",
                "GRASS_VERBOSE": "0",
                "PATH": os.pathsep.join([f"{base}/bin", f"{base}/scripts", os.environ["PATH"]]),
                "LD_LIBRARY_PATH": f"{base}/lib",
            }
        )
        grass.run("r.in.gdal", f"input={dem}", "output=dem")
        grass.run("g.region", "raster=dem")
        yield grass
