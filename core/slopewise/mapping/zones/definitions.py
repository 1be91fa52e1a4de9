"""The zones that a map can have: their codes, names and colours."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Zone:
    """One class of a zone map: its code in the raster, its name and its hex colour."""

    code: int
    name: str
    colour: str


def hex_to_rgba(colour: str, alpha: int = 255) -> tuple[int, int, int, int]:
    """Convert a colour such as "#e8590c" to red, green, blue and alpha, each from 0 to 255."""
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
    """Return the zones that `breaks` separate, coded from 1 for the lowest. With no breaks, all is undetermined.

    `unsupported` is the number of lower zones that were asked for, but left out for lack of landslides.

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
