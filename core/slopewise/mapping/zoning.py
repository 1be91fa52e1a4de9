"""Cutting a map of scores into zones, and counting what the zones hold as they are written."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer
from slopewise.geodata.writing import write_cog
from slopewise.mapping.maps import read_strips
from slopewise.mapping.settings import ZoneSettings
from slopewise.mapping.zones import (
    CODES,
    LANDSLIDE,
    PLAIN,
    Zone,
    choose_breaks,
    rgba,
    scored_zones,
    zone_codes,
)

Codes = NDArray[np.uint8]

DEFAULT_MIN_CELLS = 4  # one square millimetre at the largest usable scale
MIN_SPREAD = 0.01  # of scores; below it, zones would draw rounding and the differences between folds
MIN_CAPTURE = 0.55  # area under the held-out capture curve; chance is 0.5
_SAMPLE_SIDE = 512


@dataclass(frozen=True)
class Evidence:
    """Landslide samples: each one's cell, weight and held-out score (NaN if it was never held out).

    `fitted` marks those that the final model learnt from. `capture` is the area under the run's held-out curve.
    """

    cells: NDArray[np.int64]
    weight: NDArray[np.floating]
    held_out: NDArray[np.float32]
    fitted: NDArray[np.bool_]
    capture: float


@dataclass(frozen=True)
class Ground:
    """Where landslides are mapped, where they were looked for, and the units' labels if they are not cells."""

    grid: Grid
    landslides: Layer | None = None
    searched: Layer | None = None
    unit_labels: Layer | None = None


@dataclass(frozen=True)
class Zoning:
    """What a zones raster holds. `breaks` are the lowest scores of zones 2 and up; the tallies are by code.

    `cells` counts the raster as it is. The other tallies see through the mapped landslides to the zone beneath.
    """

    method: str
    breaks: tuple[float, ...]
    min_cells: int
    cells: tuple[int, ...]
    searched_cells: tuple[int, ...]
    held_out: tuple[float, ...]
    fitted: tuple[float, ...]
    raised_cells: int
    lowered_cells: int
    warnings: tuple[str, ...]

    @property
    def zones(self) -> tuple[Zone, ...]:
        """Every scored zone, lowest first, then the other classes that the raster has."""
        return *scored_zones(self.breaks), *(zone for zone in (LANDSLIDE, PLAIN) if self.cells[zone.code])


def write_zones(
    path: Path, scores: Path, ground: Ground, evidence: Evidence, settings: ZoneSettings, tags: dict[str, str]
) -> Zoning:
    """A few bytes a cell of the whole grid are held, since a patch may cross any strip."""
    grid, sample = ground.grid, _sample_scores(scores)
    tested = np.isfinite(evidence.held_out)
    warnings = _reasons_not_to_rank(sample, evidence.capture)
    breaks = (
        ()
        if warnings
        else choose_breaks(settings, sample, evidence.held_out[tested], evidence.weight[tested])
    )
    min_cells = _min_cells(settings, ground)
    by_score, rank = np.empty(grid.shape, np.uint8), np.empty(grid.shape, np.uint8)
    for rows, strip in read_strips(scores, grid):
        by_score[rows], rank[rows] = zone_codes(strip, breaks), np.fmax(strip, 0) * 255
    beneath = _merged(by_score, rank, min_cells, breaks, evidence)
    codes = _finished(beneath, rank, min_cells, breaks, ground)

    cells, searched, raised, lowered = np.zeros(CODES, np.int64), np.zeros(CODES, np.int64), 0, 0
    for rows in grid.strips():
        under = np.where(np.isin(codes[rows], (LANDSLIDE.code, PLAIN.code)), beneath[rows], codes[rows])
        raised += int(np.count_nonzero(under > by_score[rows]))
        lowered += int(np.count_nonzero(under < by_score[rows]))
        cells += _count(codes[rows])
        searched += _count(under[np.isfinite(ground.searched.read(rows))] if ground.searched else under)
    zoning = Zoning(
        settings.used_method,
        breaks,
        min_cells,
        tuple(cells.tolist()),
        tuple(searched.tolist()),
        tuple(_held_out_by_zone(evidence, breaks, by_score, beneath).tolist()),
        tuple(np.bincount(_at(beneath, evidence.cells), evidence.weight * evidence.fitted, CODES).tolist()),
        raised,
        lowered,
        warnings + _tie_warnings(sample, breaks),
    )
    colours = {zone.code: rgba(zone.colour) for zone in zoning.zones}
    tags = tags | {f"ZONE_{zone.code}": zone.name for zone in zoning.zones}
    strips = ((rows, codes[rows]) for rows in grid.strips())
    write_cog(path, grid, strips, dtype="uint8", nodata=0, colours=colours, tags=tags)
    return zoning


def _sample_scores(path: Path) -> NDArray[np.float32]:
    """An even sample of the map; all of it if the sample misses the little ground that has a score."""
    with rasterio.open(path) as dataset:
        sample = dataset.read(1, out_shape=tuple(min(side, _SAMPLE_SIDE) for side in dataset.shape))
        sample = sample if np.isfinite(sample).sum() >= 1000 else dataset.read(1)
    return sample[np.isfinite(sample)]


def _reasons_not_to_rank(sample: NDArray[np.float32], capture: float) -> tuple[str, ...]:
    remedy = "so the ground is undetermined and no zones are drawn. Try other factors or another model."
    if np.ptp(sample) < MIN_SPREAD:
        return (f"This run gives all the ground nearly the same score, {remedy}",)
    if capture < MIN_CAPTURE:
        return (f"This run finds held-out landslides hardly better than chance ({capture:.2f}), {remedy}",)
    return ()


def _tie_warnings(sample: NDArray[np.float32], breaks: tuple[float, ...]) -> tuple[str, ...]:
    if len(set(breaks)) == len(breaks):
        return ()
    tied = np.unique(sample, return_counts=True)[1].max() / len(sample)
    return (
        f"Scores are tied ({tied:.0%} of the ground shares one), so some zones are empty. Tied ground is in "
        "the highest zone that it could be in.",
    )


def _min_cells(settings: ZoneSettings, ground: Ground) -> int:
    if settings.min_area_m2 is None:
        return 1 if ground.unit_labels else DEFAULT_MIN_CELLS
    return max(1, int(np.ceil(round(settings.min_area_m2 / ground.grid.cell_m**2, 6))))


def _merged(
    by_score: Codes, rank: Codes, min_cells: int, breaks: tuple[float, ...], evidence: Evidence
) -> Codes:
    """Small patches merged, blind to where the landslides are, such that no zone captures fewer of them.

    At first a patch of under half the minimum falls one zone, which about conserves each zone's area. From a
    zone that loses held-out landslides by it, ever fewer patches fall, and in the end none.
    """
    if min_cells == 1 or not breaks:
        return by_score
    from slopewise.mapping.patches import merge_patches  # loads numba

    def captured(codes: Codes) -> NDArray[np.float64]:
        return _held_out_by_zone(evidence, breaks, by_score, codes)[::-1].cumsum()[::-1][: len(breaks) + 2]

    keep_cells, promised = np.full(len(breaks) + 2, max(min_cells // 2, 1)), captured(by_score)
    while True:
        merged = merge_patches(by_score, rank, min_cells, keep_cells)
        short = (captured(merged) < promised - 1e-6) & (keep_cells > 1)
        if not short.any():
            return merged
        keep_cells[short] //= 2


def _finished(
    beneath: Codes, rank: Codes, min_cells: int, breaks: tuple[float, ...], ground: Ground
) -> Codes:
    """A mapped landslide is a class of its own, never "low". The slivers that it cuts off can only rise."""
    codes = beneath.copy()
    for rows in ground.grid.strips():
        if ground.unit_labels:
            codes[rows][ground.unit_labels.read(rows) == 0] = PLAIN.code
        if ground.landslides:
            codes[rows][np.isfinite(ground.landslides.read(rows))] = LANDSLIDE.code
    if min_cells == 1 or not breaks or not ground.landslides:
        return codes
    from slopewise.mapping.patches import merge_patches

    return merge_patches(codes, rank, min_cells, np.ones(len(breaks) + 2, np.int64))


def _held_out_by_zone(
    evidence: Evidence, breaks: tuple[float, ...], by_score: Codes, merged: Codes
) -> NDArray[np.float64]:
    """Landslides by the zone of their held-out score, moved as merging moved their cell, but no further."""
    own = zone_codes(evidence.held_out, breaks).astype(np.int64)
    before, after = _at(by_score, evidence.cells), _at(merged, evidence.cells)
    moved = np.clip(own + after - before, np.minimum(own, after), np.maximum(own, after))
    return np.bincount(moved, evidence.weight * (own > 0), CODES).astype(np.float64)


def _at(codes: Codes, cells: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.where(cells >= 0, codes.flat[cells], 0).astype(np.int64)


def _count(codes: Codes) -> list[int]:
    """Several times faster than `bincount`, which widens every byte to eight."""
    return [int(np.count_nonzero(codes == code)) for code in range(CODES)]
