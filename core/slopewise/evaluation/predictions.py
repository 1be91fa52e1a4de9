"""Scores beside the truth: all that any metric, interval or chart is made from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Floats
from slopewise.sampling.folds import Folds
from slopewise.sampling.samples import Samples, row_weights


@dataclass(frozen=True)
class Predictions:
    """One entry a sample. `cut` is the score from which a sample is called a landslide."""

    score: Floats
    threshold: Floats
    landslides: Floats
    area_m2: Floats
    fold: NDArray[np.int64]
    block: NDArray[np.int64]

    @classmethod
    def held_out(cls, score: Floats, cuts: Floats, samples: Samples, folds: Folds) -> "Predictions":
        """`score` has, for each sample, that of the model that did not see it; `cuts` has each fold's."""
        whole = cls(score, cuts[folds.fold], samples.landslides, samples.area_m2, folds.fold, folds.block)
        return whole.take((folds.fold >= 0) & samples.scored)

    @classmethod
    def fitted(cls, score: Floats, cut: float, samples: Samples, folds: Folds) -> "Predictions":
        """The final model on every sample, as one fold."""
        count = len(samples)
        return cls(
            score,
            np.full(count, cut),
            samples.landslides,
            samples.area_m2,
            np.zeros(count, np.int64),
            folds.block,
        )

    @property
    def label(self) -> NDArray[np.bool_]:
        return self.landslides > 0

    @property
    def weight(self) -> Floats:
        return row_weights(self.landslides)

    def take(self, rows: NDArray[np.generic]) -> "Predictions":
        return Predictions(**{name: column[rows] for name, column in vars(self).items()})

    def folds(self) -> Iterator["Predictions"]:
        return (self.take(self.fold == turn) for turn in np.unique(self.fold))

    def roc_inputs(self) -> tuple[Floats, Floats, Floats]:
        """The score, the landslides found and the non-landslides spent: the terms of ROC."""
        return self.score, self.weight * self.label, self.weight * ~self.label

    def capture_inputs(self) -> tuple[Floats, Floats, Floats]:
        """The score, the landslides found and the ground spent: the terms of capture."""
        return self.score, self.landslides, self.area_m2
