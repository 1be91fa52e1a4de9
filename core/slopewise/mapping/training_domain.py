"""The range of values and the classes that a model was trained on, which limit the scenarios it can answer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Ids, Values
from slopewise.geodata.factor import Factor
from slopewise.sampling.samples import Samples

# With 50, a class's landslide rate is known to within about a third. Far fewer keep a class from being pooled
# in training, but a scenario lets that one rate speak for any amount of ground.
MIN_SUPPORT = 50

_ROUNDING = 1e-5  # of a factor's largest value


@dataclass(frozen=True)
class ClassSupport:
    """The number of training samples in one class of a factor.

    `support` is the landslides plus the non-landslides, the latter capped at the landslides that average ground of
    the class's size would hold. Without the cap, drawing more non-landslides would make a rare class look well
    known.
    """

    name: str
    landslides: int
    non_landslides: int
    support: int

    @property
    def is_sufficient(self) -> bool:
        return self.support >= MIN_SUPPORT


@dataclass(frozen=True)
class TrainingDomain:
    """Each factor's lowest and highest value in training and, if it has classes, the support of each."""

    factors: tuple[Factor, ...]
    lowest: Values
    highest: Values
    class_support: dict[str, tuple[ClassSupport, ...]]

    @classmethod
    def from_samples(cls, samples: Samples, rows: Ids) -> "TrainingDomain":
        """Measure the domain of the given training rows."""
        values = samples.values[rows]
        classes = {
            factor.name: _class_support(factor, column, samples, rows)
            for factor, column in zip(samples.factors, samples.values.T, strict=True)
            if factor.scale == "categorical"
        }
        return cls(samples.factors, np.fmin.reduce(values), np.fmax.reduce(values), classes)

    def leaves_range(self, factor: int, before: Values, after: Values) -> NDArray[np.bool_]:
        """Return where a changed value lies outside the training range, and further out than it did before."""
        if self.factors[factor].scale != "continuous":
            return np.zeros(after.shape, bool)
        low, high = self.lowest[factor], self.highest[factor]
        tolerance = _ROUNDING * max(abs(low), abs(high))
        return (after < np.fmin(before, low) - tolerance) | (after > np.fmax(before, high) + tolerance)

    def enters_rare_class(self, factor: int, before: Values, after: Values) -> NDArray[np.bool_]:
        """Return where a change moves a unit into a class with too little support."""
        classes = self.class_support.get(self.factors[factor].name, ())
        rare = [index for index, one in enumerate(classes) if not one.is_sufficient]
        return np.isin(after, np.array(rare, np.float32)) & (before != after)


def _class_support(factor: Factor, values: Values, samples: Samples, rows: Ids) -> tuple[ClassSupport, ...]:
    """Count the support of each class of a factor.

    Areas come from the even background sample, since a sampler such as K-means favours rare classes.
    """
    count, label = len(factor.classes), samples.label[rows]
    member = np.nan_to_num(values, nan=count).astype(np.intp)
    landslides = np.bincount(member[rows], samples.weight[rows] * label, count + 1)
    non_landslides = np.bincount(member[rows], ~label, count + 1)
    area_m2 = np.bincount(member, samples.area_m2 * samples.scorable, count + 1)
    support = landslides + np.minimum(non_landslides, landslides.sum() * area_m2 / area_m2.sum())
    return tuple(
        ClassSupport(name, round(landslides[index]), round(non_landslides[index]), int(support[index]))
        for index, name in enumerate(factor.classes)
    )
