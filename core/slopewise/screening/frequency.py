"""Landslide frequency per factor class, after the slope-unit paper."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slopewise.arrays import Numbers
from slopewise.screening.classes import FactorClasses


def frequency_ratio(landslides: Numbers, units: Numbers) -> Numbers:
    """Each class's share of the landslides over its share of the units; above 1 is landslide-prone.

    >>> frequency_ratio(np.array([6.0, 2.0, 0.0]), np.array([50.0, 50.0, 0.0]))
    array([1.5, 0.5, 0. ])
    """
    return _ratio(_ratio(landslides, landslides.sum()), _ratio(units, units.sum()))


def normalise_frequency_ratio(frequency: Numbers) -> Numbers:
    """The paper's value for a class: its frequency over the sum of the factor's frequencies."""
    return _ratio(frequency, frequency.sum())


def frequency_table(
    classes: FactorClasses,
    landslide_values: NDArray[np.float32],
    landslides: Numbers,
    census: Iterable[NDArray[np.float32]],
    area_m2: Numbers | None = None,
) -> pd.DataFrame:
    """A factor's classes with their landslides and units, LPP and SUP in percent, LF and quantified value.

    Units of unequal size come as one block of `census`, with their `area_m2`. The table then also has each
    class's share of the area and its LF by area, since large units hold more landslides by size alone.
    """
    names = [*classes.names, "No value"]
    slides = np.bincount(classes.assign(landslide_values), landslides, minlength=len(names))
    units, area = np.zeros(len(names), np.int64), np.zeros(len(names))
    for members in map(classes.assign, census):
        units += np.bincount(members, minlength=len(names))
        if area_m2 is not None:
            area += np.bincount(members, area_m2, minlength=len(names))
    frequency = frequency_ratio(slides, units)
    table = pd.DataFrame(
        {
            "class": names,
            "landslides": slides.round(3),
            "units": units,
            "lpp": 100 * _ratio(slides, slides.sum()),
            "sup": 100 * _ratio(units, units.sum()),
            "lf": frequency,
            "quantified": normalise_frequency_ratio(frequency),
        }
    )
    if area_m2 is not None:
        table = table.assign(
            ground_share=100 * _ratio(area, area.sum()), lf_area=frequency_ratio(slides, area)
        )
    return table if units[-1] else table.iloc[:-1]


def _ratio(part: Numbers, whole: Numbers | float) -> Numbers:
    return np.divide(part, whole, out=np.zeros(len(part)), where=np.asarray(whole) > 0)
