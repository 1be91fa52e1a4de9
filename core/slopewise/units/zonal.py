"""Zonal statistics: each factor's value in each slope unit or polygon."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.factor import Factor, MeasurementScale
from slopewise.geodata.layer import Layer
from slopewise.storage.cache import Cache
from slopewise.units.unit_map import UnitMap

# Unit numbers and the values at the same cells, as flat arrays.
_LabelledStrips = Iterator[tuple[NDArray[np.int32], NDArray[np.float32]]]


def zonal_statistics(
    unit_map: UnitMap, layers: Mapping[str, Layer], cache: Cache
) -> tuple[tuple[Factor, ...], NDArray[np.float32]]:
    """Return the factors and a row of their values for each unit, with NaN where a unit has no value.

    A continuous layer gives its mean and, as `<name>_spread`, its standard deviation; a circular one its mean
    direction; a categorical one its commonest class, or of those that tie the one largest overall. A polygon
    that holds no cell takes the values under its centre.
    """
    numbers = lru_cache(unit_map.numbers)  # read once, and only if a summary is missing from the cache
    factors, columns = [], [np.empty((unit_map.count, 0), np.float32)]
    for name, layer in layers.items():
        if layer.grid != unit_map.labels.grid:
            raise ValueError(f"{name} is not on the grid of the units")
        factors.append(layer.as_factor(name))
        if layer.scale == "continuous":
            if f"{name}_spread" in layers:
                raise InputError(
                    f"The factor {name}_spread clashes with the spread of {name} in each unit. Rename it."
                )
            factors.append(replace(layer.as_factor(f"{name}_spread"), family=name))
        make = partial(_save_summary, unit_map, numbers, layer)
        path = cache.file("summary", unit_map.labels.path.name, layer.path.name, make=make, suffix=".npy")
        columns.append(np.load(path))
    return tuple(factors), np.hstack(columns)


def _save_summary(
    unit_map: UnitMap, numbers: Callable[[], NDArray[np.int32]], layer: Layer, path: Path
) -> None:
    """Save one layer's statistics for every unit to `path`."""

    def strips() -> _LabelledStrips:
        for rows, values in layer.strips():
            yield numbers()[rows].ravel(), values.ravel()
        hidden = unit_map.without_cells
        if hidden.size:
            yield hidden, layer.at(layer.grid.cells_at(unit_map.centres[hidden - 1]))

    np.save(path, _summarize(strips(), layer.scale, unit_map.count))


def summarize_cells(
    numbers: NDArray[np.int32], values: NDArray[np.float32], scale: MeasurementScale, count: int
) -> NDArray[np.float32]:
    """Return the columns of `zonal_statistics` for one factor, from the unit number and the value of some cells."""
    return _summarize(iter([(numbers, values)]), scale, count)


def _summarize(strips: _LabelledStrips, scale: MeasurementScale, count: int) -> NDArray[np.float32]:
    statistic = {"continuous": _mean_and_spread, "circular": _mean_direction, "categorical": _majority}
    with np.errstate(invalid="ignore"):
        return statistic[scale](strips, count + 1)[1:].astype(np.float32)


def moments_by_unit(strips: _LabelledStrips, size: int) -> NDArray[np.float64]:
    """Return, for each of `size` unit numbers, its count of cells with a value, their mean and their variance."""
    moments = np.zeros((size, 4))
    for numbers, values in strips:
        _add_moments(numbers, values, moments)
    cells, origin, total, squares = moments.T
    divisor = np.where(cells, cells, np.nan)
    offset = total / divisor
    return np.column_stack([cells, origin + offset, np.maximum(squares / divisor - offset**2, 0)])


def _mean_and_spread(strips: _LabelledStrips, size: int) -> NDArray[np.float64]:
    """Return each unit's mean and standard deviation."""
    _, mean, variance = moments_by_unit(strips, size).T
    return np.column_stack([mean, np.sqrt(variance)])


def _mean_direction(strips: _LabelledStrips, size: int) -> NDArray[np.float64]:
    """Return each unit's circular mean in degrees, or NaN where its bearings cancel out."""
    moments = np.zeros((2, size, 4))
    for numbers, degrees in strips:
        radians = degrees * np.float32(np.pi / 180)
        _add_moments(numbers, np.sin(radians), moments[0])
        _add_moments(numbers, np.cos(radians), moments[1])
    east, north = moments[..., 1] + moments[..., 2] / moments[..., 0]
    # Rounded first, or a hair west of north would come out as 360.
    bearing = np.degrees(np.arctan2(east, north)).round(4) % 360
    return np.where(np.hypot(east, north) > 1e-5, bearing, np.nan)[:, None]


def _majority(strips: _LabelledStrips, size: int) -> NDArray[np.float64]:
    """Return each unit's commonest class.

    Only the pairs of unit and class that occur are counted, since a table of all pairs could outgrow the grid.
    """
    pairs, lengths = [], []
    for numbers, values in strips:
        classes = np.fmax(values, -1)
        starts = np.flatnonzero(np.r_[True, (numbers[1:] != numbers[:-1]) | (classes[1:] != classes[:-1])])
        known = classes[starts] >= 0
        pairs.append((numbers[starts].astype(np.int64) << 32 | classes[starts].astype(np.int64))[known])
        lengths.append(np.diff(starts, append=numbers.size)[known])
    distinct, which = np.unique(np.concatenate(pairs), return_inverse=True)
    number, class_index = np.divmod(distinct, 1 << 32)
    ranked = np.lexsort((-np.bincount(which, np.concatenate(lengths)), number))
    winners = ranked[np.diff(number[ranked], prepend=-1) > 0]
    majority = np.full((size, 1), np.nan)
    majority[number[winners], 0] = class_index[winners]
    return majority


@njit(cache=True, nogil=True)
def _add_moments(numbers: NDArray, values: NDArray, moments: NDArray) -> None:
    """Add to each unit's row: its cells, its first value, and the sum and the squares of offsets from that.

    Offsets keep the spread of a constant at exactly 0. One pass does the work of three `bincount` calls.
    """
    for cell in range(numbers.size):
        number, value = numbers[cell], values[cell]
        if np.isfinite(value):
            if moments[number, 0] == 0:
                moments[number, 1] = value
            offset = value - moments[number, 1]
            moments[number, 0] += 1
            moments[number, 2] += offset
            moments[number, 3] += offset * offset
