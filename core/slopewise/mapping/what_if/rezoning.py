"""Zoning a scenario's scores by the rule of today's map, so that only the scenario moves a zone."""

from pathlib import Path

import numpy as np
import rasterio

from slopewise.geodata.grid import Grid
from slopewise.mapping.susceptibility import read_strips
from slopewise.mapping.zones.breaks import ZONE_CODE_COUNT
from slopewise.mapping.zones.rule import apply_zone_rule, write_zone_raster
from slopewise.mapping.zones.zoning import Zoning


def write_scenario_zones(
    path: Path, scores: Path, today_zones: Path, today_scores: Path, zoning: Zoning, grid: Grid
) -> tuple[tuple[int, ...], ...]:
    """Write the zones of `scores`, and count the cells that changed zone by their code before and after.

    A cell moves only the way that its own score did. Merging patches alone would show some ground as safer
    after more rain, because a patch that had grown over it no longer needs to.
    """
    with rasterio.open(today_zones) as dataset:
        today, tags = dataset.read(1), dataset.tags()
    after = apply_zone_rule(zoning, scores, grid, [(slice(None), today)])
    if zoning.merges_patches:
        strips = zip(read_strips(today_scores, grid), read_strips(scores, grid), strict=True)
        for (rows, old), (_, new) in strips:
            follows = np.where(after[rows] > today[rows], new > old, new < old)
            np.copyto(after[rows], today[rows], where=~follows)
    write_zone_raster(
        path, grid, after, zoning.zones, tags | {"SCENARIO": "A what-if, not the ground as it is"}
    )
    moved = after != today
    moves = np.bincount(today[moved] * np.uint8(ZONE_CODE_COUNT) + after[moved], minlength=ZONE_CODE_COUNT**2)
    return tuple(map(tuple, moves.reshape(ZONE_CODE_COUNT, ZONE_CODE_COUNT).tolist()))
