"""The landslides that a study trains on, and those of another period or inventory that it is tested on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.inventory.landslides import Inventory, read_inventory
from slopewise.geodata.inventory.stable_rows import StableRowFilter
from slopewise.geodata.layer import Layer, cached_layer, mask_from_cells
from slopewise.geodata.read.vectors import rasterize_area
from slopewise.sampling.folds import MIN_LANDSLIDES
from slopewise.sampling.samples import LandslideSites
from slopewise.storage.cache import Cache
from slopewise.study.folder import Study
from slopewise.study.settings.answers import DROP_STABLE, USE_STABLE
from slopewise.study.settings.files import InventorySettings
from slopewise.text import count_notes
from slopewise.units.base import MappedUnits

_NO_DEM = (
    "With no DEM to show where each landslide started, outlines are sampled at their middle, which may lie on "
    "the runout. Add a DEM."
)


@dataclass(frozen=True)
class MappedInventory:
    """Landslides, and where they were looked for; None is everywhere."""

    file: str
    inventory: Inventory
    searched_area: Layer | None
    noun: str = "landslide"
    warnings: tuple[str, ...] = ()
    is_area_inferred: bool = False  # the area was worked out from the landslides
    footprint_override: Layer | None = None

    @property
    def exclusion_mask(self) -> Layer:
        """The cells that are never drawn as non-landslides."""
        return self.footprint_override or self.inventory.footprint


def read_inventories(
    study: Study, file: InventorySettings | None, grid: Grid, dem: Layer | None
) -> tuple[Inventory, MappedInventory, MappedInventory | None]:
    """The whole inventory, the survey to train on, and the survey to test on if the scheme has one."""
    if file is None:
        nothing = _no_landslides(grid, study.cache)
        return nothing, MappedInventory("", nothing, None), None
    settings, name = study.settings, study.source(file).name
    area = rasterize_area(study.source(settings.area), grid, study.cache) if settings.area else None
    whole = learnt = _read(study, file, grid, dem)
    if settings.test_inventory:
        tested = _read(study, settings.test_inventory, grid, dem)
        test_name = study.source(settings.test_inventory).name
        whole = replace(whole, footprint=_union(whole.footprint, tested.footprint, study.cache))
    if settings.scheme == "temporal":
        assert whole.dates is not None
        day = np.datetime64(settings.validation.date)
        learnt = _read(study, file, grid, dem, before=day)
        assert learnt.dates is not None
        learnt = _only(learnt, learnt.dates < day)
        tested, test_name = _only(whole, whole.dates >= day), name
        if min(learnt.count, tested.count) < MIN_LANDSLIDES:
            raise InputError(
                f"{name} has {learnt.count:,} landslides before {day} and {tested.count:,} from then on, and each "
                f"period needs at least {MIN_LANDSLIDES}. Choose another date under [validation]."
            )
    elif settings.scheme != "test_inventory":
        return whole, MappedInventory(name, whole, area, warnings=_unscored(study)), None

    # A landslide that was only mapped again would be recognised, not predicted.
    covered = np.isfinite(
        np.fmax(learnt.footprint.at(tested.cells), learnt.footprint.at(tested.centre_cells))
    )
    on_old = np.bincount(tested.landslide, tested.weight * covered) >= 0.5
    warnings = count_notes((on_old.sum(), "test landslide", "Left out {} on top of the training landslides."))
    fresh = replace(_only(tested, ~on_old[tested.landslide]), footprint=whole.footprint)
    test_area = (
        rasterize_area(study.source(settings.test_area), grid, study.cache) if settings.test_area else area
    )
    test = MappedInventory(test_name, fresh, test_area, "test landslide", tuple(warnings))
    return whole, MappedInventory(name, learnt, area, warnings=_unscored(study)), test


def exclude_only_sampled_cells(
    training: MappedInventory, test: MappedInventory | None, cache: Cache
) -> tuple[MappedInventory, MappedInventory | None]:
    """Let non-landslides be drawn on any cell that is no landslide's sample, for a DEM whose scars are hidden.

    A scar's cells then look just like its sample. To leave them out would thin the background of the very ground
    that is hardest to tell from landslides, which flatters the score.
    """
    old = training.inventory.footprint
    marks = mask_from_cells(old.grid, training.inventory.cells, cache)
    if test:  # no test landslide counts on an old one, so neither does that ground
        new = mask_from_cells(old.grid, test.inventory.cells, cache)
        test = replace(test, footprint_override=_union(old, new, cache))
    return replace(training, footprint_override=marks), test


def locate_landslides(
    units: MappedUnits, survey: MappedInventory, gaps: Sequence[str]
) -> tuple[LandslideSites, list[str]]:
    """The landslides that fall in searched units, and what became of the rest. `gaps` may be the cause of that."""
    inventory = survey.inventory
    located = units.locate(inventory.cells)
    kept = units.is_searched(located)
    share_kept = np.bincount(inventory.landslide, inventory.weight * kept, minlength=inventory.count)
    has_unit = np.bincount(inventory.landslide, located >= 0, minlength=inventory.count) > 0
    unsearched = has_unit & (share_kept == 0)
    at_edge = unsearched & _touches_area(survey, ~kept)
    warnings = list(survey.warnings) + count_notes(
        (np.sum(~has_unit), survey.noun, "Left out {} on ground that lacks a factor or belongs to no unit."),
        (np.sum(unsearched & ~at_edge), survey.noun, "Left out {} outside the mapped area."),
        (
            np.sum(at_edge),
            survey.noun,
            "Left out {} in units at the edge of the mapped area. A unit is used only if its centre is inside.",
        ),
    )
    if not kept.any():
        raise InputError(" ".join([f"No {survey.noun} of {survey.file} can be used.", *warnings, *gaps]))
    weight = inventory.weight / np.where(kept, share_kept[inventory.landslide], 1)
    xy = units.grid.centres(inventory.cells)
    return LandslideSites(located, inventory.landslide, weight, xy, inventory.dates).take(kept), warnings


def _touches_area(survey: MappedInventory, asked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For each landslide, whether one of its `asked` samples is on or beside a cell of the mapped area."""
    inventory, touches = survey.inventory, np.zeros(survey.inventory.count, bool)
    if survey.searched_area:
        grid, steps = survey.searched_area.grid, np.array(list(product((-1, 0, 1), repeat=2)))
        around = grid.centres(inventory.cells[asked])[:, None] + steps * grid.cell_m
        inside = np.isfinite(survey.searched_area.at(grid.cells_at(around.reshape(-1, 2))))
        touches[inventory.landslide[asked].repeat(len(steps))[inside]] = True
    return touches


def _unscored(study: Study) -> tuple[str, ...]:
    """A warning for each test file that the scheme passes over, lest its scores be taken for that test's."""
    settings, warnings = study.settings, []
    if settings.test_inventory and settings.scheme != "test_inventory":
        warnings.append(
            f"{study.source(settings.test_inventory).name} is not scored on, as the validation is "
            f"{settings.scheme}. Its landslides are only marked on the map."
        )
    if settings.test_area and settings.scheme not in ("temporal", "test_inventory"):
        warnings.append(
            f"{study.source(settings.test_area).name} is not used: a test area counts only when scores come "
            "from a test inventory or from later landslides."
        )
    return tuple(warnings)


def _read(
    study: Study, file: InventorySettings, grid: Grid, dem: Layer | None, before: np.datetime64 | None = None
) -> Inventory:
    # A landslide counts in one slope unit or polygon, however large it is.
    most = file.samples_per_landslide if study.settings.units.kind == "cells" else 1
    corrections = study.settings.corrections
    at_source = corrections.sample_at == "source"
    inventory = read_inventory(
        study.source(file),
        grid,
        study.cache,
        date=file.date,
        where=file.where,
        samples_per_landslide=most,
        footprint_before=before,
        stable=non_landslide_filters(study, file, DROP_STABLE, USE_STABLE),
        source_dem=dem if at_source else None,
        merge_repeats=corrections.merge_repeats,
    )
    if at_source and inventory.has_outlines and not dem:
        return replace(inventory, notes=(*inventory.notes, _NO_DEM))
    return inventory


def non_landslide_filters(study: Study, file: InventorySettings, *answers: str) -> list[StableRowFilter]:
    """The rows of an inventory that are stable places by any of these answers."""
    return [
        StableRowFilter(one.about, one.values)
        for one in study.settings.answers
        if one.answer in answers and one.file in (None, file.path) and one.about and one.values
    ]


def _no_landslides(grid: Grid, cache: Cache) -> Inventory:
    strips = ((rows, np.full(grid.subgrid(rows).shape, np.nan)) for rows in grid.strips())
    footprint = cached_layer("no landslides", grid, grid=grid, cache=cache, strips=strips)
    none = np.empty(0, np.int64)
    return Inventory(none, none, np.empty((0, 2)), none, np.empty(0, np.float32), None, 0, footprint)


def _only(inventory: Inventory, kept: NDArray[np.bool_]) -> Inventory:
    numbers, landslide = np.unique(inventory.landslide[kept], return_inverse=True)
    return replace(
        inventory,
        cells=inventory.cells[kept],
        centre_cells=inventory.centre_cells[kept],
        xy=inventory.xy[kept],
        landslide=landslide,
        weight=inventory.weight[kept],
        dates=None if inventory.dates is None else inventory.dates[kept],
        count=len(numbers),
    )


def _union(first: Layer, second: Layer, cache: Cache) -> Layer:
    strips = ((rows, np.fmax(values, second.read(rows))) for rows, values in first.strips())
    return cached_layer(
        "union", first.path.name, second.path.name, grid=first.grid, cache=cache, strips=strips
    )
