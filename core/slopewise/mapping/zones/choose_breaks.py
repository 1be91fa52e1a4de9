"""Choosing the breaks between zones, by default from the share of held-out landslides that each zone captures."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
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

HIGH_CAPTURE_TARGET = 0.8  # the share of landslides in "High" and above, whatever the number of zones
# By number of zones: the share of landslides in the top zone, the top two, and so on. Unlike natural breaks,
# zones that are set this way barely move with the number of non-landslides drawn.
CAPTURE_TARGETS = {3: (0.8, 0.95), 4: (0.5, 0.8, 0.95), 5: (0.5, 0.8, 0.95, 0.99)}
MIN_SPREAD = 0.01  # of the scores; below it, zones would show only rounding and the differences between folds
MIN_CAPTURE = 0.55  # area under the held-out capture curve; chance is 0.5
_SAMPLE_SIDE = 512


@dataclass(frozen=True)
class ZoningLandslides:
    """The landslide samples that zones are chosen on: the cell, weight and held-out score of each.

    The score is NaN for a sample that was never held out. `capture` is the area under the run's held-out capture
    curve, or None if no landslide has a held-out score.
    """

    cells: NDArray[np.int64]
    weight: NDArray[np.floating]
    held_out_scores: NDArray[np.float32]
    capture: float | None


def fit_zone_rule(
    scores: Path, grid: Grid, landslides: ZoningLandslides, settings: ZoneSettings, min_cells: int
) -> tuple[ZoneRule, RawZones, Codes]:
    """Choose the rule for zoning a map, and return it with the map's zones before and after merging small patches.

    Merging must not make any zone capture fewer held-out landslides. At first a patch of under half the minimum
    area falls one zone, which roughly conserves each zone's area. From a zone that loses landslides that way, ever
    fewer patches are allowed to fall, and in the end none.
    """
    rule = replace(zone_rule_from_scores(_sample_scores(scores), landslides, settings), min_cells=min_cells)
    raw, count = RawZones.from_scores(scores, grid, rule), len(rule.breaks) + 2

    def captured(codes: Codes) -> NDArray[np.float64]:
        return count_held_out_by_zone(landslides, rule, raw, codes)[::-1].cumsum()[::-1][:count]

    keep_cells, unmerged = np.full(count, max(min_cells // 2, 1)), captured(raw.codes)
    while True:
        rule = replace(rule, keep_cells=tuple(keep_cells.tolist()))
        merged = raw.merge_small_patches(rule)
        short = (captured(merged) < unmerged - 1e-6) & (keep_cells > 1)
        if not short.any():
            return rule, raw, merged
        keep_cells[short] //= 2


def zone_rule_from_scores(
    sample: NDArray[np.float32], landslides: ZoningLandslides, settings: ZoneSettings
) -> ZoneRule:
    """Choose a rule's breaks, or give it none and a warning if the run cannot rank the ground.

    `sample` is an even sample of the map's scores. The rule has no minimum area yet.
    """
    remedy = "so the ground is undetermined and no zones are drawn. Try other factors or another model."
    if np.ptp(sample) < MIN_SPREAD:
        return ZoneRule(
            breaks=(), warnings=(f"This run gives all the ground nearly the same score, {remedy}",)
        )
    if landslides.capture is None:
        warning = (
            "No zones are drawn, since no landslide lies in a unit that can be tested. Choose smaller units."
        )
        return ZoneRule(breaks=(), warnings=(warning,))
    if landslides.capture < MIN_CAPTURE:
        problem = (
            "This run finds held-out landslides hardly better than chance (it scores "
            f"{landslides.capture:.2f}, and guessing scores 0.5)"
        )
        return ZoneRule(breaks=(), warnings=(f"{problem}, {remedy}",))
    tested = np.isfinite(landslides.held_out_scores)
    breaks = choose_breaks(settings, sample, landslides.held_out_scores[tested], landslides.weight[tested])
    unsupported = 0 if settings.breaks else settings.classes - 1 - len(breaks)
    if unsupported and HIGH_CAPTURE_TARGET not in CAPTURE_TARGETS[settings.classes][: len(breaks)]:
        needed = landslides_needed(HIGH_CAPTURE_TARGET, settings.confidence)
        warning = f"No zones are drawn, since it takes {needed} held-out landslides to set a reliable one."
        return ZoneRule(breaks=(), warnings=(warning,))
    if len(set(breaks)) == len(breaks):
        return ZoneRule(breaks=breaks, unsupported=unsupported)
    tied = next(low for low, high in pairwise(breaks) if low == high)
    warning = (
        f"Some zones are empty, because two or more of them would begin at the same score, {tied:.2g}. This "
        "happens when a model gives many places exactly the same score. Ground with that score is put in the "
        "highest of those zones."
    )
    return ZoneRule(breaks=breaks, warnings=(warning,), unsupported=unsupported)


def capture_breaks(
    scores: NDArray[np.float32], weights: NDArray[np.floating], classes: int = 5, confidence: float = 0
) -> tuple[float, ...]:
    """Return the break that captures each share of the landslides in `CAPTURE_TARGETS`, lowest first.

    `scores` are the held-out scores of the landslide samples, and `weights` the number of landslides that each sample
    stands for. A break is the highest score that has at least its share of the weight at or above it.

    With a `confidence`, each break is lowered to a one-sided tolerance bound (Wilks 1941): it captures its share of
    all such landslides with that confidence. A share that needs more landslides than there are gets no break.

    Of the 100 landslides below, "High" begins at the 80th highest score (21), or with confidence at the 86th (15).

    >>> capture_breaks(np.arange(1, 101, dtype=np.float32), np.ones(100))
    (2.0, 6.0, 21.0, 51.0)
    >>> capture_breaks(np.arange(1, 101, dtype=np.float32), np.ones(100), confidence=0.9)
    (2.0, 15.0, 44.0)
    """
    shares = np.array(CAPTURE_TARGETS[classes][::-1])
    if confidence:
        # The k-th highest of n has a share s or more above it, unless k or more of the n fell within the top s.
        count = round(float(weights.sum()))
        needed = (bdtr(np.arange(count), count, shares[:, None]) < confidence).sum(axis=1) + 1
        shares = (needed[needed <= count] - 0.5) / count
    return tuple((-np.quantile(-scores, shares, weights=weights, method="inverted_cdf")).tolist())


def landslides_needed(share: float, confidence: float) -> int:
    """Return how many held-out landslides it takes to set a break that captures `share` with the given confidence.

    >>> landslides_needed(0.95, 0.9)
    45
    """
    return math.ceil(math.log(1 - confidence) / math.log(share))


def choose_breaks(
    settings: ZoneSettings,
    map_sample: NDArray[np.float32],
    held_out: NDArray[np.float32],
    weights: NDArray[np.floating],
) -> tuple[float, ...]:
    """Return the breaks by the method that the settings name, lowest first.

    `map_sample` is an even sample of the map's scores. `held_out` and `weights` are as in `capture_breaks`.
    Where ties leave too few breaks, the lowest is repeated, so that tied ground goes to the higher zone.
    """
    if settings.breaks:
        return settings.breaks
    if settings.method == "landslides_captured":
        return capture_breaks(held_out, weights, settings.classes, settings.confidence)
    breaks = BREAK_METHODS[settings.method](map_sample.astype(np.float64), settings.classes).astype(
        np.float32
    )
    return tuple(np.pad(breaks, (settings.classes - 1 - len(breaks), 0), mode="edge").tolist())


def _sample_scores(path: Path) -> NDArray[np.float32]:
    """Read an even sample of the map's scores, or all of them if little of the ground has a score."""
    with rasterio.open(path) as dataset:
        sample = dataset.read(1, out_shape=tuple(min(side, _SAMPLE_SIDE) for side in dataset.shape))
        sample = sample if np.isfinite(sample).sum() >= 1000 else dataset.read(1)
    return sample[np.isfinite(sample)]


def count_held_out_by_zone(
    landslides: ZoningLandslides, rule: ZoneRule, raw: RawZones, merged: Codes
) -> NDArray[np.float64]:
    """Sum the landslides by the zone of their held-out score.

    Each moves up or down as merging moved its cell, but not past the zone in which that cell ends up.
    """
    own = zone_codes(landslides.held_out_scores, rule.breaks).astype(np.int64)
    before, after = codes_at(raw.codes, landslides.cells), codes_at(merged, landslides.cells)
    moved = np.clip(own + after - before, np.minimum(own, after), np.maximum(own, after))
    return np.bincount(moved, landslides.weight * (own > 0), ZONE_CODE_COUNT).astype(np.float64)


def codes_at(codes: Codes, cells: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the zone code of each cell, or 0 for a cell number of -1, which is off the grid."""
    return np.where(cells >= 0, codes.flat[cells], 0).astype(np.int64)
