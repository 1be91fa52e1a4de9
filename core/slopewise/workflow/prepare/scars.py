"""Keeping the scars that a fine DEM shows out of a study's terrain factors."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from slopewise.geodata.layer import Layer
from slopewise.geodata.read.raster_file import open_raster
from slopewise.geodata.read.rasters import align_raster
from slopewise.study.folder import Study
from slopewise.terrain.scars import MAX_SCAR_CELL_M, scar_smoothing_sigma_m
from slopewise.text import format_metres
from slopewise.workflow.prepare.inventories import MappedInventory, read_inventories

_FINE_CELL_M = 7.0
# A study with wider cells than its fine DEM looks for scars on cells of about this size, if memory allows.
_CLOSER_CELL_M, _MOST_CLOSER_CELLS = 2.0, 50_000_000
_CELLS_OWN_SMOOTHING = 0.3  # in cells: resampling has already smoothed this much


def dem_smoothing_m(study: Study, dem: Layer, training: MappedInventory) -> float:
    """Return how far the DEM is smoothed before terrain is measured on it; 0 for not at all.

    All of it is smoothed alike. Smoothing only the landslides would leave a mark on them, and could not be
    repeated on ground with no inventory.
    """
    settings, inventory = study.settings, training.inventory
    if settings.corrections.smoothing_m is not None:
        return settings.corrections.smoothing_m
    if not (settings.corrections.hide_scars and inventory.count and settings.terrain_factors):
        return 0.0

    def measure(path: Path) -> None:
        path.write_text(str(_measured_m(study, dem, training)))

    key = dem.path.name, inventory.footprint.path.name, inventory.cells.tolist()
    smoothing_m = float(study.cache.file("scars", *key, make=measure, suffix=".txt").read_text())
    return smoothing_m if smoothing_m > _CELLS_OWN_SMOOTHING * dem.grid.cell_m else 0.0


def smoothing_note(study: Study, smoothing_m: float) -> str:
    """Say what was done to the DEM, and why."""
    done = f"Terrain is measured on the DEM smoothed by {format_metres(smoothing_m)}"
    if study.settings.corrections.smoothing_m is not None:
        return f"{done}."
    return (
        f"{done}, as it shows the landslides' own scars, which say nothing of the slopes that will fail next."
    )


def _measured_m(study: Study, dem: Layer, training: MappedInventory) -> float:
    """Look for scars at the landslides' sources and middles. Wide cells blur them, so the look is a closer one."""
    settings, grid = study.settings, dem.grid
    assert settings.dem is not None
    source = study.source(settings.dem)
    with open_raster(source) as raster:
        own_m = min(raster.cell_sides_m(grid))
    is_fine = own_m < _FINE_CELL_M
    times = min(round(grid.cell_m / max(own_m, _CLOSER_CELL_M)), math.isqrt(_MOST_CLOSER_CELLS // grid.size))
    if is_fine and times > 1:
        grid = replace(grid, cell_m=grid.cell_m / times, width=grid.width * times, height=grid.height * times)
        dem = align_raster(source, grid, "continuous", study.cache, elevation=True)
        _, training, _ = read_inventories(study, settings.inventory, grid, dem)
    if grid.cell_m > MAX_SCAR_CELL_M:
        return 0.0
    inventory = training.inventory
    first = np.unique(inventory.landslide, return_index=True)[1]
    return max(
        scar_smoothing_sigma_m(dem, grid.centres(cells), inventory.footprint, study.cache, is_fine=is_fine)
        for cells in np.unique([inventory.cells[first], inventory.centre_cells[first]], axis=0)
    )
