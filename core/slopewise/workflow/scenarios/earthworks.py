"""Earthworks: setting a design DEM into the study's own, and measuring the terrain factors again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage

from slopewise.arrays import Mask, Values
from slopewise.errors import InputError
from slopewise.geodata.layer import Layer, cached_layer
from slopewise.geodata.read.rasters import align_raster
from slopewise.mapping.what_if import CellMask, LayerEdit, changed_mask, replace_values
from slopewise.progress import ProgressEvent, Reporter, sub_reporter
from slopewise.storage.digests import digest
from slopewise.study.folder import Study
from slopewise.study.scenarios import DesignDem
from slopewise.terrain.context.factors import CONTEXT_FACTORS, derive_context
from slopewise.terrain.derive import derive_terrain
from slopewise.terrain.smoothing import smooth_dem
from slopewise.text import format_metres
from slopewise.units.cells import CellUnits
from slopewise.workflow.prepare.prepared import Prepared

MIN_DEPTH_M = 0.5  # a cell whose height changes by less is no part of the earthworks
MIN_WIDTH_CELLS = 3  # slope and curvature are measured across this many
_ROUNDING = (
    1e-4  # of a factor's standard deviation: sums along a row carry a little of a change far beyond it
)
_ROUNDING_M = 1e-3
_STAGE = "Measuring the new terrain"


@dataclass(frozen=True)
class Earthworks:
    """The cells that design DEMs cut or fill, the edits that follow for the factors, and notes for the user."""

    cells: CellMask
    edits: tuple[LayerEdit, ...]
    notes: tuple[str, ...]


def terrain_layers(prepared: Prepared) -> dict[str, Layer]:
    """Return the layers that a model's factors take from the DEM. `prepared` has the factors of that model."""
    layers, units, settings = prepared.layers, prepared.study_units.units, prepared.study.settings
    if not (layers and layers.terrain_dem):
        return {}
    used = {factor.name.removesuffix("_spread") for factor in prepared.samples.factors}
    measured = {*settings.terrain_factors, *CONTEXT_FACTORS} - {factor.name for factor in settings.factors}
    known = units.layers if isinstance(units, CellUnits) else layers.factors
    return {name: layer for name, layer in known.items() if name in used & measured}


def plan_earthworks(
    study: Study, prepared: Prepared, designs: Sequence[tuple[DesignDem, CellMask | None]], report: Reporter
) -> Earthworks:
    """Set design DEMs into the study's DEM, each within its area, and measure the model's terrain factors on that.

    Drainage carries a change far downhill, so the whole DEM is measured, once. A factor is then edited only where it
    differs. `prepared` has the factors of the model.
    """
    layers, old = prepared.layers, terrain_layers(prepared)
    if not (old and layers and layers.dem and layers.terrain_dem):
        raise InputError(
            "The run has no factor that is measured on a DEM, so a design DEM would change nothing. Add a DEM on the "
            "Data page, and train again."
        )
    report(ProgressEvent(_STAGE, 0))
    grid, today = layers.grid, layers.dem.read()
    heights, notes = today, []
    for change, area in designs:
        source = study.source(change.file)
        if source.kind() != "raster":
            raise InputError(f"{source.name} is not a raster. Export the design as a GeoTIFF of heights.")
        design = align_raster(source, grid, "continuous", study.cache, elevation=True).read()
        if area:
            design[~area.read(slice(0, grid.height))] = np.nan
        depth = np.abs(design - today)
        _require_visible(source.name, depth >= MIN_DEPTH_M, grid.cell_m, layers.smoothing_m)
        notes += _rim_notes(source.name, depth)
        heights = replace_values(heights, np.where(depth > _ROUNDING_M, design, np.nan))

    dem = _cached_dem(study, layers.dem, heights)
    if layers.smoothing_m:
        # Smoothing rounds a little differently everywhere, which could turn streams far from the earthworks.
        was, now = layers.terrain_dem.read(), smooth_dem(dem, layers.smoothing_m, study.cache).read()
        dem = _cached_dem(study, layers.dem, np.where(np.abs(now - was) > _ROUNDING_M, now, was))
    context = [name for name in old if name in CONTEXT_FACTORS]
    terrain = [name for name in old if name not in context]
    new = derive_terrain(dem, terrain, study.cache, study.settings.terrain_scales)
    new |= derive_context(dem, context, study.cache, sub_reporter(report, 0.3, 1))
    cells = CellMask.trimmed(np.abs(heights - today) >= MIN_DEPTH_M)
    return Earthworks(cells, _edits(old, new), tuple(notes))


def _require_visible(name: str, worked: Mask, cell_m: float, smoothing_m: float) -> None:
    """Refuse a design whose earthworks are nowhere wide enough for the terrain factors to show them."""
    if not worked.any():
        raise InputError(
            f"{name} changes no cell's height by {MIN_DEPTH_M} m or more. Either it has no earthworks, or the "
            f"study's cells of {format_metres(cell_m)} are too coarse to show them. For small earthworks, make a "
            "study with a finer DEM."
        )
    width = max(MIN_WIDTH_CELLS, round(2 * smoothing_m / cell_m))
    if not ndimage.minimum_filter(CellMask.trimmed(worked).inside, width, mode="constant").any():
        smoothed = f", smoothed over {format_metres(smoothing_m)}," if width > MIN_WIDTH_CELLS else ""
        raise InputError(
            f"The study's cells of {format_metres(cell_m)}{smoothed} are too coarse to show the earthworks in "
            f"{name}, which would have to be at least {format_metres(width * cell_m)} wide. Make a study with a "
            "finer DEM, or have the site investigated."
        )


def _rim_notes(name: str, depth: Values) -> list[str]:
    """Warn of a design that does not meet the study's DEM at its edge, as when their heights have another datum."""
    covered = np.isfinite(depth)
    step_m = float(np.median(depth[covered & ~ndimage.binary_erosion(covered)]))
    if step_m < 2 * MIN_DEPTH_M:
        return []
    return [
        f"Along its edge, {name} lies about {format_metres(step_m)} from the study's DEM, and that step counts as "
        "earthworks too. If it is not meant, make the design from the study's own DEM."
    ]


def _cached_dem(study: Study, like: Layer, heights: Values) -> Layer:
    key = digest(heights.tobytes()), like.grid
    strips = [(slice(None), heights)]
    return cached_layer("design DEM", *key, grid=like.grid, cache=study.cache, strips=strips, unit=like.unit)


def _edits(old: Mapping[str, Layer], new: Mapping[str, Layer]) -> tuple[LayerEdit, ...]:
    """Return an edit for each factor that takes its new values where they differ by more than rounding."""
    edits = []
    for name, layer in old.items():
        was, now = layer.read(), new[name].read()
        differs = changed_mask(was, now) & ~(np.abs(now - was) <= _ROUNDING * np.nanstd(was[::7]))
        if differs.any():
            edits.append(
                LayerEdit(name, partial(_read_rows, new[name]), CellMask.trimmed(differs), "measured")
            )
    return tuple(edits)


def _read_rows(layer: Layer, rows: slice, _: Values) -> Values:
    return layer.read(rows)
