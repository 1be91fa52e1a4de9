"""Sentinels: the numbers, such as -9999, that programs write in place of a missing value."""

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
    """Return where the values are a usual sentinel, are beyond ±1e20, or are among the further sentinels `high`.

    >>> is_sentinel(np.array([-9999, -3.4e38, -1200.0, np.nan]))
    array([ True,  True, False, False])
    """
    is_missing = (values <= max(_LOW_SENTINELS)) | (values >= min((*high, _HUGE)))
    if is_missing.any():
        suspects = values[is_missing].astype(np.float64)
        sentinels = np.array(_LOW_SENTINELS + high, values.dtype if values.dtype.kind == "f" else np.float64)
        is_missing[is_missing] = (np.abs(suspects) >= _HUGE) | np.isin(suspects, sentinels)
    return is_missing


def as_bearings(values: NDArray[Any]) -> NDArray[Any]:
    """Wrap angles to bearings from 0 to 360. The -1 that ArcGIS writes for flat ground becomes NaN.

    >>> as_bearings(np.array([-1, -90, 360.0]))
    array([ nan, 270.,   0.])
    """
    return np.where(values == -1, np.nan, values % 360)
