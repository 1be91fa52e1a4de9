"""Dividing a factor's values into classes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Numbers
from slopewise.errors import InputError
from slopewise.geodata.factor import Factor
from slopewise.screening.settings import ScreeningSettings

COMPASS = ("North", "Northeast", "East", "Southeast", "South", "Southwest", "West", "Northwest")
_JENKS_POINTS = 1000


def equal_interval_breaks(values: Numbers, count: int) -> Numbers:
    """Return the breaks between `count` classes of equal width."""
    return np.linspace(values.min(), values.max(), count + 1)[1:-1]


def quantile_breaks(values: Numbers, count: int) -> Numbers:
    """Return the breaks between `count` classes that hold equally many values."""
    return np.quantile(values, np.arange(1, count) / count)


def natural_breaks(values: Numbers, count: int) -> Numbers:
    """Return Fisher-Jenks breaks, midway between the classes. Many values are reduced to their quantiles first."""
    points = np.sort(values)
    if len(points) > _JENKS_POINTS:
        points = points[((np.arange(_JENKS_POINTS) + 0.5) * len(points) / _JENKS_POINTS).astype(int)]
    distinct, counts = np.unique(points, return_counts=True)
    starts = np.arange(1, len(distinct))
    if len(distinct) > count:
        starts = _least_variance_starts(distinct - points.mean(), counts, count)
    return (distinct[starts - 1] + distinct[starts]) / 2


def _least_variance_starts(values: Numbers, counts: Numbers, classes: int) -> NDArray[np.intp]:
    """Find where each class but the first starts among ordered values, by Fisher's dynamic programme.

    mapclassify finds the same, but takes two seconds to load and compile in every process.
    """
    sizes, sums = (np.append(0, terms.cumsum()) for terms in (counts, counts * values))
    spans = sizes[:, None] - sizes
    # By end and start: a class's squared sum over its size. The more of that, the less variance is left.
    gain = np.divide((sums[:, None] - sums) ** 2, spans, out=np.full(spans.shape, -np.inf), where=spans > 0)
    best, last_starts = gain[:, 0], []
    for _ in range(classes - 1):
        totals = gain + best
        last_starts.append(totals.argmax(axis=1))
        best = totals[np.arange(len(totals)), last_starts[-1]]
    starts = [len(values)]
    for start_by_end in reversed(last_starts):
        starts.append(start_by_end[starts[-1]])
    return np.array(starts[:0:-1])


def geometric_interval_breaks(values: Numbers, count: int) -> Numbers:
    """Return breaks whose class widths form a geometric series, with the ratio that fills them most evenly."""
    ordered = np.sort(values)
    widths = np.geomspace(1 / 10, 10, 201)[:, None] ** np.arange(count)
    breaks = ordered[0] + np.ptp(ordered) * (widths.cumsum(1) / widths.sum(1, keepdims=True))[:, :-1]
    members = np.diff(np.searchsorted(ordered, breaks), prepend=0, append=len(ordered))
    return breaks[np.argmin((members**2).sum(1))]


BREAK_METHODS: dict[str, Callable[[Numbers, int], Numbers]] = {
    "natural_breaks": natural_breaks,
    "quantile": quantile_breaks,
    "equal_interval": equal_interval_breaks,
    "geometric_interval": geometric_interval_breaks,
}


@dataclass(frozen=True)
class FactorClasses:
    """The named classes of a factor, and the rule that assigns values to them.

    Without `breaks`, a value is its own class number, or a bearing if `compass` is set.
    """

    names: tuple[str, ...]
    breaks: tuple[float, ...] | None = None
    compass: bool = False

    def assign(self, values: NDArray[np.float32]) -> NDArray[np.intp]:
        """Return each value's class. A missing value gets the number after the last class, or Flat on a compass.

        >>> FactorClasses(("low", "high"), breaks=(10,)).assign(np.float32([9, 10, np.nan]))
        array([0, 1, 2])
        """
        if self.compass:
            return np.where(np.isnan(values), len(COMPASS), (values + 22.5) // 45 % 8).astype(np.intp)
        number = (
            values
            if self.breaks is None
            else np.searchsorted(np.array(self.breaks, np.float32), values, "right")
        )
        return np.where(np.isnan(values), len(self.names), number).astype(np.intp)


def classification_method(factor: Factor, settings: ScreeningSettings) -> str:
    """Return the method that the settings name, or else the default for their breaks and the factor's scale."""
    usual = "compass" if factor.scale == "circular" else "natural_breaks"
    return settings.method or ("typed" if settings.breaks else usual)


def classify_factor(
    factor: Factor, values: NDArray[np.float32], settings: ScreeningSettings
) -> FactorClasses:
    """Make the classes of a factor from a representative sample of its values."""
    if factor.scale == "categorical":
        return FactorClasses(factor.classes)
    method = classification_method(factor, settings)
    if method == "compass":
        if factor.scale != "circular":
            raise InputError(
                f"'{factor.name}' is not a direction, so it has no compass sectors. Choose another way to class it."
            )
        return FactorClasses((*COMPASS, "Flat"), compass=True)
    if method == "typed":
        if not settings.breaks:
            raise InputError(
                f"'{factor.name}' has no breaks yet. Type the values between its classes, or choose another method."
            )
        if not np.isfinite(breaks := np.unique(settings.breaks)).all():
            raise InputError(f"A break of '{factor.name}' is infinite or not a number. Remove it.")
    else:
        known = values[np.isfinite(values)].astype(np.float64)
        breaks = (
            _distinct_breaks(BREAK_METHODS[method](known, settings.classes), known)
            if len(known)
            else np.empty(0)
        )
    return FactorClasses(_range_names(breaks), tuple(breaks.tolist()))


def _distinct_breaks(breaks: Numbers, values: Numbers) -> Numbers:
    """Drop repeated breaks. One that falls on the lowest value would bound nothing, so it moves up to the next."""
    above_lowest = values[values > values.min()]
    return np.unique(np.maximum(breaks, above_lowest.min())) if len(above_lowest) else np.empty(0)


def _range_names(breaks: Numbers) -> tuple[str, ...]:
    """Name the classes by their ranges, with enough digits to tell the breaks apart."""
    if not len(breaks):
        return ("All values",)
    for digits in range(4, 18):
        texts = [np.format_float_positional(b, digits, fractional=False, trim="-") for b in breaks]
        if len(set(texts)) == len(texts):
            break
    return (
        f"below {texts[0]}",
        *(f"{low} to {high}" for low, high in pairwise(texts)),
        f"{texts[-1]} and above",
    )
