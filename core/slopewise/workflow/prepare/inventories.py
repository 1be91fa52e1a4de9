"""Reading a study's landslides for training and for testing, and locating them in its mapping units."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.inventory.landslides import Inventory, StableRowFilter, read_inventory
from slopewise.geodata.layer import Layer, cached_layer
from slopewise.geodata.read.vectors import rasterize_area
from slopewise.sampling.folds import MIN_LANDSLIDES
from slopewise.sampling.samples import LandslideSites
from slopewise.storage.cache import Cache
from slopewise.study.folder import Study
from slopewise.study.settings.answers import DROP_STABLE, USE_STABLE
from slopewise.study.settings.files import InventorySettings
from slopewise.text import count_notes
from slopewise.units.base import MappedUnits

_SAMPLES_PER_STABLE_POLYGON = 100
_NO_DEM_NOTE = (
    "With no DEM to show where each landslide started, outlines are sampled at their middle, which may lie on "
    "the path of the debris. Add a DEM to sample them where they started."
)


def read_inventories(
    study: Study, grid: Grid, dem: Layer | None
) -> tuple[Inventory, Inventory, Inventory | None]:
    """Read the study's whole inventory, the landslides to train on, and those to test on.

    The last is None unless the validation scheme scores on a later period or on a test inventory.
    """
    settings, file = study.settings, study.settings.inventory
    if file is None:
        empty = _empty_inventory(grid, study.cache)
        return empty, empty, None
    area = rasterize_area(study.source(settings.area), grid, study.cache) if settings.area else None
    whole = training = _read_file(study, file, grid, dem)
    if settings.test_inventory:
        test = _read_file(study, settings.test_inventory, grid, dem)
        whole = replace(whole, footprint=union_of_masks(whole.footprint, test.footprint, study.cache))
    warnings = _unused_test_file_warnings(study)
    if settings.scheme == "temporal":
        day = np.datetime64(settings.validation.date)
        training = _read_file(study, file, grid, dem, before=day)
        assert whole.dates is not None and training.dates is not None
        training, test = training.select(training.dates < day), whole.select(whole.dates >= day)
        if min(training.count, test.count) < MIN_LANDSLIDES:
            raise InputError(
                f"{whole.file_name} has {training.count:,} landslides before {day} and {test.count:,} from then on, "
                f"and each period needs at least {MIN_LANDSLIDES}. Change `date` under [validation]."
            )
    elif settings.scheme != "test_inventory":
        return whole, replace(whole, searched_area=area, warnings=warnings), None

    test_area = (
        rasterize_area(study.source(settings.test_area), grid, study.cache) if settings.test_area else area
    )
    test = replace(
        _drop_remapped(test, training.footprint), footprint=whole.footprint, searched_area=test_area
    )
    return whole, replace(training, searched_area=area, warnings=warnings), test


def _drop_remapped(test: Inventory, training_footprint: Layer) -> Inventory:
    """Leave out the test landslides that lie on training landslides, which a model would recognise, not predict."""
    covered = np.isfinite(
        np.fmax(training_footprint.at(test.cells), training_footprint.at(test.centre_cells))
    )
    remapped = np.bincount(test.landslide, test.weight * covered) >= 0.5
    warnings = count_notes(
        (remapped.sum(), "test landslide", "Left out {} on top of the training landslides.")
    )
    return replace(test.select(~remapped[test.landslide]), warnings=tuple(warnings))


def read_non_landslides(study: Study, grid: Grid, inventory: Inventory) -> Inventory | None:
    """Read the user's own non-landslides: their file, or else the inventory's rows that an answer names."""
    settings = study.settings
    read = partial(
        read_inventory, grid=grid, cache=study.cache, samples_per_landslide=_SAMPLES_PER_STABLE_POLYGON
    )
    if settings.non_landslides:
        return read(study.source(settings.non_landslides))
    if (
        settings.inventory
        and inventory.stable_count
        and (rows := non_landslide_filters(study, settings.inventory, USE_STABLE))
    ):
        return read(study.source(settings.inventory), stable=rows, stable_only=True)
    return None


def locate_landslides(
    units: MappedUnits, inventory: Inventory, coverage_warnings: Sequence[str], noun: str = "landslide"
) -> tuple[LandslideSites, list[str]]:
    """Find the mapping unit of each landslide, and return those in searched units with warnings about the rest.

    The weights of a landslide that loses some of its samples are scaled back up to one. If no landslide is left,
    the `InputError` repeats `coverage_warnings`, which may give the cause. `noun` is what messages call one.
    """
    located = units.locate(inventory.cells)
    kept = units.is_searched(located)
    share_kept = np.bincount(inventory.landslide, inventory.weight * kept, minlength=inventory.count)
    has_unit = np.bincount(inventory.landslide, located >= 0, minlength=inventory.count) > 0
    unsearched = has_unit & (share_kept == 0)
    at_edge = unsearched & _touches_area(inventory, ~kept)
    warnings = list(inventory.warnings) + count_notes(
        (np.sum(~has_unit), noun, "Left out {} on ground that lacks a factor or belongs to no unit."),
        (np.sum(unsearched & ~at_edge), noun, "Left out {} outside the mapped area."),
        (
            np.sum(at_edge),
            noun,
            "Left out {} at the edge of the mapped area. A cell or unit is used only if its centre is inside.",
        ),
    )
    if not kept.any():
        raise InputError(
            " ".join([f"No {noun} of {inventory.file_name} can be used.", *warnings, *coverage_warnings])
        )
    weight = inventory.weight / np.where(kept, share_kept[inventory.landslide], 1)
    xy = units.grid.centres(inventory.cells)
    return LandslideSites(located, inventory.landslide, weight, xy, inventory.dates).take(kept), warnings


def _touches_area(inventory: Inventory, selected: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Tell for each landslide whether one of its `selected` samples is on or beside a cell of the searched area."""
    touches = np.zeros(inventory.count, bool)
    if inventory.searched_area:
        grid, steps = inventory.searched_area.grid, np.array(list(product((-1, 0, 1), repeat=2)))
        around = grid.centres(inventory.cells[selected])[:, None] + steps * grid.cell_m
        inside = np.isfinite(inventory.searched_area.at(grid.cells_at(around.reshape(-1, 2))))
        touches[inventory.landslide[selected].repeat(len(steps))[inside]] = True
    return touches


def _unused_test_file_warnings(study: Study) -> tuple[str, ...]:
    """Warn of each test file that the scheme ignores, so that nobody takes the scores for that test's."""
    settings, warnings = study.settings, []
    if settings.test_inventory and settings.scheme != "test_inventory":
        warnings.append(
            f"{study.source(settings.test_inventory).name} is not used for the scores, because the validation "
            f"scheme is {settings.scheme}. Its landslides are only marked on the map."
        )
    if settings.test_area and settings.scheme not in ("temporal", "test_inventory"):
        warnings.append(
            f"{study.source(settings.test_area).name} is not used: a test area counts only when scores come "
            "from a test inventory or from later landslides."
        )
    return tuple(warnings)


def _read_file(
    study: Study, file: InventorySettings, grid: Grid, dem: Layer | None, before: np.datetime64 | None = None
) -> Inventory:
    """Read one inventory file as the study's settings and answers ask."""
    # A landslide counts in one slope unit or polygon, however large it is.
    max_samples = file.samples_per_landslide if study.settings.units.kind == "cells" else 1
    corrections = study.settings.corrections
    at_source = corrections.sample_at == "source"
    inventory = read_inventory(
        study.source(file),
        grid,
        study.cache,
        date=file.date,
        where=file.where,
        samples_per_landslide=max_samples,
        footprint_before=before,
        stable=non_landslide_filters(study, file, DROP_STABLE, USE_STABLE),
        source_dem=dem if at_source else None,
        merge_repeats=corrections.merge_repeats,
    )
    if at_source and inventory.has_outlines and not dem:
        return replace(inventory, notes=(*inventory.notes, _NO_DEM_NOTE))
    return inventory


def non_landslide_filters(study: Study, file: InventorySettings, *answers: str) -> list[StableRowFilter]:
    """Return a filter for the stable rows of an inventory that each of these kinds of answer names."""
    return [
        StableRowFilter(one.about, one.values)
        for one in study.settings.answers
        if one.answer in answers and one.file in (None, file.path) and one.about and one.values
    ]


def _empty_inventory(grid: Grid, cache: Cache) -> Inventory:
    """Return an inventory with no landslides, for an area that is only to be mapped."""
    strips = ((rows, np.full(grid.subgrid(rows).shape, np.nan)) for rows in grid.strips())
    footprint = cached_layer("no landslides", grid, grid=grid, cache=cache, strips=strips)
    none = np.empty(0, np.int64)
    return Inventory("", none, none, np.empty((0, 2)), none, np.empty(0, np.float32), None, footprint)


def union_of_masks(first: Layer, second: Layer, cache: Cache) -> Layer:
    """Return a cached mask that is set wherever either of two masks is."""
    strips = ((rows, np.fmax(values, second.read(rows))) for rows, values in first.strips())
    return cached_layer(
        "union", first.path.name, second.path.name, grid=first.grid, cache=cache, strips=strips
    )
