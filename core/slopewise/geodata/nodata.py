"""Numbers that stand for "no value"."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_LOW_SENTINELS = (
    -999,
    -999.9,
    -9999,
    -9999.9,
    -99999,
    -999999,
    -9999999,
    -32767,
    -32768,
    -(2**31),
    1 - 2**31,
)
_HUGE = 1e20
# Possible as a distance or a count, but not as a height.
HEIGHT_SENTINELS = (9999, 32767, 65535, 99999)


def is_sentinel(values: NDArray[Any], high: tuple[float, ...] = ()) -> NDArray[np.bool_]:
    """Where values are the stand-ins for missing that GIS programs write, or among the `high` ones.

    >>> is_sentinel(np.array([-9999, -3.4e38, -1200.0, np.nan]))
    array([ True,  True, False, False])
    """
    found = (values <= max(_LOW_SENTINELS)) | (values >= min((*high, _HUGE)))
    if found.any():
        suspects = values[found].astype(np.float64)
        marks = np.array(_LOW_SENTINELS + high, values.dtype if values.dtype.kind == "f" else np.float64)
        found[found] = (np.abs(suspects) >= _HUGE) | np.isin(suspects, marks)
    return found


def as_bearings(values: NDArray[Any]) -> NDArray[Any]:
    """Bearings from 0 to 360. ArcGIS marks flat ground, which has none, with -1.

    >>> as_bearings(np.array([-1, -90, 360.0]))
    array([ nan, 270.,   0.])
    """
    return np.where(values == -1, np.nan, values % 360)
