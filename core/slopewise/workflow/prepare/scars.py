"""Keeping the scars that a fine DEM shows out of a study's terrain factors, by smoothing the DEM."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from slopewise.geodata.inventory.landslides import Inventory
from slopewise.geodata.layer import Layer
from slopewise.geodata.read.raster_file import open_raster
from slopewise.geodata.read.rasters import align_raster
from slopewise.study.folder import Study
from slopewise.terrain.scars import MAX_SCAR_CELL_M, scar_smoothing_sigma_m
from slopewise.text import format_metres
from slopewise.workflow.prepare.inventories import read_inventories

_FINE_CELL_M = 7.0
# A study whose cells are wider than its fine DEM's looks for scars on cells of about this size, if memory allows.
_DETECTION_CELL_M, _MAX_DETECTION_CELLS = 2.0, 50_000_000
_RESAMPLING_SIGMA_CELLS = 0.3  # resampling has already smoothed this much


def dem_smoothing_m(study: Study, dem: Layer, training: Inventory) -> float:
    """Return the sigma in metres by which to smooth the DEM before terrain is measured on it, or 0 for none.

    The whole DEM is smoothed alike. Smoothing only the landslides would leave a trace on them, and could not be
    repeated on an area with no inventory.
    """
    settings = study.settings
    if settings.corrections.smoothing_m is not None:
        return settings.corrections.smoothing_m
    if not (settings.corrections.hide_scars and training.count and settings.terrain_factors):
        return 0.0

    def measure(path: Path) -> None:
        path.write_text(str(_measure_smoothing_m(study, dem, training)))

    key = dem.path.name, training.footprint.path.name, training.cells.tolist()
    smoothing_m = float(study.cache.file("scars", *key, make=measure, suffix=".txt").read_text())
    return smoothing_m if smoothing_m > _RESAMPLING_SIGMA_CELLS * dem.grid.cell_m else 0.0


def smoothing_note(study: Study, smoothing_m: float) -> str:
    """Return the input log's note on how the DEM was smoothed, and why."""
    done = f"Terrain is measured on the DEM smoothed by {format_metres(smoothing_m)}"
    if study.settings.corrections.smoothing_m is not None:
        return f"{done}."
    return (
        f"{done}, because the DEM shows the landslides' own scars. A model would learn to find those, and not the "
        "slopes that will fail next."
    )


def _measure_smoothing_m(study: Study, dem: Layer, training: Inventory) -> float:
    """Measure the smoothing that hides the scars at the landslides' sources and middles.

    Wide cells blur the scars, so a fine DEM is examined on a finer grid than the study's.
    """
    settings, grid = study.settings, dem.grid
    assert settings.dem is not None
    source = study.source(settings.dem)
    with open_raster(source) as raster:
        native_cell_m = min(raster.cell_sides_m(grid))
    is_fine = native_cell_m < _FINE_CELL_M
    refinement = min(
        round(grid.cell_m / max(native_cell_m, _DETECTION_CELL_M)),
        math.isqrt(_MAX_DETECTION_CELLS // grid.size),
    )
    if is_fine and refinement > 1:
        grid = replace(
            grid,
            cell_m=grid.cell_m / refinement,
            width=grid.width * refinement,
            height=grid.height * refinement,
        )
        dem = align_raster(source, grid, "continuous", study.cache, elevation=True)
        _, training, _ = read_inventories(study, grid, dem)
    if grid.cell_m > MAX_SCAR_CELL_M:
        return 0.0
    first = np.unique(training.landslide, return_index=True)[1]
    return max(
        scar_smoothing_sigma_m(dem, grid.centres(cells), training.footprint, study.cache, is_fine=is_fine)
        for cells in np.unique([training.cells[first], training.centre_cells[first]], axis=0)
    )
