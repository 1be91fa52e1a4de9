"""The searched ground of a study that gives no mapped area."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from slopewise.geodata.cache import canonical_digest
from slopewise.geodata.factor import find_slope
from slopewise.geodata.inventory import Inventory
from slopewise.geodata.layer import Layer, Strips, cached_layer
from slopewise.mapping.maps import pooled_marks
from slopewise.sampling.searched import Strata, expected_landslides, unexplained_gaps
from slopewise.study.folder import Study
from slopewise.terrain.derive import derive_terrain
from slopewise.units.base import Ids

if TYPE_CHECKING:
    from slopewise.workflow.layers import Layers

TAKEN_AS_SEARCHED = (
    "No mapped area was given, so all of the ground is taken as searched for landslides. Where nobody looked, the "
    "map will be too low."
)
_MOST_BLOCKS = 512 * 512


def with_searched_ground(study: Study, layers: "Layers") -> "Layers":
    """Return the layers with an inferred area for each survey that has none and leaves wide gaps.

    The training area owes nothing to the test landslides. Later landslides are scored wherever either period has
    some, so that ground which has gone quiet still counts against a model.
    """
    settings, training, test = study.settings, layers.training, layers.test
    if settings.area or settings.is_all_searched or not (settings.corrections.infer_area and layers.land):
        return layers
    if area := inferred_area(study, layers, training.inventory):
        warnings = *training.warnings, inferred_warning(area, layers.land)
        training = replace(training, area=area, is_inferred=True, warnings=warnings)
    if test and not test.area:
        if area := inferred_area(
            study, layers, layers.inventory if settings.scheme == "temporal" else test.inventory
        ):
            test = replace(test, area=area, is_inferred=True)
        elif training.area:
            test = replace(test, area=layers.land)
    return replace(layers, training=training, test=test)


def inferred_warning(area: Layer, land: Layer) -> str:
    return (
        f"No mapped area was given, and the landslides suggest that only about {area.coverage / land.coverage:.0%} of "
        "the ground was searched. Models are trained and scored there, and their maps are carried over the rest."
    )


def inferred_area(study: Study, layers: "Layers", inventory: Inventory) -> Layer | None:
    """Infer the ground that was searched for an inventory. It is None if that may be all of the ground.

    The work is done on blocks of cells, so that a large grid takes little memory.
    """
    grid, land, cache = layers.grid, layers.land, study.cache
    if not (land and inventory.count):
        return None
    step, explanations = int(np.ceil(np.sqrt(grid.size / _MOST_BLOCKS))), _explanations(study, layers)
    # A test survey's footprint also has the training landslides, which say nothing of where it looked.
    mapped = [] if layers.test and inventory is layers.test.inventory else [inventory, layers.stable]
    visited = [one.footprint for one in mapped if one]
    cells = np.unique(inventory.cells[np.unique(inventory.landslide, return_index=True)[1]])

    def save(path: Path) -> None:
        seen = np.zeros(grid.coarser(step).shape, bool)
        rows, columns = np.divmod(cells, grid.width)
        seen[rows // step, columns // step] = True
        for layer in visited:
            seen |= pooled_marks(layer.path, step)
        places = np.column_stack([rows, columns]) // step
        gaps = unexplained_gaps(places, seen, _expected(cells, land, explanations, step))
        np.savez_compressed(path, mask=gaps.mask, missing=gaps.missing)

    names = [[one.path.name for one in group] for group in ([land], explanations, visited)]
    path = cache.file("inventory gaps", names, canonical_digest(cells.tolist()), make=save, suffix=".npz")
    with np.load(path) as saved:
        mask, missing = saved["mask"], float(saved["missing"])
    if not mask.any():
        return None

    def strips() -> Strips:
        for rows, values in land.strips():
            in_gap = mask[np.arange(rows.start, rows.stop) // step][:, np.arange(grid.width) // step]
            yield rows, np.where(in_gap | np.isnan(values), np.nan, np.float32(1))

    note = (
        f"Inferred from the landslides. The rest has none, though by its terrain about {missing / len(cells):.0%} "
        "of them should lie there."
    )
    return cached_layer("inferred area", path.name, grid=grid, cache=cache, strips=strips(), notes=(note,))


def _explanations(study: Study, layers: "Layers") -> list[Layer]:
    """List the layers by which a gap may be stable ground: the slope, and every map of classes, in use or not.

    A smooth factor such as rainfall could explain any gap, merely by where it lies.
    """
    factors = layers.factors
    if layers.dem:
        slopes = list(derive_terrain(layers.dem, ["slope"], study.cache).values())
    else:
        index = find_slope([layer.as_factor(name) for name, layer in factors.items()])
        slopes = [] if index is None else [list(factors.values())[index]]
    return [*slopes, *(layer for layer in factors.values() if layer.scale == "categorical")]


def _expected(cells: Ids, land: Layer, explanations: Sequence[Layer], step: int) -> NDArray[np.float64]:
    """Work out how many of the landslides at `cells` each block would have, going by its middle cell."""
    grid = land.grid
    rows, columns = (np.minimum(np.arange(0, side, step) + step // 2, side - 1) for side in grid.shape)
    middles = rows[:, None] * grid.width + columns
    is_land = np.isfinite(land.at(middles.ravel())).reshape(middles.shape)
    strata = [
        Strata.of(one.at(middles[is_land]), one.at(cells), is_classes=one.scale == "categorical")
        for one in explanations
    ]
    expected = np.full(middles.shape, np.nan)
    expected[is_land] = expected_landslides(int(is_land.sum()), len(cells), strata)
    return expected
