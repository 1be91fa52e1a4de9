"""The `[corrections]` table: what is done by default about the usual flaws of an inventory and its layers."""

from dataclasses import dataclass
from typing import Literal

from slopewise.options import option


@dataclass(frozen=True)
class Corrections:
    """The `[corrections]` table, with a setting for each correction of the inventory or the layers."""

    sample_at: Literal["source", "middle"] = option(
        "source",
        "Sample a polygon at its",
        "The source is the upper part of a landslide, where it started. The middle often lies on its runout.",
    )
    merge_repeats: bool = option(
        True, "Count piled reports once", "Several reports at the same place count as one landslide."
    )
    hide_scars: bool = option(
        True,
        "Hide scars in the DEM",
        "Where a fine DEM shows the landslides themselves, measure terrain on a smoothed copy.",
    )
    smoothing_m: float | None = option(
        None,
        "Smooth the DEM by (m)",
        "The standard deviation of the smoothing that hides scars. By default it is the least that hides "
        "them.",
        ge=0,
        le=100,
    )
    infer_area: bool = option(
        True,
        "Infer the searched ground",
        "If the study has no mapped area, wide gaps between the landslides that the terrain does not "
        "explain are taken as not searched, and are left out.",
    )
    exclude_plains: bool = option(
        True,
        "Leave plains out of scores",
        "Wide level ground and water are easy for any model to get right, so counting them would make "
        "the scores look better than the map is.",
    )
    fill_gaps: bool = option(
        True,
        "Fill gaps in factors",
        "Where one factor has no value, fill it in, so that the ground and the landslides there are kept.",
    )

    @classmethod
    def legacy_defaults(cls) -> "Corrections":
        """Return the table under which a study has the layers and samples that 0.1.0 gave it."""
        return cls(
            sample_at="middle",
            merge_repeats=False,
            hide_scars=False,
            infer_area=False,
            exclude_plains=False,
            fill_gaps=False,
        )
