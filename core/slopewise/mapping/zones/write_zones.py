"""Writing a run's zones GeoTIFF, and counting the ground and the landslides in each zone."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer
from slopewise.mapping.zones.choose_breaks import (
    ZoningLandslides,
    codes_at,
    count_held_out_by_zone,
    fit_zone_rule,
)
from slopewise.mapping.zones.cut_scores import MaskStrips, ZoneRule, count_cells_by_zone, write_zone_raster
from slopewise.mapping.zones.definitions import LANDSLIDE, PLAIN, ZONE_CODE_COUNT, Zone
from slopewise.mapping.zones.settings import ZoneSettings

DEFAULT_MIN_CELLS = 4  # one square millimetre at the largest usable scale


@dataclass(frozen=True)
class ZoningLayers:
    """The layers that zoning needs besides the scores.

    They show where landslides are mapped and where they were looked for. `unit_labels` is None if the units are
    cells. `test_area` is where the held-out landslides were looked for, if that is not `searched_area`. `plains`
    are left out of every share of the ground.
    """

    grid: Grid
    landslides: Layer | None = None
    searched_area: Layer | None = None
    unit_labels: Layer | None = None
    test_area: Layer | None = None
    plains: Layer | None = None

    def min_cells(self, settings: ZoneSettings) -> int:
        """Return the minimum size of a patch in cells. By default, slope units and polygons have none."""
        if settings.min_area_m2 is None:
            return 1 if self.unit_labels else DEFAULT_MIN_CELLS
        return max(1, int(np.ceil(round(settings.min_area_m2 / self.grid.cell_m**2, 6))))

    def counted_mask(self, area: Layer | None, rows: slice) -> NDArray[np.bool_]:
        """Return which cells of a strip lie in the area, if one is given, and off the plains."""
        inside = np.isfinite(area.read(rows)) if area else np.ones(self.grid.subgrid(rows).shape, bool)
        return inside & np.isnan(self.plains.read(rows)) if self.plains else inside

    def mask_strips(self) -> MaskStrips:
        """Yield the codes of the plains and then of the mapped landslides, for each strip."""
        for rows in self.grid.strips():
            if self.unit_labels:
                yield rows, (self.unit_labels.read(rows) == 0) * np.uint8(PLAIN.code)
            if self.landslides:
                yield rows, np.isfinite(self.landslides.read(rows)) * np.uint8(LANDSLIDE.code)


@dataclass(frozen=True, kw_only=True)
class Zoning(ZoneRule):
    """A run's zone rule, with tallies by zone code of what its zones hold.

    `cells` counts the raster as it is. The other tallies count a mapped landslide to the zone beneath it.
    `held_out` and `fitted` are landslides, by their held-out score and by the final map.
    """

    method: str
    cells: tuple[int, ...]
    searched_cells: tuple[int, ...]
    tested_cells: tuple[int, ...]
    held_out: tuple[float, ...]
    fitted: tuple[float, ...]
    raised_cells: int
    lowered_cells: int
    omits_plains: bool = False  # from the searched and the tested cells

    @property
    def zones(self) -> tuple[Zone, ...]:
        return self.zones_present(self.cells)


def write_zones(
    path: Path,
    scores: Path,
    layers: ZoningLayers,
    samples: ZoningLandslides,
    fitted: NDArray[np.bool_],
    settings: ZoneSettings,
    tags: dict[str, str],
) -> Zoning:
    """Choose a rule for a run's scores, write its zones to `path`, and return the rule with its tallies.

    `fitted` says which of the landslide samples the final model was trained on.
    """
    grid = layers.grid
    rule, raw, beneath = fit_zone_rule(scores, grid, samples, settings, layers.min_cells(settings))
    codes = raw.apply_masks(beneath, rule, layers.mask_strips())

    (cells, searched, tested), raised, lowered = np.zeros((3, ZONE_CODE_COUNT), np.int64), 0, 0
    for rows in grid.strips():
        under = np.where(np.isin(codes[rows], (LANDSLIDE.code, PLAIN.code)), beneath[rows], codes[rows])
        raised += int(np.count_nonzero(under > raw.codes[rows]))
        lowered += int(np.count_nonzero(under < raw.codes[rows]))
        cells += count_cells_by_zone(codes[rows])
        searched += count_cells_by_zone(under[layers.counted_mask(layers.searched_area, rows)])
        if layers.test_area:
            tested += count_cells_by_zone(under[layers.counted_mask(layers.test_area, rows)])
    zoning = Zoning(
        **vars(rule),
        method=settings.effective_method,
        cells=tuple(cells.tolist()),
        searched_cells=tuple(searched.tolist()),
        tested_cells=tuple((tested if layers.test_area else searched).tolist()),
        held_out=tuple(count_held_out_by_zone(samples, rule, raw, beneath).tolist()),
        fitted=tuple(
            np.bincount(codes_at(beneath, samples.cells), samples.weight * fitted, ZONE_CODE_COUNT).tolist()
        ),
        raised_cells=raised,
        lowered_cells=lowered,
        omits_plains=layers.plains is not None,
    )
    write_zone_raster(path, grid, codes, zoning.zones, tags)
    return zoning
