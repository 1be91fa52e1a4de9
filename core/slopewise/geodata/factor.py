"""The description of a conditioning factor: its name, measurement scale, classes and unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

MeasurementScale = Literal["continuous", "circular", "categorical"]

# What may stand beside "slope" in the name of the slope angle: a unit, an average, a cell size or the DEM's source.
_QUALIFIER = (
    r"(?:angle|gradient|steepness|degrees?|deg|radians|rad|percent|perc|pct|in|mean|median|average|avg|"
    r"dem|dtm|srtm|alos|aster|lidar|\dm?)"
)
_SLOPE = re.compile(rf"{_QUALIFIER}*slopes?{_QUALIFIER}*")


@dataclass(frozen=True)
class Factor:
    """One column of values, which are float32 with NaN for missing.

    A circular value is a bearing in degrees; flat ground has none. A categorical value is an index into
    `classes`, the class names from the largest class down, so renumbering a file's codes changes nothing.
    """

    name: str
    scale: MeasurementScale = "continuous"
    classes: tuple[str, ...] = ()
    unit: str = ""
    family: str = ""  # the factor that this one is a variant of, such as its spread or a coarser scale


def find_slope(factors: Sequence[Factor]) -> int | None:
    """Return the index of the factor whose name says that it is the slope angle. Of several, the shortest name
    wins.

    >>> find_slope([Factor("slope_length"), Factor("Slope (deg)")]), find_slope([Factor("slope_position")])
    (1, None)
    """
    names = [re.sub(r"[\W_]", "", factor.name.casefold()) for factor in factors]
    matches = [
        index
        for index, factor in enumerate(factors)
        if factor.scale == "continuous" and _SLOPE.fullmatch(names[index])
    ]
    return min(matches, key=lambda index: len(names[index]), default=None)
