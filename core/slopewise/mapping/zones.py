"""The zones of a map, and the scores at which they part."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from slopewise.mapping.settings import ZoneSettings
from slopewise.screening.classes import BREAKS

# By number of zones: the share of landslides in the top zone, the top two, and so on. Unlike natural breaks,
# these barely move with the number of non-landslides drawn. "High" or above always means 80%.
CAPTURED = {3: (0.8, 0.95), 4: (0.5, 0.8, 0.95), 5: (0.5, 0.8, 0.95, 0.99)}


@dataclass(frozen=True)
class Zone:
    code: int
    name: str
    colour: str


def rgba(colour: str, alpha: int = 255) -> tuple[int, int, int, int]:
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
CODES = UNRANKED.code + 1


def scored_zones(breaks: tuple[float, ...]) -> tuple[Zone, ...]:
    """The zones that `breaks` part, coded from 1 for the lowest. With no breaks, nothing is ranked.

    >>> [zone.name for zone in scored_zones((0.2, 0.5))]
    ['Low', 'Moderate', 'High']
    """
    if not breaks:
        return (UNRANKED,)
    named = SCORED_ZONES if len(breaks) == 4 else SCORED_ZONES[1 : len(breaks) + 2]
    return tuple(replace(zone, code=code) for code, zone in enumerate(named, 1))


def capture_breaks(
    scores: NDArray[np.float32], landslides: NDArray[np.floating], classes: int = 5
) -> tuple[float, ...]:
    """The highest scores at or above which each share of `CAPTURED` lies, lowest first.

    >>> capture_breaks(np.arange(1, 101, dtype=np.float32), np.ones(100))
    (2.0, 6.0, 21.0, 51.0)
    """
    negated = np.quantile(-scores, CAPTURED[classes][::-1], weights=landslides, method="inverted_cdf")
    return tuple((-negated).tolist())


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
        return capture_breaks(held_out, landslides, settings.classes)
    found = BREAKS[settings.method](ground.astype(np.float64), settings.classes).astype(np.float32)
    return tuple(np.pad(found, (settings.classes - 1 - len(found), 0), mode="edge").tolist())


def zone_codes(scores: NDArray[np.float32], breaks: tuple[float, ...]) -> NDArray[np.uint8]:
    """The zone of each score; 0 for a missing one."""
    codes = np.isfinite(scores).astype(np.uint8)
    for lowest in breaks:
        codes += scores >= np.float32(lowest)
    return codes if breaks else codes * np.uint8(UNRANKED.code)
