"""The truth behind the valley's landslides, against which a model's map can be checked."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The slope at which each rock fails most. Gentler ground holds, and steeper ground has shed its loose cover.
CRITICAL_SLOPE_DEG = {"Orlen shale": 21, "Tavik schist": 23, "Brenna sandstone": 37, "Karsa granite": 40}


def log_landslide_rate(factors: Mapping[str, NDArray[Any]]) -> NDArray[np.float64]:
    """Return the logarithm of landslides per area, up to a constant, from the study's factors by their names.

    Class factors are given as their names. Optima, thresholds and interactions make it a model that no
    weighted sum of the factors can follow.
    """
    slope, rock = factors["slope"], factors["lithology"]
    critical_deg = sum((rock == name) * degrees for name, degrees in CRITICAL_SLOPE_DEG.items())
    near_critical = np.exp(-0.5 * ((slope - critical_deg) / 5) ** 2)
    # Storms come from the south and soak the slopes that face them, but only where it rains enough.
    wet = _soft_step(factors["rainfall"], 1400, 60)
    windward = np.nan_to_num(np.cos(np.radians(factors["aspect"] - 190)))
    # Water gathers in hollows; shaking is amplified on crests.
    hollow, crest = _soft_step(-factors["tpi"], 10, 3), _soft_step(factors["tpi"], 15, 3)
    shaken = _soft_step(factors["pga"], 0.3, 0.03)
    undercut = np.maximum(
        _soft_step(-factors["road_distance"], -70, 15), _soft_step(-factors["river_distance"], -70, 15)
    )
    return (
        3.6 * near_critical
        - 5 * _soft_step(-slope, -12, 2)
        + (0.8 + wet) * windward
        + 1.5 * hollow * wet
        + 2.0 * crest * shaken
        + 1.3 * undercut
        + 1.2 * _soft_step(-factors["fault_distance"], -300, 60)
        + 1.2 * _soft_step(-factors["ndvi"], -0.5, 0.05)
        - 0.5 * (factors["land_use"] == "Forest")
    )


def _soft_step(values: NDArray[Any], threshold: float, width: float) -> NDArray[np.float64]:
    """Return a logistic step from 0 to 1, centred on `threshold`."""
    return 0.5 + 0.5 * np.tanh((values - threshold) / (2 * width))
