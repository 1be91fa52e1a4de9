"""What a user may choose about zones."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from slopewise.options import option

ZoneMethod = Literal[
    "landslides_captured", "natural_breaks", "geometric_interval", "quantile", "equal_interval", "typed"
]


@dataclass(frozen=True)
class ZoneSettings:
    method: ZoneMethod = option(
        "landslides_captured",
        "Zones by",
        "Only zones by landslides captured keep their meaning from one model or sample ratio to the next.",
    )
    classes: int = option(5, "Classes", "How many zones the scores are cut into.", ge=3, le=5)
    breaks: tuple[float, ...] = option(
        (), "Breaks", "Two to four rising scores between 0 and 1. They take the place of method and classes."
    )
    confidence: float = option(
        0.9,
        "Confidence",
        "How sure it must be that zones by landslides captured hold their shares. 0 takes the shares as counted.",
        ge=0,
        le=0.99,
    )
    min_area_m2: float | None = option(
        None,
        "Minimum area (m²)",
        "Smaller patches are merged or grown. Default: four cells; slope units and polygons stay whole.",
        ge=0,
        le=1_000_000,
    )
    reach_angle_deg: float = option(
        30.0,
        "Reach angle (°)",
        "Debris runs on while the line back to its source is this steep.",
        ge=5,
        le=60,
    )

    def __post_init__(self) -> None:
        rising = all(low < high for low, high in pairwise((0, *self.breaks, 1)))
        if (self.breaks or self.method == "typed") and not (rising and 2 <= len(self.breaks) <= 4):
            raise ValueError("zone breaks must be two to four rising scores between 0 and 1, like 0.2; 0.5")
        if self.breaks and self.method not in ("typed", ZoneSettings.method):
            raise ValueError(f"zones cannot have both typed breaks and the method {self.method}; keep one")

    @property
    def effective_method(self) -> ZoneMethod:
        return "typed" if self.breaks else self.method

    @property
    def classification_key(self) -> tuple[object, ...]:
        """All that the zones themselves depend on; the rest is for what is drawn over them."""
        bounds = (
            [self.confidence] if self.confidence and self.effective_method == "landslides_captured" else []
        )
        return self.effective_method, self.breaks or self.classes, self.min_area_m2, *bounds
