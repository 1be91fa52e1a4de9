"""The zones of a map, and the scores at which they part."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from slopewise.mapping.zones.settings import ZoneSettings
from slopewise.screening.classes import BREAK_METHODS

# By number of zones: the share of landslides in the top zone, the top two, and so on. Unlike natural breaks,
# these barely move with the number of non-landslides drawn. "High" or above always means 80%.
HIGH_CAPTURE_TARGET = 0.8
CAPTURE_TARGETS = {3: (0.8, 0.95), 4: (0.5, 0.8, 0.95), 5: (0.5, 0.8, 0.95, 0.99)}


@dataclass(frozen=True)
class Zone:
    code: int
    name: str
    colour: str


def hex_to_rgba(colour: str, alpha: int = 255) -> tuple[int, int, int, int]:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue, alpha


# Each is darker than the last, so their order survives colour blindness and a grey print.
SCORED_ZONES = (
    Zone(1, "Very low", "#ffffcc"),
    Zone(2, "Low", "#fee391"),
    Zone(3, "Moderate", "#fdae4b"),
    Zone(4, "High", "#e8590c"),
    Zone(5, "Very high", "#9d1309"),
)
LANDSLIDE = Zone(6, "Mapped landslide", "#2d1b69")
PLAIN = Zone(7, "Plain, not assessed", "#9fc6d9")
UNRANKED = Zone(8, "Undetermined", "#9a9a9a")
ZONE_CODE_COUNT = UNRANKED.code + 1


def scored_zones(breaks: tuple[float, ...], unsupported: int = 0) -> tuple[Zone, ...]:
    """The zones that `breaks` part, coded from 1 for the lowest. With no breaks, nothing is ranked.

    `unsupported` more zones were asked for below these, and too few landslides vouch for them.

    >>> [zone.name for zone in scored_zones((0.2, 0.5))]
    ['Low', 'Moderate', 'High']
    >>> [zone.name for zone in scored_zones((0.2, 0.5), unsupported=2)]
    ['Moderate', 'High', 'Very high']
    """
    if not breaks:
        return (UNRANKED,)
    asked = len(breaks) + unsupported + 1
    named = SCORED_ZONES if asked == len(SCORED_ZONES) else SCORED_ZONES[1 : asked + 1]
    return tuple(replace(zone, code=code) for code, zone in enumerate(named[unsupported:], 1))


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


def zone_codes(scores: NDArray[np.float32], breaks: tuple[float, ...]) -> NDArray[np.uint8]:
    """The zone of each score; 0 for a missing one."""
    codes = np.isfinite(scores).astype(np.uint8)
    for lowest in breaks:
        codes += scores >= np.float32(lowest)
    return codes if breaks else codes * np.uint8(UNRANKED.code)
