"""The zones of a map, and the scores at which they part."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from scipy.special import bdtr

from slopewise.geodata.grid import Grid
from slopewise.mapping.zones.cut_scores import Codes, RawZones, ZoneRule, zone_codes
from slopewise.mapping.zones.definitions import ZONE_CODE_COUNT
from slopewise.mapping.zones.settings import ZoneSettings
from slopewise.screening.classes import BREAK_METHODS

# By number of zones: the share of landslides in the top zone, the top two, and so on. Unlike natural breaks,
# these barely move with the number of non-landslides drawn. "High" or above always means 80%.
HIGH_CAPTURE_TARGET = 0.8
CAPTURE_TARGETS = {3: (0.8, 0.95), 4: (0.5, 0.8, 0.95), 5: (0.5, 0.8, 0.95, 0.99)}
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
        return count_held_out_by_zone(evidence, rule, cut, codes)[::-1].cumsum()[::-1][:count]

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


def capture_breaks(
    scores: NDArray[np.float32], landslides: NDArray[np.floating], classes: int = 5, confidence: float = 0
) -> tuple[float, ...]:
    """The highest scores at or above which each share of `CAPTURE_TARGETS` lies, lowest first.

    With a `confidence`, each is a one-sided tolerance bound (Wilks 1941): that sure to capture its share of all
    landslides like these. A share that so few landslides cannot vouch for gets no break.

    >>> capture_breaks(np.arange(1, 101, dtype=np.float32), np.ones(100))
    (2.0, 6.0, 21.0, 51.0)
    >>> capture_breaks(np.arange(1, 101, dtype=np.float32), np.ones(100), confidence=0.9)
    (2.0, 15.0, 44.0)
    """
    shares = np.array(CAPTURE_TARGETS[classes][::-1])
    if confidence:
        # The k-th highest of n has a share s or more above it, unless k or more of the n fell within the top s.
        count = round(float(landslides.sum()))
        needed = (bdtr(np.arange(count), count, shares[:, None]) < confidence).sum(axis=1) + 1
        shares = (needed[needed <= count] - 0.5) / count
    return tuple((-np.quantile(-scores, shares, weights=landslides, method="inverted_cdf")).tolist())


def landslides_needed(share: float, confidence: float) -> int:
    """How many held-out landslides it takes to vouch for a zone that leaves out no more than 1 - `share`.

    >>> landslides_needed(0.95, 0.9)
    45
    """
    return math.ceil(math.log(1 - confidence) / math.log(share))


def choose_breaks(
    settings: ZoneSettings,
    ground: NDArray[np.float32],
    held_out: NDArray[np.float32],
    landslides: NDArray[np.floating],
) -> tuple[float, ...]:
    """`ground` is an even sample of the map's scores, and `held_out` the scores of the weighted `landslides`.

    Where ties leave too few breaks, the lowest is repeated: tied ground goes to the higher zone.
    """
    if settings.breaks:
        return settings.breaks
    if settings.method == "landslides_captured":
        return capture_breaks(held_out, landslides, settings.classes, settings.confidence)
    found = BREAK_METHODS[settings.method](ground.astype(np.float64), settings.classes).astype(np.float32)
    return tuple(np.pad(found, (settings.classes - 1 - len(found), 0), mode="edge").tolist())


def _sample_scores(path: Path) -> NDArray[np.float32]:
    """An even sample of the map; all of it if the sample misses the little ground that has a score."""
    with rasterio.open(path) as dataset:
        sample = dataset.read(1, out_shape=tuple(min(side, _SAMPLE_SIDE) for side in dataset.shape))
        sample = sample if np.isfinite(sample).sum() >= 1000 else dataset.read(1)
    return sample[np.isfinite(sample)]


def count_held_out_by_zone(
    evidence: ZoningLandslides, rule: ZoneRule, cut: RawZones, merged: Codes
) -> NDArray[np.float64]:
    """Landslides by the zone of their held-out score, moved as merging moved their cell, but no further."""
    own = zone_codes(evidence.held_out_scores, rule.breaks).astype(np.int64)
    before, after = codes_at(cut.codes, evidence.cells), codes_at(merged, evidence.cells)
    moved = np.clip(own + after - before, np.minimum(own, after), np.maximum(own, after))
    return np.bincount(moved, evidence.weight * (own > 0), ZONE_CODE_COUNT).astype(np.float64)


def codes_at(codes: Codes, cells: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.where(cells >= 0, codes.flat[cells], 0).astype(np.int64)
