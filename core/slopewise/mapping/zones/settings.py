"""What a user may choose about zones."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from slopewise.options import option

ZoneMethod = Literal[
    "landslides_captured", "natural_breaks", "geometric_interval", "quantile", "equal_interval", "typed"
]
ShownOn = Literal["study_units", "cells", "slope_units"]


@dataclass(frozen=True)
class ZoneSettings:
    """What a study's scores are shown on, how they are cut into zones, and how far debris runs: the [zones] table."""

    method: ZoneMethod = option(
        "landslides_captured",
        "Zones by",
        "How the scores are cut into zones. Only zones by landslides captured, which each hold a set share of the "
        "landslides, mean the same from one model or sample ratio to the next.",
    )
    classes: int = option(5, "Classes", "How many zones the scores are cut into.", ge=3, le=5)
    breaks: tuple[float, ...] = option(
        (),
        "Breaks",
        "The scores at which zones part: two to four rising numbers between 0 and 1. They take the place of the "
        "method and the number of classes.",
    )
    confidence: float = option(
        0.9,
        "Confidence",
        "How sure it must be that each zone holds its share of the landslides. A higher value makes the high "
        "zones larger, and 0 adds no margin.",
        ge=0,
        le=0.99,
    )
    min_area_m2: float | None = option(
        None,
        "Minimum area (m²)",
        "A smaller patch of a zone is merged with its neighbours or enlarged. The default is four cells, and "
        "slope units and polygons stay whole.",
        ge=0,
        le=1_000_000,
    )
    reach_angle_deg: float = option(
        30.0,
        "Reach angle (°)",
        "Debris runs on as long as the line back to its source is at least this steep. A lower angle reaches further.",
        ge=5,
        le=60,
    )
    shown_on: ShownOn = option(
        "study_units",
        "Map on",
        "What a run that learnt on cells is shown on: the study's own mapping units, cells, or slope units of any "
        "size. No model is trained again.",
    )
    unit_threshold_m2: float | None = option(
        None,
        "Unit size",
        "The threshold, in m², of the slope units that a run is shown on. More gives larger units. The default is "
        "the size that the study's own slope units have, or would have.",
        gt=0,
    )

    def __post_init__(self) -> None:
        rising = all(low < high for low, high in pairwise((0, *self.breaks, 1)))
        if (self.breaks or self.method == "typed") and not (rising and 2 <= len(self.breaks) <= 4):
            raise ValueError(
                "zone breaks must be two to four rising scores between 0 and 1, such as 0.2; 0.5"
            )
        if self.breaks and self.method not in ("typed", ZoneSettings.method):
            raise ValueError(f"zones cannot have both typed breaks and the method {self.method}; keep one")

    @property
    def effective_method(self) -> ZoneMethod:
        """The method that applies, which is "typed" whenever breaks are given."""
        return "typed" if self.breaks else self.method

    @property
    def classification_key(self) -> tuple[object, ...]:
        """The settings that decide how scores are cut, without those for what is drawn over them."""
        bounds = (
            [self.confidence] if self.confidence and self.effective_method == "landslides_captured" else []
        )
        return self.effective_method, self.breaks or self.classes, self.min_area_m2, *bounds
