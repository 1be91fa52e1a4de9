"""The area of applicability (Meyer and Pebesma 2021): the ground that is like something the model learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances_argmin_min

from slopewise.arrays import Ids, Values
from slopewise.geodata.factor import Factor
from slopewise.mapping.attribution import PredictFunction, group_by_family

_MOST_TESTED = 5000  # training rows that set the weights and the threshold
_CHUNK_ROWS = 4096
_FIRST_BATCH, _LARGEST_BATCH = 64, 1024


@dataclass(frozen=True)
class WeightedFeatureSpace:
    """Standardised factors, each stretched by how much it sways the model.

    It is built from the raw values: a model's own encoding can hide a new class or a value out of range.
    """

    factors: tuple[Factor, ...]
    centre: Values
    stretch: Values

    @classmethod
    def fit(
        cls, factors: Sequence[Factor], training: Values, weights: NDArray[np.float64]
    ) -> "WeightedFeatureSpace":
        blocks = [_columns(factor, column) for factor, column in zip(factors, training.T, strict=True)]
        centres = [np.nansum(block, 0) / np.isfinite(block).sum(0).clip(1) for block in blocks]
        stretches = []
        for block, centre, weight in zip(blocks, centres, weights, strict=True):
            deviation = np.sqrt(np.nansum((block - centre) ** 2) / len(block))
            stretches += [weight / deviation if deviation else 0.0] * len(centre)
        return cls(
            tuple(factors), np.concatenate(centres).astype(np.float32), np.array(stretches, np.float32)
        )

    def transform(self, values: Values) -> Values:
        """A missing value lies at the average, as it does for the models."""
        blocks = [_columns(factor, column) for factor, column in zip(self.factors, values.T, strict=True)]
        return np.nan_to_num((np.hstack(blocks) - self.centre) * self.stretch, copy=False)


@dataclass(frozen=True)
class AreaOfApplicability:
    """`points` are the training rows in `space`, shuffled. Ground within `threshold` of one is familiar."""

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
        """The threshold is the upper whisker of the distances from training rows to the other folds.

        Those are the distances at which the held-out scores were earned. The paper divides all distances by
        one constant, which changes nothing about the mask.
        """
        order = rng.permutation(len(training))
        training, fold = training[order], fold[order]
        space = WeightedFeatureSpace.fit(factors, training, _sway(factors, training[:_MOST_TESTED], predict))
        points = space.transform(training)
        if len(np.unique(fold)) < 2:  # validated on another period or inventory
            fold = np.arange(len(fold)) % 10
        tested = np.arange(len(fold)) < _MOST_TESTED
        distances = np.concatenate(
            [
                pairwise_distances_argmin_min(points[tested & (fold == turn)], points[fold != turn])[1]
                for turn in np.unique(fold[tested])
            ]
        )
        lower, upper = np.quantile(distances, [0.25, 0.75])
        return cls(space, points, float(distances[distances <= upper + 1.5 * (upper - lower)].max()))

    def is_outside(self, values: Values) -> NDArray[np.bool_]:
        """Exact, though most rows meet a near enough point among the first few and are not compared further."""
        # With half its squared norm as one more column, a point's closeness to a place is one product.
        points = np.column_stack([self.points, (self.points**2).sum(axis=1) / -2])
        unfamiliar = np.zeros(len(values), bool)
        for start in range(0, len(values), _CHUNK_ROWS):
            places = self.space.transform(values[start : start + _CHUNK_ROWS])
            norms = np.einsum("ij,ij->i", places, places)
            needed = (norms - self.threshold**2) / 2 - 1e-5 * norms  # rounding must not part equal rows
            places = np.column_stack([places, np.ones_like(norms)])
            left, done, batch = np.arange(len(places)), 0, _FIRST_BATCH
            while len(left) and done < len(self.points):
                closeness = points[done : done + batch] @ places[left].T
                left = left[closeness.max(axis=0) < needed[left]]
                done, batch = done + batch, min(2 * batch, _LARGEST_BATCH)
            unfamiliar[start + left] = True
        return unfamiliar


def _columns(factor: Factor, values: Values) -> Values:
    if factor.scale == "categorical":
        return (values[:, None] == np.arange(len(factor.classes), dtype=np.float32)).astype(np.float32)
    if factor.scale == "circular":
        return np.column_stack([np.sin(np.radians(values)), np.cos(np.radians(values))])
    return values[:, None]


def _sway(factors: Sequence[Factor], shuffled: Values, predict: PredictFunction) -> NDArray[np.float64]:
    """How far scores move when a family of factors takes another row's values, shared among its members."""
    names, group = group_by_family(factors)
    scores, others = predict(shuffled), np.roll(shuffled, 1, axis=0)
    moved = [
        np.abs(predict(np.where(group == one, others, shuffled)) - scores).mean() for one in range(len(names))
    ]
    return (np.array(moved) / np.sqrt(np.bincount(group)))[group]
