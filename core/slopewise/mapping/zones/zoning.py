"""Choosing a run's zones on its held-out landslides, and counting what they hold as they are written."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer
from slopewise.mapping.zones.breaks import (
    CAPTURE_TARGETS,
    HIGH_CAPTURE_TARGET,
    LANDSLIDE,
    PLAIN,
    ZONE_CODE_COUNT,
    Zone,
    choose_breaks,
    landslides_needed,
    zone_codes,
)
from slopewise.mapping.zones.rule import (
    Codes,
    MaskStrips,
    RawZones,
    ZoneRule,
    count_cells_by_zone,
    write_zone_raster,
)
from slopewise.mapping.zones.settings import ZoneSettings

DEFAULT_MIN_CELLS = 4  # one square millimetre at the largest usable scale
MIN_SPREAD = 0.01  # of scores; below it, zones would draw rounding and the differences between folds
MIN_CAPTURE = 0.55  # area under the held-out capture curve; chance is 0.5
_SAMPLE_SIDE = 512


@dataclass(frozen=True)
class ZoningLandslides:
    """Landslide samples: each one's cell, weight and held-out score (NaN if it was never held out).

    `capture` is the area under the run's held-out curve.
    """

    cells: NDArray[np.int64]
    weight: NDArray[np.floating]
    held_out_scores: NDArray[np.float32]
    capture: float


@dataclass(frozen=True)
class ZoningLayers:
    """Where landslides are mapped, where they were looked for, and the units' labels if they are not cells.

    `tested` is where the held-out landslides were looked for, if that is other ground. `plains` are in no
    share of the ground.
    """

    grid: Grid
    landslides: Layer | None = None
    searched_area: Layer | None = None
    unit_labels: Layer | None = None
    test_area: Layer | None = None
    plains: Layer | None = None

    def min_cells(self, settings: ZoneSettings) -> int:
        if settings.min_area_m2 is None:
            return 1 if self.unit_labels else DEFAULT_MIN_CELLS
        return max(1, int(np.ceil(round(settings.min_area_m2 / self.grid.cell_m**2, 6))))

    def counted_mask(self, area: Layer | None, rows: slice) -> NDArray[np.bool_]:
        """Mark the cells of a strip that lie in an area, if there is one, and off the plains."""
        inside = np.isfinite(area.read(rows)) if area else np.ones(self.grid.subgrid(rows).shape, bool)
        return inside & np.isnan(self.plains.read(rows)) if self.plains else inside

    def mask_strips(self) -> MaskStrips:
        for rows in self.grid.strips():
            if self.unit_labels:
                yield rows, (self.unit_labels.read(rows) == 0) * np.uint8(PLAIN.code)
            if self.landslides:
                yield rows, np.isfinite(self.landslides.read(rows)) * np.uint8(LANDSLIDE.code)


@dataclass(frozen=True, kw_only=True)
class Zoning(ZoneRule):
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
        return self.zones_present(self.cells)


def write_zones(
    path: Path,
    scores: Path,
    ground: ZoningLayers,
    evidence: ZoningLandslides,
    fitted: NDArray[np.bool_],
    settings: ZoneSettings,
    tags: dict[str, str],
) -> Zoning:
    """`fitted` marks the landslide samples that the final model learnt from."""
    grid = ground.grid
    rule, cut, beneath = fit_zone_rule(scores, grid, evidence, settings, ground.min_cells(settings))
    codes = cut.apply_masks(beneath, rule, ground.mask_strips())

    (cells, searched, tested), raised, lowered = np.zeros((3, ZONE_CODE_COUNT), np.int64), 0, 0
    for rows in grid.strips():
        under = np.where(np.isin(codes[rows], (LANDSLIDE.code, PLAIN.code)), beneath[rows], codes[rows])
        raised += int(np.count_nonzero(under > cut.codes[rows]))
        lowered += int(np.count_nonzero(under < cut.codes[rows]))
        cells += count_cells_by_zone(codes[rows])
        searched += count_cells_by_zone(under[ground.counted_mask(ground.searched_area, rows)])
        if ground.test_area:
            tested += count_cells_by_zone(under[ground.counted_mask(ground.test_area, rows)])
    zoning = Zoning(
        **vars(rule),
        method=settings.effective_method,
        cells=tuple(cells.tolist()),
        searched_cells=tuple(searched.tolist()),
        tested_cells=tuple((tested if ground.test_area else searched).tolist()),
        held_out=tuple(_held_out_by_zone(evidence, rule, cut, beneath).tolist()),
        fitted=tuple(
            np.bincount(_at(beneath, evidence.cells), evidence.weight * fitted, ZONE_CODE_COUNT).tolist()
        ),
        raised_cells=raised,
        lowered_cells=lowered,
        omits_plains=ground.plains is not None,
    )
    write_zone_raster(path, grid, codes, zoning.zones, tags)
    return zoning


def fit_zone_rule(
    scores: Path, grid: Grid, evidence: ZoningLandslides, settings: ZoneSettings, min_cells: int
) -> tuple[ZoneRule, RawZones, Codes]:
    """The rule by which no zone captures fewer landslides for merging, and the map before and after merging.

    At first a patch of under half the minimum falls one zone, which about conserves each zone's area. From a
    zone that loses held-out landslides by it, ever fewer patches fall, and in the end none.
    """
    rule = replace(zone_rule_from_scores(_sample_scores(scores), evidence, settings), min_cells=min_cells)
    cut, count = RawZones.from_scores(scores, grid, rule), len(rule.breaks) + 2

    def captured(codes: Codes) -> NDArray[np.float64]:
        return _held_out_by_zone(evidence, rule, cut, codes)[::-1].cumsum()[::-1][:count]

    keep_cells, promised = np.full(count, max(min_cells // 2, 1)), captured(cut.codes)
    while True:
        rule = replace(rule, keep_cells=tuple(keep_cells.tolist()))
        merged = cut.merge_small_patches(rule)
        short = (captured(merged) < promised - 1e-6) & (keep_cells > 1)
        if not short.any():
            return rule, cut, merged
        keep_cells[short] //= 2


def zone_rule_from_scores(
    sample: NDArray[np.float32], evidence: ZoningLandslides, settings: ZoneSettings
) -> ZoneRule:
    """The breaks alone. `sample` is an even one of the ground's scores."""
    remedy = "so the ground is undetermined and no zones are drawn. Try other factors or another model."
    if np.ptp(sample) < MIN_SPREAD:
        return ZoneRule(
            breaks=(), warnings=(f"This run gives all the ground nearly the same score, {remedy}",)
        )
    if evidence.capture < MIN_CAPTURE:
        found = f"This run finds held-out landslides hardly better than chance ({evidence.capture:.2f})"
        return ZoneRule(breaks=(), warnings=(f"{found}, {remedy}",))
    tested = np.isfinite(evidence.held_out_scores)
    breaks = choose_breaks(settings, sample, evidence.held_out_scores[tested], evidence.weight[tested])
    unsupported = 0 if settings.breaks else settings.classes - 1 - len(breaks)
    if unsupported and HIGH_CAPTURE_TARGET not in CAPTURE_TARGETS[settings.classes][: len(breaks)]:
        needed = landslides_needed(HIGH_CAPTURE_TARGET, settings.confidence)
        warning = f"No zones are drawn, since it takes {needed} held-out landslides to vouch for one."
        return ZoneRule(breaks=(), warnings=(warning,))
    if len(set(breaks)) == len(breaks):
        return ZoneRule(breaks=breaks, unsupported=unsupported)
    tied = np.unique(sample, return_counts=True)[1].max() / len(sample)
    warning = (
        f"Scores are tied ({tied:.0%} of the ground shares one), so some zones are empty. Tied ground is in "
        "the highest zone that it could be in."
    )
    return ZoneRule(breaks=breaks, warnings=(warning,), unsupported=unsupported)


def _sample_scores(path: Path) -> NDArray[np.float32]:
    """An even sample of the map; all of it if the sample misses the little ground that has a score."""
    with rasterio.open(path) as dataset:
        sample = dataset.read(1, out_shape=tuple(min(side, _SAMPLE_SIDE) for side in dataset.shape))
        sample = sample if np.isfinite(sample).sum() >= 1000 else dataset.read(1)
    return sample[np.isfinite(sample)]


def _held_out_by_zone(
    evidence: ZoningLandslides, rule: ZoneRule, cut: RawZones, merged: Codes
) -> NDArray[np.float64]:
    """Landslides by the zone of their held-out score, moved as merging moved their cell, but no further."""
    own = zone_codes(evidence.held_out_scores, rule.breaks).astype(np.int64)
    before, after = _at(cut.codes, evidence.cells), _at(merged, evidence.cells)
    moved = np.clip(own + after - before, np.minimum(own, after), np.maximum(own, after))
    return np.bincount(moved, evidence.weight * (own > 0), ZONE_CODE_COUNT).astype(np.float64)


def _at(codes: Codes, cells: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.where(cells >= 0, codes.flat[cells], 0).astype(np.int64)
