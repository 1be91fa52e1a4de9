"""Writing a run's two maps, block by block."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.windows import Window

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer
from slopewise.geodata.writing import write_cog
from slopewise.mapping.zones import LANDSLIDE, PLAIN, ZONES, rgba, zone_codes
from slopewise.progress import Event, Reporter
from slopewise.units.base import MappedUnits, Strips, Values


def write_susceptibility(
    path: Path, units: MappedUnits, score: Callable[[Values], Values], tags: dict[str, str], report: Reporter
) -> None:
    def strips() -> Strips:
        for rows, strip in units.paint(score):
            report(Event("Mapping", rows.stop / units.grid.height))
            yield rows, strip

    write_cog(path, units.grid, strips(), tags=tags)


def write_zones(
    path: Path,
    susceptibility: Path,
    grid: Grid,
    breaks: tuple[float, ...],
    tags: dict[str, str],
    *,
    landslides: Layer | None,
    unit_labels: Layer | None,
) -> dict[int, float]:
    """Cut the scores into zones and return each zone's area in km². A mapped landslide is never "low"."""
    cells = np.zeros(len(ZONES) + 1, np.int64)

    def strips() -> Iterator[tuple[slice, NDArray[np.uint8]]]:
        with rasterio.open(susceptibility) as scores:
            for rows in grid.strips():
                codes = zone_codes(scores.read(1, window=Window.from_slices(rows, (0, grid.width))), breaks)
                if unit_labels:
                    codes[unit_labels.read(rows) == 0] = PLAIN.code
                if landslides:
                    codes[np.isfinite(landslides.read(rows))] = LANDSLIDE.code
                cells[:] += np.bincount(codes.ravel(), minlength=len(cells))
                yield rows, codes

    colours = {zone.code: rgba(zone.colour) for zone in ZONES}
    legend = {f"ZONE_{zone.code}": zone.name for zone in ZONES}
    write_cog(path, grid, strips(), dtype="uint8", nodata=0, colours=colours, tags=tags | legend)
    return {zone.code: float(cells[zone.code] * grid.cell_m**2 / 1e6) for zone in ZONES}
