"""Predicted scores beside the true labels, from which every metric, interval and chart is made."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Floats
from slopewise.sampling.folds import Folds
from slopewise.sampling.samples import Samples, row_weights


@dataclass(frozen=True)
class Predictions:
    """Scores and true values, with one entry for each sample.

    A sample is predicted to be a landslide if its score is at or above its `threshold`.
    """

    score: Floats
    threshold: Floats
    landslides: Floats
    area_m2: Floats
    fold: NDArray[np.int64]
    block: NDArray[np.int64]

    @classmethod
    def held_out(cls, score: Floats, thresholds: Floats, samples: Samples, folds: Folds) -> "Predictions":
        """Collect the predictions for the held-out samples that count in the metrics.

        `score` has each sample's score from the model that did not see it, and `thresholds` has one for each fold.
        """
        whole = cls(
            score, thresholds[folds.fold], samples.landslides, samples.area_m2, folds.fold, folds.block
        )
        return whole.take((folds.fold >= 0) & samples.scored)

    @classmethod
    def fitted(cls, score: Floats, threshold: float, samples: Samples, folds: Folds) -> "Predictions":
        """Collect the final model's predictions for every sample, as one fold."""
        count = len(samples)
        return cls(
            score,
            np.full(count, threshold),
            samples.landslides,
            samples.area_m2,
            np.zeros(count, np.int64),
            folds.block,
        )

    @property
    def label(self) -> NDArray[np.bool_]:
        """Whether each sample holds a landslide."""
        return self.landslides > 0

    @property
    def weight(self) -> Floats:
        """Each sample's weight in the metrics that count units."""
        return row_weights(self.landslides)

    def take(self, rows: NDArray[np.generic]) -> "Predictions":
        """Select some samples, by a mask or by their row numbers."""
        return Predictions(**{name: column[rows] for name, column in vars(self).items()})

    def folds(self) -> Iterator["Predictions"]:
        """Yield the predictions of each fold."""
        return (self.take(self.fold == number) for number in np.unique(self.fold))

    def roc_inputs(self) -> tuple[Floats, Floats, Floats]:
        """Return the arguments of `capture_curve` for ROC: the scores and the weights of the two classes."""
        return self.score, self.weight * self.label, self.weight * ~self.label

    def capture_inputs(self) -> tuple[Floats, Floats, Floats]:
        """Return the arguments of `capture_curve` for capture: the scores, the landslides and the areas."""
        return self.score, self.landslides, self.area_m2
