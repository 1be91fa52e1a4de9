"""Zones set by the share of held-out landslides that they capture."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# The share of landslides in the top zone, the top two, and so on. Unlike natural breaks, these barely move
# with the number of non-landslides drawn.
CAPTURED = (0.5, 0.8, 0.95, 0.99)


@dataclass(frozen=True)
class Zone:
    code: int
    name: str
    colour: str


def rgba(colour: str, alpha: int = 255) -> tuple[int, int, int, int]:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue, alpha


SCORED_ZONES = (
    Zone(1, "Very low", "#ffffcc"),
    Zone(2, "Low", "#fee391"),
    Zone(3, "Moderate", "#fdae4b"),
    Zone(4, "High", "#e8590c"),
    Zone(5, "Very high", "#9d1309"),
)
LANDSLIDE = Zone(6, "Mapped landslide", "#2d1b69")
PLAIN = Zone(7, "Plain, not assessed", "#9fc6d9")
ZONES = (*SCORED_ZONES, LANDSLIDE, PLAIN)


@dataclass(frozen=True)
class Zoning:
    """`breaks` are the lowest scores of zones 2 to 5. The shares of landslides are of zones 1 to 5."""

    breaks: tuple[float, ...]
    held_out_shares: tuple[float, ...]
    areas_km2: dict[int, float]


def capture_breaks(scores: NDArray[np.float32], landslides: NDArray[np.floating]) -> tuple[float, ...]:
    """The highest scores at or above which each share of `CAPTURED` lies, lowest first.

    >>> capture_breaks(np.arange(1, 101, dtype=np.float32), np.ones(100))
    (2.0, 6.0, 21.0, 51.0)
    """
    negated = np.quantile(-scores, CAPTURED[::-1], weights=landslides, method="inverted_cdf")
    return tuple((-negated).tolist())


def zone_codes(scores: NDArray[np.float32], breaks: tuple[float, ...]) -> NDArray[np.uint8]:
    """The zone of each score; 0 for a missing one."""
    codes = np.isfinite(scores).astype(np.uint8)
    for lowest in breaks:
        codes += scores >= np.float32(lowest)
    return codes


def landslide_shares(
    scores: NDArray[np.float32], landslides: NDArray[np.floating], breaks: tuple[float, ...]
) -> tuple[float, ...]:
    """The share of the landslides in each scored zone, lowest first."""
    counts = np.bincount(zone_codes(scores, breaks) - 1, landslides, minlength=len(SCORED_ZONES))
    return tuple((counts / counts.sum()).tolist())
