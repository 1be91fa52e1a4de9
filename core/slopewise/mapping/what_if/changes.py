"""The changes that a scenario can make to a factor's values. None makes or fills a gap."""

from collections.abc import Sequence

import numpy as np

from slopewise.arrays import Values


def scale_by_percent(values: Values, percent: float) -> Values:
    """
    >>> scale_by_percent(np.float32([100, np.nan]), 50)
    array([150.,  nan], dtype=float32)
    """
    return values * np.float32(1 + percent / 100)


def shift_values(values: Values, by: float, lowest: float) -> Values:
    return np.maximum(values + np.float32(by), np.float32(lowest))


def reclassify_values(values: Values, classes: Sequence[int], to: int) -> Values:
    return np.where(np.isin(values, classes), np.float32(to), values)


def replace_values(values: Values, new: Values) -> Values:
    """
    >>> replace_values(np.float32([1, 2, np.nan]), np.float32([5, np.nan, 7]))
    array([ 5.,  2., nan], dtype=float32)
    """
    return np.where(np.isnan(new) | np.isnan(values), values, new)


def changed_mask(before: Values, after: Values) -> np.ndarray:
    """Where a value changed. A missing one that is still missing did not."""
    return (before != after) & ~(np.isnan(before) & np.isnan(after))
