"""Choosing a run's zones on its held-out landslides, and counting what they hold as they are written."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer
from slopewise.mapping.cutting import Codes, Cut, Marks, Rule, count_codes, write_codes
from slopewise.mapping.settings import ZoneSettings
from slopewise.mapping.zones import (
    CAPTURED,
    CODES,
    HIGH_SHARE,
    LANDSLIDE,
    PLAIN,
    Zone,
    choose_breaks,
    landslides_needed,
    zone_codes,
)

DEFAULT_MIN_CELLS = 4  # one square millimetre at the largest usable scale
MIN_SPREAD = 0.01  # of scores; below it, zones would draw rounding and the differences between folds
MIN_CAPTURE = 0.55  # area under the held-out capture curve; chance is 0.5
_SAMPLE_SIDE = 512


@dataclass(frozen=True)
class Evidence:
    """Landslide samples: each one's cell, weight and held-out score (NaN if it was never held out).

    `capture` is the area under the run's held-out curve.
    """

    cells: NDArray[np.int64]
    weight: NDArray[np.floating]
    held_out: NDArray[np.float32]
    capture: float


@dataclass(frozen=True)
class Ground:
    """Where landslides are mapped, where they were looked for, and the units' labels if they are not cells.

    `tested` is where the held-out landslides were looked for, if that is other ground. `plains` are in no
    share of the ground.
    """

    grid: Grid
    landslides: Layer | None = None
    searched: Layer | None = None
    unit_labels: Layer | None = None
    tested: Layer | None = None
    plains: Layer | None = None

    def min_cells(self, settings: ZoneSettings) -> int:
        if settings.min_area_m2 is None:
            return 1 if self.unit_labels else DEFAULT_MIN_CELLS
        return max(1, int(np.ceil(round(settings.min_area_m2 / self.grid.cell_m**2, 6))))

    def counted(self, area: Layer | None, rows: slice) -> NDArray[np.bool_]:
        """Mark the cells of a strip that lie in an area, if there is one, and off the plains."""
        inside = np.isfinite(area.read(rows)) if area else np.ones(self.grid.part(rows).shape, bool)
        return inside & np.isnan(self.plains.read(rows)) if self.plains else inside

    def marks(self) -> Marks:
        for rows in self.grid.strips():
            if self.unit_labels:
                yield rows, (self.unit_labels.read(rows) == 0) * np.uint8(PLAIN.code)
            if self.landslides:
                yield rows, np.isfinite(self.landslides.read(rows)) * np.uint8(LANDSLIDE.code)


@dataclass(frozen=True, kw_only=True)
class Zoning(Rule):
    """A run's rule, and what its zones raster holds, by code.

    `cells` counts the raster as it is. The other tallies see through the mapped landslides to the zone beneath.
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
        return self.zones_in(self.cells)


def write_zones(
    path: Path,
    scores: Path,
    ground: Ground,
    evidence: Evidence,
    fitted: NDArray[np.bool_],
    settings: ZoneSettings,
    tags: dict[str, str],
) -> Zoning:
    """`fitted` marks the landslide samples that the final model learnt from."""
    grid = ground.grid
    rule, cut, beneath = choose_rule(scores, grid, evidence, settings, ground.min_cells(settings))
    codes = cut.marked(beneath, rule, ground.marks())

    (cells, searched, tested), raised, lowered = np.zeros((3, CODES), np.int64), 0, 0
    for rows in grid.strips():
        under = np.where(np.isin(codes[rows], (LANDSLIDE.code, PLAIN.code)), beneath[rows], codes[rows])
        raised += int(np.count_nonzero(under > cut.codes[rows]))
        lowered += int(np.count_nonzero(under < cut.codes[rows]))
        cells += count_codes(codes[rows])
        searched += count_codes(under[ground.counted(ground.searched, rows)])
        if ground.tested:
            tested += count_codes(under[ground.counted(ground.tested, rows)])
    zoning = Zoning(
        **vars(rule),
        method=settings.used_method,
        cells=tuple(cells.tolist()),
        searched_cells=tuple(searched.tolist()),
        tested_cells=tuple((tested if ground.tested else searched).tolist()),
        held_out=tuple(_held_out_by_zone(evidence, rule, cut, beneath).tolist()),
        fitted=tuple(np.bincount(_at(beneath, evidence.cells), evidence.weight * fitted, CODES).tolist()),
        raised_cells=raised,
        lowered_cells=lowered,
        omits_plains=ground.plains is not None,
    )
    write_codes(path, grid, codes, zoning.zones, tags)
    return zoning


def choose_rule(
    scores: Path, grid: Grid, evidence: Evidence, settings: ZoneSettings, min_cells: int
) -> tuple[Rule, Cut, Codes]:
    """The rule by which no zone captures fewer landslides for merging, and the map before and after merging.

    At first a patch of under half the minimum falls one zone, which about conserves each zone's area. From a
    zone that loses held-out landslides by it, ever fewer patches fall, and in the end none.
    """
    rule = replace(rule_by_score(_sample_scores(scores), evidence, settings), min_cells=min_cells)
    cut, count = Cut.of(scores, grid, rule), len(rule.breaks) + 2

    def captured(codes: Codes) -> NDArray[np.float64]:
        return _held_out_by_zone(evidence, rule, cut, codes)[::-1].cumsum()[::-1][:count]

    keep_cells, promised = np.full(count, max(min_cells // 2, 1)), captured(cut.codes)
    while True:
        rule = replace(rule, keep_cells=tuple(keep_cells.tolist()))
        merged = cut.merged(rule)
        short = (captured(merged) < promised - 1e-6) & (keep_cells > 1)
        if not short.any():
            return rule, cut, merged
        keep_cells[short] //= 2


def rule_by_score(sample: NDArray[np.float32], evidence: Evidence, settings: ZoneSettings) -> Rule:
    """The breaks alone. `sample` is an even one of the ground's scores."""
    remedy = "so the ground is undetermined and no zones are drawn. Try other factors or another model."
    if np.ptp(sample) < MIN_SPREAD:
        return Rule(breaks=(), warnings=(f"This run gives all the ground nearly the same score, {remedy}",))
    if evidence.capture < MIN_CAPTURE:
        found = f"This run finds held-out landslides hardly better than chance ({evidence.capture:.2f})"
        return Rule(breaks=(), warnings=(f"{found}, {remedy}",))
    tested = np.isfinite(evidence.held_out)
    breaks = choose_breaks(settings, sample, evidence.held_out[tested], evidence.weight[tested])
    unsupported = 0 if settings.breaks else settings.classes - 1 - len(breaks)
    if unsupported and HIGH_SHARE not in CAPTURED[settings.classes][: len(breaks)]:
        needed = landslides_needed(HIGH_SHARE, settings.confidence)
        warning = f"No zones are drawn, since it takes {needed} held-out landslides to vouch for one."
        return Rule(breaks=(), warnings=(warning,))
    if len(set(breaks)) == len(breaks):
        return Rule(breaks=breaks, unsupported=unsupported)
    tied = np.unique(sample, return_counts=True)[1].max() / len(sample)
    warning = (
        f"Scores are tied ({tied:.0%} of the ground shares one), so some zones are empty. Tied ground is in "
        "the highest zone that it could be in."
    )
    return Rule(breaks=breaks, warnings=(warning,), unsupported=unsupported)


def _sample_scores(path: Path) -> NDArray[np.float32]:
    """An even sample of the map; all of it if the sample misses the little ground that has a score."""
    with rasterio.open(path) as dataset:
        sample = dataset.read(1, out_shape=tuple(min(side, _SAMPLE_SIDE) for side in dataset.shape))
        sample = sample if np.isfinite(sample).sum() >= 1000 else dataset.read(1)
    return sample[np.isfinite(sample)]


def _held_out_by_zone(evidence: Evidence, rule: Rule, cut: Cut, merged: Codes) -> NDArray[np.float64]:
    """Landslides by the zone of their held-out score, moved as merging moved their cell, but no further."""
    own = zone_codes(evidence.held_out, rule.breaks).astype(np.int64)
    before, after = _at(cut.codes, evidence.cells), _at(merged, evidence.cells)
    moved = np.clip(own + after - before, np.minimum(own, after), np.maximum(own, after))
    return np.bincount(moved, evidence.weight * (own > 0), CODES).astype(np.float64)


def _at(codes: Codes, cells: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.where(cells >= 0, codes.flat[cells], 0).astype(np.int64)
