"""Cutting a map of scores into zones by a rule that is already chosen.

The same code zones a run's own map, a scenario and another area. It holds a few bytes for every cell of the grid,
since a patch may cross any strip.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from slopewise.geodata.grid import Grid
from slopewise.geodata.writing import write_cog
from slopewise.mapping.susceptibility import read_strips
from slopewise.mapping.zones.definitions import (
    LANDSLIDE,
    PLAIN,
    UNRANKED,
    ZONE_CODE_COUNT,
    Zone,
    hex_to_rgba,
    scored_zones,
)

Codes = NDArray[np.uint8]
MaskStrips = Iterable[
    tuple[slice, Codes]
]  # strips of codes; only those of mapped landslides and plains are used


def zone_codes(scores: NDArray[np.float32], breaks: tuple[float, ...]) -> NDArray[np.uint8]:
    """Return the code of each score's zone, or 0 for a missing score. A score on a break takes the higher zone."""
    codes = np.isfinite(scores).astype(np.uint8)
    for lowest in breaks:
        codes += scores >= np.float32(lowest)
    return codes if breaks else codes * np.uint8(UNRANKED.code)


@dataclass(frozen=True, kw_only=True)
class ZoneRule:
    """All that it takes to turn scores into zones: the breaks, and the minimum size of a patch.

    `breaks` are the lowest scores of zones 2 and up; if there are none, `warnings` says why. A patch under
    `min_cells` falls one zone if it is also under its zone's `keep_cells`, and otherwise it grows.
    """

    breaks: tuple[float, ...]
    min_cells: int = 1
    keep_cells: tuple[int, ...] = ()  # by code; with none, no patch falls
    warnings: tuple[str, ...] = ()
    unsupported: int = 0  # how many of the lowest zones are left out, for lack of landslides to set them by

    @property
    def scored_zones(self) -> tuple[Zone, ...]:
        return scored_zones(self.breaks, self.unsupported)

    @property
    def merges_patches(self) -> bool:
        return self.min_cells > 1 and bool(self.breaks)

    def zones_present(self, cells: Iterable[int]) -> tuple[Zone, ...]:
        """Return every scored zone, lowest first, then mapped landslides and plains if `cells` (by code) has any."""
        present = {code for code, count in enumerate(cells) if count}
        return *self.scored_zones, *(zone for zone in (LANDSLIDE, PLAIN) if zone.code in present)


@dataclass(frozen=True)
class RawZones:
    """A map's zones by score alone. `rank`, each cell's score from 0 to 255, guides small patches as they grow."""

    codes: Codes
    rank: Codes

    @classmethod
    def from_scores(cls, scores: Path, grid: Grid, rule: ZoneRule) -> "RawZones":
        """Cut a raster of scores at the rule's breaks."""
        raw = cls(np.empty(grid.shape, np.uint8), np.zeros(grid.shape, np.uint8))
        for rows, strip in read_strips(scores, grid):
            part = cls.from_array(strip, rule)
            raw.codes[rows], raw.rank[rows] = part.codes, part.rank
        return raw

    @classmethod
    def from_array(cls, scores: NDArray[np.float32], rule: ZoneRule) -> "RawZones":
        """Cut an array of scores at the rule's breaks."""
        rank = np.fmax(scores, 0) * 255 if rule.merges_patches else np.zeros(scores.shape, np.uint8)
        return cls(zone_codes(scores, rule.breaks), rank.astype(np.uint8, copy=False))

    def merge_small_patches(self, rule: ZoneRule) -> Codes:
        """Return the codes with small patches merged.

        Merging ignores where the landslides are, so that the held-out ones still test the zones.
        """
        return self._merge(self.codes, rule, rule.keep_cells)

    def apply_masks(self, merged: Codes, rule: ZoneRule, masks: MaskStrips) -> Codes:
        """Give mapped landslides and plains their own codes, so that a landslide is never shown as "low".

        The slivers that this cuts off are merged again, and can only rise.
        """
        codes = merged.copy()
        for rows, strip in masks:
            np.copyto(codes[rows], strip, where=strip >= LANDSLIDE.code)
        return self._merge(codes, rule, ())

    def _merge(self, codes: Codes, rule: ZoneRule, keep_cells: tuple[int, ...]) -> Codes:
        if not rule.merges_patches:
            return codes
        from slopewise.mapping.zones.merge_patches import merge_patches  # loads numba

        keep = np.array(keep_cells or [1] * (len(rule.breaks) + 2), np.int64)
        return merge_patches(codes, self.rank, rule.min_cells, keep)


def apply_zone_rule(rule: ZoneRule, scores: Path, grid: Grid, masks: MaskStrips) -> Codes:
    """Cut a raster of scores into zones, merge small patches, and lay mapped landslides and plains on top."""
    raw = RawZones.from_scores(scores, grid, rule)
    return raw.apply_masks(raw.merge_small_patches(rule), rule, masks)


def count_cells_by_zone(codes: Codes) -> NDArray[np.int64]:
    """Count the cells of each code, several times faster than `bincount`, which widens every byte to eight."""
    return np.array([np.count_nonzero(codes == code) for code in range(ZONE_CODE_COUNT)])


def write_zone_raster(
    path: Path, grid: Grid, codes: Codes, zones: Iterable[Zone], tags: dict[str, str]
) -> None:
    """Write zone codes as a GeoTIFF with each zone's colour and name, so that any GIS shows the map as intended."""
    named = {zone.code: zone for zone in zones}
    colours = {code: hex_to_rgba(zone.colour) for code, zone in named.items()}
    tags = tags | {f"ZONE_{code}": zone.name for code, zone in named.items()}
    strips = ((rows, codes[rows]) for rows in grid.strips())
    write_cog(path, grid, strips, dtype="uint8", nodata=0, colours=colours, tags=tags)
