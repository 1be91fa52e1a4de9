"""Terrain factors as cached layers."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from slopewise.arrays import Values
from slopewise.errors import InputError
from slopewise.geodata.grid import STRIP_CELLS, Grid
from slopewise.geodata.layer import Layer, layer_writer
from slopewise.storage.atomic import atomic_write
from slopewise.storage.cache import Cache
from slopewise.terrain import formulas
from slopewise.terrain.drainage import Drainage
from slopewise.terrain.registry import TERRAIN_FACTORS, TerrainFactor
from slopewise.terrain.settings import TerrainSettings
from slopewise.terrain.strip import DemStrip
from slopewise.terrain.threads import map_strips
from slopewise.terrain.window import HALO_RADII, window_radius

# Small enough for a formula's intermediate arrays to stay in the processor's cache.
_CHUNK_CELLS = 1 << 16
_DEFAULTS = TerrainSettings()
_HILLSHADE = TerrainFactor("Hillshade", "The ground as lit from the north-west.", "", formulas.shaded_relief)


def derive_terrain(
    dem: Layer, names: Sequence[str], cache: Cache, settings: TerrainSettings = _DEFAULTS
) -> dict[str, Layer]:
    """Return the named `TERRAIN_FACTORS` as layers, computing those that the cache lacks.

    The file name of `dem` must identify its content, as the name of a cached layer does.
    """
    for name in names:
        if name not in TERRAIN_FACTORS:
            raise InputError(
                f"There is no terrain factor '{name}'. Use any of: {', '.join(TERRAIN_FACTORS)}."
            )
    return _derive(dem, {name: TERRAIN_FACTORS[name] for name in names}, cache, settings)


def hillshade(dem: Layer, cache: Cache) -> Layer:
    """Return the shaded relief, from 0 to 255, as a backdrop for maps."""
    return _derive(dem, {"hillshade": _HILLSHADE}, cache, _DEFAULTS)["hillshade"]


def _derive(
    dem: Layer, factors: dict[str, TerrainFactor], cache: Cache, settings: TerrainSettings
) -> dict[str, Layer]:
    """Open the factors' cached layers, after writing the missing ones in at most two passes over the DEM."""
    paths = {
        name: cache.path(
            "terrain", name, dem.path.name, [float(getattr(settings, s)) for s in factor.setting_names]
        )
        for name, factor in factors.items()
    }
    drainage = Drainage(dem, cache, settings.drainage_threshold_m2)
    missing = {path: factors[name] for name, path in paths.items() if not path.exists()}
    windowed = {path: factor for path, factor in missing.items() if "window_m" in factor.setting_names}
    local = {path: factor for path, factor in missing.items() if path not in windowed}
    if local:
        _write(dem, local, drainage, radius=0)
    if windowed:
        _write(dem, windowed, drainage, window_radius(settings.window_m, dem.grid.cell_m))
    return {name: Layer.open(path) for name, path in paths.items()}


def _write(dem: Layer, factors: dict[Path, TerrainFactor], drainage: Drainage, radius: int) -> None:
    """Write the factors in one pass over the DEM. `radius` is their window's, or 0 if they need none."""
    grid, halo = dem.grid, max(1, HALO_RADII * radius)
    strip_cells = max(STRIP_CELLS, 2 * halo * grid.width)
    chunk_rows = grid.height if radius else max(1, _CHUNK_CELLS // grid.width)

    def compute(rows: slice) -> Values:
        padded = dem.read(rows, halo)
        values = np.empty((len(factors), rows.stop - rows.start, grid.width), np.float32)
        for top in range(0, values.shape[1], chunk_rows):
            bottom = min(top + chunk_rows, values.shape[1])
            chunk = slice(rows.start + top, rows.start + bottom)
            strip = DemStrip(padded[top : bottom + 2 * halo], halo, chunk, grid.cell_m, radius, drainage)
            for layer, factor in zip(values, factors.values(), strict=True):
                layer[top:bottom] = factor.compute(strip)
        return values

    metadata = {
        path: {
            "scale": factor.scale,
            "unit": factor.unit,
            "classes": factor.classes,
            "notes": _notes(factor, drainage, radius, grid.cell_m),
        }
        for path, factor in factors.items()
    }
    write_layers(grid, metadata, compute, strip_cells)


def write_layers(
    grid: Grid, metadata: dict[Path, dict[str, Any]], compute: Callable[[slice], Values], strip_cells: int
) -> None:
    """Write one layer to each path in `metadata`, from strips that `compute` makes on every core.

    A strip has the shape `(layers, rows, columns)`. The values of `metadata` are keywords for `layer_writer`.
    """
    with ExitStack() as stack:
        writers = [
            stack.enter_context(layer_writer(stack.enter_context(atomic_write(path)), grid, **own))
            for path, own in metadata.items()
        ]
        for rows, values in map_strips(compute, grid.strips(strip_cells)):
            for writer, layer in zip(writers, values, strict=True):
                writer.write(rows, layer)


def _notes(factor: TerrainFactor, drainage: Drainage, radius: int, cell_m: float) -> list[str]:
    """Describe the window or threshold that was really used, which the grid may have moved from the one asked for."""
    if radius:
        side = 2 * radius + 1
        return [f"Measured in a circle {side} cells ({side * cell_m:,.0f} m) wide."]
    if "drainage_threshold_m2" in factor.setting_names:
        return [f"Channels start where {drainage.threshold_m2:,.0f} m² drain through a cell."]
    return []
