"""The area of applicability (Meyer and Pebesma 2021): the ground that resembles a model's training samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances_argmin_min

from slopewise.arrays import Ids, Values
from slopewise.geodata.factor import Factor
from slopewise.mapping.attribution import PredictFunction, group_by_family

_MAX_TESTED_ROWS = 5000  # training rows that set the weights and the threshold
_CHUNK_ROWS = 4096
_FIRST_BATCH, _LARGEST_BATCH = 64, 1024


@dataclass(frozen=True)
class WeightedFeatureSpace:
    """A space of standardised factors, each weighted by its influence on the model's scores.

    It is built from the raw values: a model's own encoding can hide a new class or a value out of range.
    """

    factors: tuple[Factor, ...]
    centre: Values
    scale: Values

    @classmethod
    def fit(
        cls, factors: Sequence[Factor], training: Values, weights: NDArray[np.float64]
    ) -> "WeightedFeatureSpace":
        """Standardise each factor on the training rows, and scale it by its weight."""
        blocks = [
            _feature_columns(factor, column) for factor, column in zip(factors, training.T, strict=True)
        ]
        centres = [np.nansum(block, 0) / np.isfinite(block).sum(0).clip(1) for block in blocks]
        scales = []
        for block, centre, weight in zip(blocks, centres, weights, strict=True):
            deviation = np.sqrt(np.nansum((block - centre) ** 2) / len(block))
            scales += [weight / deviation if deviation else 0.0] * len(centre)
        return cls(tuple(factors), np.concatenate(centres).astype(np.float32), np.array(scales, np.float32))

    def transform(self, values: Values) -> Values:
        """Return the coordinates of rows of factor values. A missing value lies at the mean, as for the models."""
        blocks = [
            _feature_columns(factor, column) for factor, column in zip(self.factors, values.T, strict=True)
        ]
        return np.nan_to_num((np.hstack(blocks) - self.centre) * self.scale, copy=False)


@dataclass(frozen=True)
class AreaOfApplicability:
    """The part of feature space that lies within `threshold` of a training sample.

    `points` are the coordinates of the training samples in `space`, shuffled.
    """

    space: WeightedFeatureSpace
    points: Values
    threshold: float

    @classmethod
    def fit(
        cls,
        factors: Sequence[Factor],
        training: Values,
        fold: Ids,
        predict: PredictFunction,
        rng: np.random.Generator,
    ) -> "AreaOfApplicability":
        """Fit the area to a model's training rows.

        The threshold is the upper whisker of the distances from training rows to the other folds, since those are
        the distances at which the held-out scores were measured. The paper divides all distances by one constant,
        which does not change the mask.
        """
        order = rng.permutation(len(training))
        training, fold = training[order], fold[order]
        space = WeightedFeatureSpace.fit(
            factors, training, _factor_weights(factors, training[:_MAX_TESTED_ROWS], predict)
        )
        points = space.transform(training)
        if len(np.unique(fold)) < 2:  # the run was validated on another period or inventory
            fold = np.arange(len(fold)) % 10
        tested = np.arange(len(fold)) < _MAX_TESTED_ROWS
        distances = np.concatenate(
            [
                pairwise_distances_argmin_min(points[tested & (fold == number)], points[fold != number])[1]
                for number in np.unique(fold[tested])
            ]
        )
        lower, upper = np.quantile(distances, [0.25, 0.75])
        return cls(space, points, float(distances[distances <= upper + 1.5 * (upper - lower)].max()))

    def is_outside(self, values: Values) -> NDArray[np.bool_]:
        """Return whether each row is further than the threshold from every training sample.

        The answer is exact, although most rows find a near enough sample among the first few and are not compared
        further.
        """
        # With half its squared norm as one more column, a point's closeness to a place is one product.
        points = np.column_stack([self.points, (self.points**2).sum(axis=1) / -2])
        outside = np.zeros(len(values), bool)
        for start in range(0, len(values), _CHUNK_ROWS):
            places = self.space.transform(values[start : start + _CHUNK_ROWS])
            norms = np.einsum("ij,ij->i", places, places)
            needed = (norms - self.threshold**2) / 2 - 1e-5 * norms  # rounding must not part equal rows
            places = np.column_stack([places, np.ones_like(norms)])
            undecided, done, batch = np.arange(len(places)), 0, _FIRST_BATCH
            while len(undecided) and done < len(self.points):
                closeness = points[done : done + batch] @ places[undecided].T
                undecided = undecided[closeness.max(axis=0) < needed[undecided]]
                done, batch = done + batch, min(2 * batch, _LARGEST_BATCH)
            outside[start + undecided] = True
        return outside


def _feature_columns(factor: Factor, values: Values) -> Values:
    """Encode a factor as columns: one for each class, the sine and cosine of a bearing, or the value itself."""
    if factor.scale == "categorical":
        return (values[:, None] == np.arange(len(factor.classes), dtype=np.float32)).astype(np.float32)
    if factor.scale == "circular":
        return np.column_stack([np.sin(np.radians(values)), np.cos(np.radians(values))])
    return values[:, None]


def _factor_weights(
    factors: Sequence[Factor], shuffled: Values, predict: PredictFunction
) -> NDArray[np.float64]:
    """Weight each factor by how far the scores move when its family is shuffled. Members share the family's weight."""
    names, group = group_by_family(factors)
    scores, others = predict(shuffled), np.roll(shuffled, 1, axis=0)
    changes = [
        np.abs(predict(np.where(group == one, others, shuffled)) - scores).mean() for one in range(len(names))
    ]
    return (np.array(changes) / np.sqrt(np.bincount(group)))[group]
