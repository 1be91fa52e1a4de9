"""The colour ramps and hatchings of maps, defined once for the screen, for paper and for QGIS.

Colour-blind readers can follow each ramp. The colours of the zones are in `slopewise.mapping.zones.definitions`.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Values
from slopewise.mapping.zones.definitions import SCORED_ZONES, hex_to_rgba


@lru_cache(32)
def interpolate_colours(colours: tuple[str, ...], count: int) -> NDArray[np.uint8]:
    """Return `count` colours spread evenly along a ramp, as rows of red, green, blue and alpha."""
    stops = np.array([hex_to_rgba(colour) for colour in colours])
    places = np.linspace(0, len(colours) - 1, count)
    channels = [np.interp(places, range(len(colours)), channel) for channel in stops.T]
    return np.column_stack(channels).round().astype(np.uint8)


@dataclass(frozen=True)
class ColourRamp:
    """Colours spread evenly over the values from `low` to `high`. `end_labels` name those two ends in a legend."""

    colours: tuple[str, ...]
    low: float
    high: float
    end_labels: tuple[str, str] = ("", "")

    @property
    def palette(self) -> NDArray[np.uint8]:
        """The ramp in 255 steps, followed by a transparent white for missing values."""
        return np.vstack([interpolate_colours(self.colours, 255), np.array([255, 255, 255, 0], np.uint8)])

    def palette_indices(self, values: Values) -> NDArray[np.uint8]:
        """Return the row of `palette` for each value. A value beyond the ramp takes the colour of its end."""
        step = np.clip((values - self.low) * (254 / ((self.high - self.low) or 1)), 0, 254).round()
        return np.fmin(step, 255).astype(np.uint8)

    def stops(self, count: int) -> list[tuple[float, str]]:
        """Return `count` evenly spaced values, each with its hex colour, for a GIS style or a colour table.

        >>> ColourRamp(("#000000", "#ffffff"), 0, 10).stops(3)
        [(0.0, '#000000'), (5.0, '#808080'), (10.0, '#ffffff')]
        """
        steps = (np.linspace(0, 1, count) * 256).astype(int).clip(max=255)
        colours = (f"#{bytes(rgba[:3]).hex()}" for rgba in interpolate_colours(self.colours, 256)[steps])
        return list(zip(np.linspace(self.low, self.high, count).round(4).tolist(), colours, strict=True))


@dataclass(frozen=True)
class Hatching:
    """Lines or dots over a light tint, which leave the colours beneath them readable.

    `name` is what a sentence calls it. The patterns differ so that masks can be told apart without colour.
    `fill_alpha` is the tint's opacity from 0 to 255. `spacing_px` must divide 256, so that map tiles join up.
    """

    name: str
    colour: str
    pattern: Literal["/", "\\", "."]
    fill_alpha: int
    spacing_px: int = 8
    ink_alpha = 235

    def inked(self, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """Return which pixels of a picture lie on the lines or dots."""
        size, half = self.spacing_px, self.spacing_px // 2
        row, column = np.ogrid[:size, :size]
        if self.pattern == ".":
            repeat = (row % half < 2) & ((column + row // half * half) % size < 2)
        else:
            repeat = (column + (row if self.pattern == "/" else -row)) % size < 2
        return np.tile(repeat, (shape[0] // size + 1, shape[1] // size + 1))[: shape[0], : shape[1]]

    @property
    def css_background(self) -> str:
        """The hatching as a CSS background, for a swatch in a legend."""
        ink, tint, spacing = self.colour, f"{self.colour}{self.fill_alpha:02x}", self.spacing_px * 5 / 8
        if self.pattern == ".":
            return f"radial-gradient({ink} 1.2px, {tint} 1.3px) 0 0 / {spacing:g}px {spacing:g}px"
        angle = 135 if self.pattern == "/" else 45
        return f"repeating-linear-gradient({angle}deg, {ink} 0 1.5px, {tint} 1.5px {spacing:g}px)"


# These ramps have the same ends for every run, so that two maps can be compared and a shaky run does not look steady.
SCORE_RAMP = ColourRamp(tuple(zone.colour for zone in SCORED_ZONES), 0, 1, ("0 lower", "higher 1"))
UNCERTAINTY_RAMP = ColourRamp(
    ("#fff7f3", "#fbb4b9", "#f768a1", "#c51b8a", "#5c006a"), 0, 0.5, ("0 steady", "0.5 or more")
)

RUNOUT_HATCHING = Hatching("Blue hatching", "#0b57d0", "/", 30)
UNSEARCHED_HATCHING = Hatching("Grey hatching", "#4a4a4a", "\\", 25, spacing_px=16)
OUTSIDE_APPLICABILITY_HATCHING = Hatching("Black dots", "#000000", ".", 60)
OUT_OF_RANGE_HATCHING = Hatching("Black hatching", "#000000", "/", 0)
NO_ANSWER_HATCHING = Hatching("Grey dots", "#333333", ".", 120)


def difference_ramp(limit: float) -> ColourRamp:
    """Return the ramp for a change of score, from a fall of `limit` in blue to a rise of `limit` in red."""
    colours = "#2166ac", "#92c5de", "#f7f7f7", "#f4a582", "#b2182b"
    return ColourRamp(colours, -limit, limit, (f"{-limit:g} or less", f"+{limit:g} or more"))
