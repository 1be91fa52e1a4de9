"""What a user may choose about slope units."""

from dataclasses import dataclass
from typing import Literal

from slopewise.errors import InputError
from slopewise.options import option


@dataclass(frozen=True)
class SlopeUnitSettings:
    """How to cut a DEM into slope units.

    With neither `threshold_m2` nor `count`, the scale is chosen from the terrain.

    Parameters
    ----------
    method : {"half_basins", "overlay"}
        Take each bank of a stream as a unit, or overlay valley catchments with ridge catchments.
    threshold_m2 : float, optional
        The catchment area at which a stream begins. A larger one gives larger units.
    count : int, optional
        About how many units to cut, in place of a threshold.
    split_variance : float, optional
        Split a large unit while the circular variance of its aspects, from 0 to 1, is above this.
    split_above_m2 : float, optional
        Never split a unit smaller than this. The default is half the threshold.
    sliver_m2 : float, optional
        Merge any smaller piece into a neighbour. The default is a fifth of the threshold and, at the automatic
        scale, at least 20 cells.
    plains_slope_deg : float, optional
        Leave wide ground that is gentler than this out of all units.

    Raises
    ------
    InputError
        If both `threshold_m2` and `count` are given.

    Examples
    --------
    >>> SlopeUnitSettings(count=2000, plains_slope_deg=5).method
    'half_basins'
    """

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
        "A smaller piece joins the neighbour that faces the same way. Default: a fifth of the threshold "
        "and, at the automatic scale, at least 20 cells.",
        ge=0,
    )
    plains_slope_deg: float | None = option(
        None, "Leave out plains (°)", "Wide ground gentler than this belongs to no unit. Try 5.", gt=0, le=20
    )

    @property
    def is_automatic(self) -> bool:
        """Whether the scale is chosen from the terrain."""
        return self.threshold_m2 is None and self.count is None

    def __post_init__(self) -> None:
        if self.threshold_m2 is not None and self.count is not None:
            raise InputError(
                "Both `threshold_m2` under [units] and `count` under [units] set the size of slope units. "
                "Give only one, or neither to have the size chosen automatically."
            )
