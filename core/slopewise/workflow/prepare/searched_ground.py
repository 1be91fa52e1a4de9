"""The ground that was searched for landslides, where no mapped area gives it or an answer narrows it."""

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
from slopewise.sampling.searched import Strata, expected_landslides, find_inventory_gaps
from slopewise.storage.cache import Cache
from slopewise.storage.digests import canonical_digest
from slopewise.study.folder import Study
from slopewise.study.settings.answers import CAUSE, CORRIDOR
from slopewise.terrain.derive import derive_terrain
from slopewise.workflow.prepare.inventories import MappedInventory
from slopewise.workflow.prepare.layers import AlignedLayers

NO_MAPPED_AREA_WARNING = (
    "No mapped area was given, so all of the ground is taken as searched for landslides. Where nobody looked, the "
    "map will be too low."
)
_MOST_BLOCKS = 512 * 512


def restrict_to_searched_area(study: Study, layers: AlignedLayers) -> AlignedLayers:
    """Return the layers with each survey's area narrowed to the ground that was searched.

    That is any corridor that an answer names and, with no mapped area, what is left by the inventory's wide gaps.
    The training area owes nothing to the test landslides. Later landslides are scored wherever either period has
    some, so that ground which has gone quiet still counts against a model.
    """
    settings, training, test = study.settings, layers.training, layers.test
    if layers.land_mask is None:
        return layers
    infers = settings.corrections.infer_area and not (settings.area or settings.is_all_searched)

    def narrowed(survey: MappedInventory, inventory: Inventory) -> MappedInventory:
        area = infer_searched_area(study, layers, inventory, survey.searched_area) if infers else None
        return replace(survey, searched_area=area, is_area_inferred=True) if area else survey

    training = narrowed(_in_corridors(study, layers, training), training.inventory)
    if training.searched_area and training.is_area_inferred:
        training = replace(
            training,
            warnings=(*training.warnings, inferred_area_warning(training.searched_area, layers.land_mask)),
        )
    if test and not settings.test_area:
        if settings.scheme == "temporal":
            test = narrowed(_in_corridors(study, layers, test), layers.inventory)
        else:
            test = narrowed(test, test.inventory)
        if training.searched_area and not test.searched_area:
            test = replace(test, searched_area=layers.land_mask)
    return replace(layers, training=training, test=test)


def _in_corridors(study: Study, layers: AlignedLayers, survey: MappedInventory) -> MappedInventory:
    for name, within in study.settings.corridor_widths(CORRIDOR).items():
        if distance := layers.factors.get(name):
            survey = replace(
                survey,
                searched_area=_near(
                    distance, within, survey.searched_area or layers.land_mask or distance, study.cache
                ),
            )
    return survey


def _near(distance: Layer, within: float, area: Layer, cache: Cache) -> Layer:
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
    return (
        f"No mapped area was given, and the landslides suggest that only about {area.coverage / land.coverage:.0%} of "
        "the ground was searched. Models are trained and scored there, and their maps are carried over the rest."
    )


def infer_searched_area(
    study: Study, layers: AlignedLayers, inventory: Inventory, within: Layer | None = None
) -> Layer | None:
    """Infer the ground that was searched for an inventory. It is None if that may be all of the ground `within`.

    The work is done on blocks of cells, so that a large grid takes little memory.
    """
    grid, land, cache = layers.grid, within or layers.land_mask, study.cache
    if not (land and inventory.count):
        return None
    step, explanations = _block_cells(grid), explanatory_layers(study, layers)
    # A test survey's footprint also has the training landslides, which say nothing of where it looked.
    mapped = [] if layers.test and inventory is layers.test.inventory else [inventory, layers.non_landslides]
    visited = [one.footprint for one in mapped if one]
    heights, cells = [layers.dem] if layers.dem else [], landslide_cells(inventory)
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
        f"Inferred from the landslides. The rest has none, though by its terrain about {missing / len(cells):.0%} "
        "of them should lie there."
    )
    return cached_layer("inferred area", path.name, grid=grid, cache=cache, strips=strips(), notes=(note,))


def explanatory_layers(study: Study, layers: AlignedLayers) -> list[Layer]:
    """List the layers by which a gap may be stable ground: the slope, and every map of classes, in use or not.

    A smooth factor such as rainfall could explain any gap merely by where it lies, and counts only if an answer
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


def landslide_cells(inventory: Inventory) -> Ids:
    """Return one cell of each landslide, and no cell twice."""
    return np.unique(inventory.cells[np.unique(inventory.landslide, return_index=True)[1]])


def _block_cells(grid: Grid) -> int:
    return int(np.ceil(np.sqrt(grid.size / _MOST_BLOCKS)))


def expected_density(
    cells: Ids, land: Layer, explanations: Sequence[Layer]
) -> tuple[Ids, NDArray[np.float64]]:
    """Work out how many of the landslides at `cells` each block would have, had all of `land` been searched.

    Returns each block's middle cell, which stands for it, and that number, which is NaN off the land.
    """
    grid, step = land.grid, _block_cells(land.grid)
    rows, columns = (np.minimum(np.arange(0, side, step) + step // 2, side - 1) for side in grid.shape)
    middles = rows[:, None] * grid.width + columns
    is_land = np.isfinite(land.at(middles.ravel())).reshape(middles.shape)
    strata = [
        Strata.from_values(one.at(middles[is_land]), one.at(cells), is_categorical=one.scale == "categorical")
        for one in explanations
    ]
    expected = np.full(middles.shape, np.nan)
    expected[is_land] = expected_landslides(int(is_land.sum()), len(cells), strata)
    return middles, expected
