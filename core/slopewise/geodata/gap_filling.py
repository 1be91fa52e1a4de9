"""Measuring the gaps of a layer, and filling the narrow ones."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, layer_writer
from slopewise.storage.cache import Cache
from slopewise.text import format_metres, pluralize

_REACH_M, _REACH_CELLS = 100, (3, 100)


def measure_coverage(layer: Layer, ground: Layer | None, cache: Cache) -> float:
    """Measure the share of the ground, or else of the grid, on which a layer has a value."""
    if ground is None or layer.coverage in (0, 1):
        return layer.coverage

    def measure(path: Path) -> None:
        covered = total = 0
        for rows, values in ground.strips():
            is_ground = np.isfinite(values)
            total += int(is_ground.sum())
            covered += int(np.count_nonzero(is_ground & np.isfinite(layer.read(rows))))
        path.write_text(str(covered / max(total, 1)))

    key = "coverage", layer.path.name, ground.path.name
    return float(cache.file(*key, make=measure, suffix=".txt").read_text())


def _reach_cells(grid: Grid) -> int:
    """Return how far a value is carried into a gap: about 100 m, within 3 to 100 cells."""
    return int(np.clip(round(_REACH_M / grid.cell_m), *_REACH_CELLS))


def fill_narrow_gaps(layer: Layer, ground: Layer, cache: Cache) -> Layer:
    """Give each missing cell of the ground the nearest known value, if there is one within about 100 m.

    Values are copied, because a constant or an interpolated value would differ from the real ones, and a model could
    tell the gaps by it. A layer with nothing to fill is returned as it is.
    """
    if measure_coverage(layer, ground, cache) == 1:
        return layer
    grid, reach = layer.grid, _reach_cells(layer.grid)

    def write(path: Path) -> None:
        facts = {"scale": layer.scale, "unit": layer.unit, "classes": layer.classes, "codes": layer.codes}
        with layer_writer(path, grid, **facts) as writer:
            filled = 0
            for rows in grid.strips():
                padded = layer.read(rows, halo=reach)
                values, missing = padded[reach:-reach, reach:-reach], np.isnan(padded)
                gap = np.isnan(values) & np.isfinite(ground.read(rows))
                if gap.any() and not missing.all():
                    nearest = ndimage.distance_transform_edt(
                        missing, return_distances=False, return_indices=True
                    )
                    cells = np.array(np.nonzero(gap)) + reach
                    donors = nearest[:, *cells]
                    is_near = np.hypot(*(donors - cells)) <= reach
                    padded[*cells[:, is_near]] = padded[*donors[:, is_near]]
                    filled += int(is_near.sum())
                writer.write(rows, values)
            if filled:
                writer.metadata["notes"] = (
                    f"Filled {pluralize(filled, 'cell')} from the nearest value within {format_metres(reach * grid.cell_m)}.",
                )

    result = Layer.open(cache.file("filled gaps", layer.path.name, ground.path.name, make=write))
    return replace(result, notes=(*layer.notes, *result.notes)) if result.notes else layer
