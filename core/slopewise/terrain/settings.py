"""The scales at which terrain factors are measured."""

from dataclasses import dataclass

from slopewise.options import option


@dataclass(frozen=True)
class TerrainSettings:
    """The scales of the terrain factors. Both are in ground units, so a factor means the same at any cell size."""

    window_m: float = option(
        300.0,
        "Window (m)",
        "Width of the circle in which position, relief and entropy are measured; kept to 3 to 301 cells.",
        gt=0,
        le=5000,
    )
    drainage_threshold_m2: float = option(
        250_000.0,
        "Drainage threshold (m²)",
        "The area that must drain through a cell for it to be a channel. Smaller gives a denser network.",
        gt=0,
    )
