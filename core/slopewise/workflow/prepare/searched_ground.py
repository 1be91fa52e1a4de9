"""Working out the area that was searched for landslides, where no mapped area gives it or an answer narrows it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Ids, Values
from slopewise.geodata.factor import Factor, find_slope
from slopewise.geodata.grid import Grid
from slopewise.geodata.inventory.landslides import Inventory
from slopewise.geodata.layer import Layer, Strips, cached_layer
from slopewise.mapping.susceptibility import read_downsampled_mask
from slopewise.sampling.inventory_gaps import Strata, expected_landslides, find_inventory_gaps
from slopewise.storage.cache import Cache
from slopewise.storage.digests import canonical_digest
from slopewise.study.folder import Study
from slopewise.study.settings.answers import CAUSE, CORRIDOR
from slopewise.terrain.derive import derive_terrain
from slopewise.workflow.prepare.layers import AlignedLayers

NO_MAPPED_AREA_WARNING = (
    "No mapped area was given, so all of the ground is taken as searched for landslides. Where nobody looked, the "
    "map understates the susceptibility."
)
_MAX_BLOCKS = 512 * 512


def restrict_to_searched_area(study: Study, layers: AlignedLayers) -> AlignedLayers:
    """Return the layers with the searched area of the training and test inventories narrowed.

    Each is narrowed to any corridor that an answer names. With no mapped area, the inventory's wide gaps are left
    out too. The training area never depends on the test landslides. Later landslides are scored wherever either
    period has some, so that ground which has gone quiet still counts against a model.
    """
    settings, training, test = study.settings, layers.training, layers.test
    if layers.land_mask is None:
        return layers
    infers = settings.corrections.infer_area and not (settings.area or settings.is_all_searched)

    def narrowed(inventory: Inventory, evidence: Inventory) -> Inventory:
        area = infer_searched_area(study, layers, evidence, inventory.searched_area) if infers else None
        return replace(inventory, searched_area=area, is_area_inferred=True) if area else inventory

    training = narrowed(_restrict_to_corridors(study, layers, training), training)
    if training.searched_area and training.is_area_inferred:
        training = replace(
            training,
            warnings=(*training.warnings, inferred_area_warning(training.searched_area, layers.land_mask)),
        )
    if test and not settings.test_area:
        if settings.scheme == "temporal":
            test = narrowed(_restrict_to_corridors(study, layers, test), layers.inventory)
        else:
            test = narrowed(test, test)
        if training.searched_area and not test.searched_area:
            test = replace(test, searched_area=layers.land_mask)
    return replace(layers, training=training, test=test)


def _restrict_to_corridors(study: Study, layers: AlignedLayers, inventory: Inventory) -> Inventory:
    """Narrow an inventory's searched area to every corridor that an answer names."""
    for name, within in study.settings.corridor_widths(CORRIDOR).items():
        if distance := layers.factors.get(name):
            inventory = replace(
                inventory,
                searched_area=_corridor_mask(
                    distance, within, inventory.searched_area or layers.land_mask or distance, study.cache
                ),
            )
    return inventory


def _corridor_mask(distance: Layer, within: float, area: Layer, cache: Cache) -> Layer:
    """Return a mask of the cells of `area` on which `distance` is at most `within`."""
    strips = (
        (rows, np.where((values <= within) & np.isfinite(area.read(rows)), np.float32(1), np.nan))
        for rows, values in distance.strips()
    )
    key = "corridor", distance.path.name, within, area.path.name
    note = "Only the corridor that was searched is kept."
    return cached_layer(*key, grid=distance.grid, cache=cache, strips=strips, notes=(note,))


def rows_in_corridors(
    corridors: Mapping[str, float], factors: Sequence[Factor], values: Values
) -> NDArray[np.bool_]:
    """Tell which rows of factor values lie within every corridor, given each one's width by its factor."""
    inside = np.ones(len(values), bool)
    for factor, column in zip(factors, values.T, strict=True):
        if factor.name in corridors:
            inside &= column <= corridors[factor.name]
    return inside


def inferred_area_warning(area: Layer, land: Layer) -> str:
    """Return the warning that the searched area was inferred, with its share of the land."""
    return (
        f"No mapped area was given, and the landslides suggest that only about {area.coverage / land.coverage:.0%} of "
        "the ground was searched. Models are trained and scored on that part, and then applied to the rest."
    )


def infer_searched_area(
    study: Study, layers: AlignedLayers, inventory: Inventory, within: Layer | None = None
) -> Layer | None:
    """Infer the area that was searched for an inventory, or return None if that may be all of the area `within`.

    The work is done on blocks of cells, so that a large grid takes little memory.
    """
    grid, land, cache = layers.grid, within or layers.land_mask, study.cache
    if not (land and inventory.count):
        return None
    step, explanations = _block_side_cells(grid), explanatory_layers(study, layers)
    # A test inventory's footprint also has the training landslides, which say nothing of where it was mapped.
    mapped = [] if inventory is layers.test else [inventory, layers.non_landslides]
    visited = [one.footprint for one in mapped if one]
    heights, cells = [layers.dem] if layers.dem else [], inventory.distinct_cells
    cells = cells[np.isfinite(land.at(cells))]

    def save(path: Path) -> None:
        seen = np.zeros(grid.coarser(step).shape, bool)
        rows, columns = np.divmod(cells, grid.width)
        seen[rows // step, columns // step] = True
        for layer in visited:
            seen |= read_downsampled_mask(layer.path, step)
        places = np.column_stack([rows, columns]) // step
        expected, by_height = (
            expected_density(cells, land, [*explanations, *more])[1] for more in ([], heights)
        )
        gaps = find_inventory_gaps(places, seen, expected, by_height)
        np.savez_compressed(path, mask=gaps.mask, missing=gaps.missing)

    names = [[one.path.name for one in group] for group in ([land], explanations, heights, visited)]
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
        "This area was inferred from where the landslides lie. The rest of the ground has none, although its terrain "
        f"suggests that about {missing / len(cells):.0%} of them should lie there."
    )
    return cached_layer("inferred area", path.name, grid=grid, cache=cache, strips=strips(), notes=(note,))


def explanatory_layers(study: Study, layers: AlignedLayers) -> list[Layer]:
    """List the layers that may explain a gap as stable ground: slope, and every categorical factor, in use or not.

    A smooth factor such as rainfall could explain any gap merely by where it lies, so it counts only if an answer
    says that it causes the landslides.
    """
    factors = layers.factors
    if layers.dem:
        slopes = list(derive_terrain(layers.dem, ["slope"], study.cache).values())
    else:
        index = find_slope([layer.as_factor(name) for name, layer in factors.items()])
        slopes = [] if index is None else [list(factors.values())[index]]
    causes = study.settings.answers_by_factor(CAUSE)
    return [*slopes, *(one for name, one in factors.items() if one.scale == "categorical" or name in causes)]


def _block_side_cells(grid: Grid) -> int:
    return int(np.ceil(np.sqrt(grid.size / _MAX_BLOCKS)))


def expected_density(
    cells: Ids, land: Layer, explanations: Sequence[Layer]
) -> tuple[Ids, NDArray[np.float64]]:
    """Work out how many of the landslides at `cells` each block would have, had all of `land` been searched.

    Returns each block's central cell, which stands for it, and that number, which is NaN off the land.
    """
    grid, step = land.grid, _block_side_cells(land.grid)
    rows, columns = (np.minimum(np.arange(0, side, step) + step // 2, side - 1) for side in grid.shape)
    centres = rows[:, None] * grid.width + columns
    is_land = np.isfinite(land.at(centres.ravel())).reshape(centres.shape)
    strata = [
        Strata.from_values(one.at(centres[is_land]), one.at(cells), is_categorical=one.scale == "categorical")
        for one in explanations
    ]
    expected = np.full(centres.shape, np.nan)
    expected[is_land] = expected_landslides(int(is_land.sum()), len(cells), strata)
    return centres, expected
