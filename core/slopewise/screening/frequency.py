"""The frequency ratio of landslides in each class of a factor, which the slope-unit paper calls LF."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slopewise.arrays import Numbers
from slopewise.screening.classes import FactorClasses


def frequency_ratio(landslides: Numbers, units: Numbers) -> Numbers:
    """Return each class's share of the landslides over its share of the units. Above 1 is landslide-prone.

    >>> frequency_ratio(np.array([6.0, 2.0, 0.0]), np.array([50.0, 50.0, 0.0]))
    array([1.5, 0.5, 0. ])
    """
    return _divide_or_zero(_divide_or_zero(landslides, landslides.sum()), _divide_or_zero(units, units.sum()))


def normalise_frequency_ratio(frequency: Numbers) -> Numbers:
    """Divide a factor's frequency ratios by their sum, which gives the paper's "quantified" value of each class."""
    return _divide_or_zero(frequency, frequency.sum())


def frequency_table(
    classes: FactorClasses,
    landslide_values: NDArray[np.float32],
    landslides: Numbers,
    value_blocks: Iterable[NDArray[np.float32]],
    area_m2: Numbers | None = None,
) -> pd.DataFrame:
    """Tabulate a factor's classes with their landslides, units and frequency ratios.

    `lpp` and `sup` are a class's percentages of the landslides and of the units, and `lf` is their ratio.
    `value_blocks` holds the factor's value in every searched unit.

    Units of unequal size come as one block of `value_blocks`, with their `area_m2`. The table then also has each
    class's share of the area and its LF by area, since large units hold more landslides by size alone.
    """
    names = [*classes.names, "No value"]
    slides = np.bincount(classes.assign(landslide_values), landslides, minlength=len(names))
    units, area = np.zeros(len(names), np.int64), np.zeros(len(names))
    for members in map(classes.assign, value_blocks):
        units += np.bincount(members, minlength=len(names))
        if area_m2 is not None:
            area += np.bincount(members, area_m2, minlength=len(names))
    frequency = frequency_ratio(slides, units)
    table = pd.DataFrame(
        {
            "class": names,
            "landslides": slides.round(3),
            "units": units,
            "lpp": 100 * _divide_or_zero(slides, slides.sum()),
            "sup": 100 * _divide_or_zero(units, units.sum()),
            "lf": frequency,
            "quantified": normalise_frequency_ratio(frequency),
        }
    )
    if area_m2 is not None:
        table = table.assign(
            ground_share=100 * _divide_or_zero(area, area.sum()), lf_area=frequency_ratio(slides, area)
        )
    return table if units[-1] else table.iloc[:-1]


def _divide_or_zero(part: Numbers, whole: Numbers | float) -> Numbers:
    return np.divide(part, whole, out=np.zeros(len(part)), where=np.asarray(whole) > 0)
