"""Turning scores into zones by a rule that is already chosen: for a run's own map, a scenario and other ground.

A few bytes a cell of the whole grid are held, since a patch may cross any strip.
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
MaskStrips = Iterable[tuple[slice, Codes]]  # strips, of which only mapped landslides and plains count


def zone_codes(scores: NDArray[np.float32], breaks: tuple[float, ...]) -> NDArray[np.uint8]:
    """The zone of each score; 0 for a missing one."""
    codes = np.isfinite(scores).astype(np.uint8)
    for lowest in breaks:
        codes += scores >= np.float32(lowest)
    return codes if breaks else codes * np.uint8(UNRANKED.code)


@dataclass(frozen=True, kw_only=True)
class ZoneRule:
    """`breaks` are the lowest scores of zones 2 and up; with none, `warnings` says why nothing is ranked.

    A patch under `min_cells` falls one zone if it is also under its zone's `keep_cells`, and else it grows.
    """

    breaks: tuple[float, ...]
    min_cells: int = 1
    keep_cells: tuple[int, ...] = ()  # by code; with none, no patch falls
    warnings: tuple[str, ...] = ()
    unsupported: int = 0  # the lowest zones that are left out, as too few landslides vouch for them

    @property
    def scored_zones(self) -> tuple[Zone, ...]:
        return scored_zones(self.breaks, self.unsupported)

    @property
    def merges_patches(self) -> bool:
        return self.min_cells > 1 and bool(self.breaks)

    def zones_present(self, cells: Iterable[int]) -> tuple[Zone, ...]:
        """Every scored zone, lowest first, then the other classes that a count of cells by code has."""
        present = {code for code, count in enumerate(cells) if count}
        return *self.scored_zones, *(zone for zone in (LANDSLIDE, PLAIN) if zone.code in present)


@dataclass(frozen=True)
class RawZones:
    """A map's zones by score alone, and each cell's rank, by which small patches grow."""

    codes: Codes
    rank: Codes

    @classmethod
    def from_scores(cls, scores: Path, grid: Grid, rule: ZoneRule) -> "RawZones":
        cut = cls(np.empty(grid.shape, np.uint8), np.zeros(grid.shape, np.uint8))
        for rows, strip in read_strips(scores, grid):
            cut.codes[rows] = zone_codes(strip, rule.breaks)
            if rule.merges_patches:
                cut.rank[rows] = np.fmax(strip, 0) * 255
        return cut

    def merge_small_patches(self, rule: ZoneRule) -> Codes:
        """Blind to where the landslides are, so that the held-out ones still test the zones."""
        return self._merge(self.codes, rule, rule.keep_cells)

    def apply_masks(self, merged: Codes, rule: ZoneRule, marks: MaskStrips) -> Codes:
        """A mapped landslide is a class of its own, never "low". The slivers that it cuts off can only rise."""
        codes = merged.copy()
        for rows, strip in marks:
            np.copyto(codes[rows], strip, where=strip >= LANDSLIDE.code)
        return self._merge(codes, rule, ())

    def _merge(self, codes: Codes, rule: ZoneRule, keep_cells: tuple[int, ...]) -> Codes:
        if not rule.merges_patches:
            return codes
        from slopewise.mapping.zones.merge_patches import merge_patches  # loads numba

        keep = np.array(keep_cells or [1] * (len(rule.breaks) + 2), np.int64)
        return merge_patches(codes, self.rank, rule.min_cells, keep)


def apply_zone_rule(rule: ZoneRule, scores: Path, grid: Grid, marks: MaskStrips) -> Codes:
    cut = RawZones.from_scores(scores, grid, rule)
    return cut.apply_masks(cut.merge_small_patches(rule), rule, marks)


def count_cells_by_zone(codes: Codes) -> NDArray[np.int64]:
    """Several times faster than `bincount`, which widens every byte to eight."""
    return np.array([np.count_nonzero(codes == code) for code in range(ZONE_CODE_COUNT)])


def write_zone_raster(
    path: Path, grid: Grid, codes: Codes, zones: Iterable[Zone], tags: dict[str, str]
) -> None:
    """With each zone's colour and name, so that any GIS shows the map as it is meant."""
    named = {zone.code: zone for zone in zones}
    colours = {code: hex_to_rgba(zone.colour) for code, zone in named.items()}
    tags = tags | {f"ZONE_{code}": zone.name for code, zone in named.items()}
    strips = ((rows, codes[rows]) for rows in grid.strips())
    write_cog(path, grid, strips, dtype="uint8", nodata=0, colours=colours, tags=tags)
