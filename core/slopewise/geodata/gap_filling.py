"""Measuring the gaps of a layer, and filling the narrow ones."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, layer_writer
from slopewise.storage.cache import Cache
from slopewise.text import format_metres, pluralize

_FILL_RADIUS_M, _FILL_RADIUS_CELLS = 100, (3, 100)


def measure_coverage(layer: Layer, mask: Layer | None, cache: Cache) -> float:
    """Return the share of `mask`'s non-missing cells, or else of the whole grid, on which a layer has a value."""
    if mask is None or layer.coverage in (0, 1):
        return layer.coverage

    def measure(path: Path) -> None:
        covered = total = 0
        for rows, values in mask.strips():
            inside = np.isfinite(values)
            total += int(inside.sum())
            covered += int(np.count_nonzero(inside & np.isfinite(layer.read(rows))))
        path.write_text(str(covered / max(total, 1)))

    key = "coverage", layer.path.name, mask.path.name
    return float(cache.file(*key, make=measure, suffix=".txt").read_text())


def _fill_radius_cells(grid: Grid) -> int:
    """Return how far a value is carried into a gap: about 100 m, within 3 to 100 cells."""
    return int(np.clip(round(_FILL_RADIUS_M / grid.cell_m), *_FILL_RADIUS_CELLS))


def fill_narrow_gaps(layer: Layer, mask: Layer, cache: Cache) -> Layer:
    """Give each missing cell inside `mask` the nearest known value, if there is one within about 100 m.

    Values are copied, because a constant or an interpolated value would differ from the real ones, and a model
    could tell the gaps by it. A layer with nothing to fill is returned as it is.
    """
    if measure_coverage(layer, mask, cache) == 1:
        return layer
    grid, radius = layer.grid, _fill_radius_cells(layer.grid)

    def write(path: Path) -> None:
        metadata = {"scale": layer.scale, "unit": layer.unit, "classes": layer.classes, "codes": layer.codes}
        with layer_writer(path, grid, **metadata) as writer:
            filled = 0
            for rows in grid.strips():
                padded = layer.read(rows, halo=radius)
                values, missing = padded[radius:-radius, radius:-radius], np.isnan(padded)
                gap = np.isnan(values) & np.isfinite(mask.read(rows))
                if gap.any() and not missing.all():
                    nearest = ndimage.distance_transform_edt(
                        missing, return_distances=False, return_indices=True
                    )
                    cells = np.array(np.nonzero(gap)) + radius
                    donors = nearest[:, *cells]
                    is_near = np.hypot(*(donors - cells)) <= radius
                    padded[*cells[:, is_near]] = padded[*donors[:, is_near]]
                    filled += int(is_near.sum())
                writer.write(rows, values)
            if filled:
                cell_count, distance = pluralize(filled, "cell"), format_metres(radius * grid.cell_m)
                writer.metadata["notes"] = (f"Filled {cell_count} from the nearest value within {distance}.",)

    result = Layer.open(cache.file("filled gaps", layer.path.name, mask.path.name, make=write))
    return replace(result, notes=(*layer.notes, *result.notes)) if result.notes else layer
