"""What a user may choose about slope units."""

from dataclasses import dataclass
from typing import Literal

from slopewise.errors import InputError
from slopewise.options import option


@dataclass(frozen=True)
class SlopeUnitSettings:
    """With neither `threshold_m2` nor `count`, the scale is chosen automatically."""

    method: Literal["half_basins", "overlay"] = option(
        "half_basins",
        "Method",
        "half_basins takes each bank of a stream; overlay crosses valley catchments with ridge catchments.",
    )
    threshold_m2: float | None = option(
        None, "Threshold (m²)", "The catchment area at which a stream begins. More gives larger units.", gt=0
    )
    count: int | None = option(
        None, "Number of units", "About how many units to cut, in place of a threshold.", ge=2
    )
    split_variance: float | None = option(
        None,
        "Split mixed units",
        "Cut a large unit finer while the circular variance of its aspects is above this. Try 0.25.",
        gt=0,
        lt=1,
    )
    split_above_m2: float | None = option(
        None, "Split only above (m²)", "Smaller units are never split. Default: half the threshold.", gt=0
    )
    sliver_m2: float | None = option(
        None,
        "Smallest unit (m²)",
        "A smaller piece joins the neighbour that faces the same way. Default: a fifth of the threshold.",
        ge=0,
    )
    plains_slope_deg: float | None = option(
        None, "Leave out plains (°)", "Wide ground gentler than this belongs to no unit. Try 5.", gt=0, le=20
    )

    def __post_init__(self) -> None:
        if self.threshold_m2 is not None and self.count is not None:
            raise InputError(
                "Slope units were given both threshold_m2 and count. Keep one, or neither for the automatic "
                "scale."
            )
