"""Keeping the scars that a fine DEM shows out of a study's terrain factors."""

from pathlib import Path

import numpy as np

from slopewise.geodata.layer import Layer
from slopewise.geodata.raster_file import open_raster
from slopewise.geodata.wording import metres
from slopewise.study.folder import Study
from slopewise.terrain.scars import COARSEST_CELL_M, smoothing_to_hide_m
from slopewise.workflow.surveys import Survey

_FINE_CELL_M = 7.0


def dem_smoothing_m(study: Study, dem: Layer, training: Survey) -> float:
    """Return how far the DEM is smoothed before terrain is measured on it; 0 for not at all.

    All of it is smoothed alike. Smoothing only the landslides would leave a mark on them, and could not be
    repeated on ground with no inventory.
    """
    settings, inventory = study.settings, training.inventory
    if settings.corrections.smoothing_m is not None:
        return settings.corrections.smoothing_m
    can_show = inventory.count and settings.terrain_factors and dem.grid.cell_m <= COARSEST_CELL_M
    if not (settings.corrections.hide_scars and can_show):
        return 0.0
    cells = inventory.cells[np.unique(inventory.landslide, return_index=True)[1]]

    def measure(path: Path) -> None:
        assert settings.dem is not None
        with open_raster(study.source(settings.dem)) as raster:
            is_fine = min(raster.cell_sides_m()) < _FINE_CELL_M
        xy = dem.grid.centres(cells)
        path.write_text(str(smoothing_to_hide_m(dem, xy, inventory.footprint, study.cache, is_fine=is_fine)))

    key = dem.path.name, inventory.footprint.path.name, cells.tolist()
    return float(study.cache.file("scars", *key, make=measure, suffix=".txt").read_text())


def smoothing_note(study: Study, smoothing_m: float) -> str:
    """Say what was done to the DEM, and why."""
    done = f"Terrain is measured on the DEM smoothed by {metres(smoothing_m)}"
    if study.settings.corrections.smoothing_m is not None:
        return f"{done}."
    return (
        f"{done}, as it shows the landslides' own scars, which say nothing of the slopes that will fail next."
    )
