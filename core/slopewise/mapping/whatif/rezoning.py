"""Zoning a scenario's scores by the breaks and rules of today's map, so that only the scenario moves a zone."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from slopewise.geodata.grid import Grid
from slopewise.geodata.writing import write_cog
from slopewise.mapping.maps import read_strips
from slopewise.mapping.zones import CODES, LANDSLIDE, rgba, zone_codes
from slopewise.mapping.zoning import Codes, Zoning


@dataclass(frozen=True)
class _Cut:
    """A map's zones by score alone, and each cell's rank, by which small patches grow."""

    codes: Codes
    rank: Codes

    def merged(self, today: Codes, min_cells: int, keep_cells: NDArray[np.int64]) -> Codes:
        from slopewise.mapping.patches import merge_patches  # loads numba

        codes = _with_marks(merge_patches(self.codes, self.rank, min_cells, keep_cells), today)
        return merge_patches(codes, self.rank, min_cells, np.ones_like(keep_cells))


def write_zones_after(
    path: Path, scores: Path, today_zones: Path, today_scores: Path, zoning: Zoning, grid: Grid
) -> tuple[tuple[int, ...], ...]:
    """Write the zones of `scores`, and count the cells that changed zone by their code before and after.

    A cell moves only the way that its own score did. Merging patches alone would show some ground as safer
    after more rain, because a patch that had grown over it no longer needs to.
    """
    today = np.concatenate([strip for _, strip in read_strips(today_zones, grid)])
    if zoning.min_cells == 1:
        strips = (zone_codes(strip, zoning.breaks) for _, strip in read_strips(scores, grid))
        after = _with_marks(np.concatenate(list(strips)), today)
    else:
        before, keep_cells = _zoned_as_today(_cut(today_scores, zoning, grid), today, zoning)
        after = _cut(scores, zoning, grid).merged(today, zoning.min_cells, keep_cells)
        for (rows, old), (_, new) in zip(
            read_strips(today_scores, grid), read_strips(scores, grid), strict=True
        ):
            rose = (new > old) & (after[rows] > np.maximum(before[rows], today[rows]))
            fell = (new < old) & (after[rows] < np.minimum(before[rows], today[rows]))
            np.copyto(after[rows], today[rows], where=~(rose | fell))
    colours = {zone.code: rgba(zone.colour) for zone in zoning.zones}
    tags = {f"ZONE_{zone.code}": zone.name for zone in zoning.zones}
    write_cog(path, grid, [(slice(None), after)], dtype="uint8", nodata=0, colours=colours, tags=tags)
    moved = after != today
    moves = np.bincount(today[moved] * np.uint8(CODES) + after[moved], minlength=CODES**2)
    return tuple(map(tuple, moves.reshape(CODES, CODES).tolist()))


def _cut(scores: Path, zoning: Zoning, grid: Grid) -> _Cut:
    cut = _Cut(np.empty(grid.shape, np.uint8), np.empty(grid.shape, np.uint8))
    for rows, strip in read_strips(scores, grid):
        cut.codes[rows], cut.rank[rows] = zone_codes(strip, zoning.breaks), np.fmax(strip, 0) * 255
    return cut


def _with_marks(codes: Codes, today: Codes) -> Codes:
    """Mapped landslides and plains stay what they are."""
    return np.where(today >= LANDSLIDE.code, today, codes)


def _zoned_as_today(cut: _Cut, today: Codes, zoning: Zoning) -> tuple[Codes, NDArray[np.int64]]:
    """Today's scores zoned again, and the sizes below which patches fell to give today's map.

    Those sizes were chosen on held-out landslides, which a scenario has none of, so they are read off the map.
    """
    keep_cells = np.full(len(zoning.breaks) + 2, max(zoning.min_cells // 2, 1))
    while True:
        zones = cut.merged(today, zoning.min_cells, keep_cells)
        fell = np.unique(cut.codes[(zones < cut.codes) & (today >= cut.codes)])
        fell = fell[keep_cells[fell] > 1]
        if not len(fell):
            return zones, keep_cells
        keep_cells[fell.max()] //= 2
