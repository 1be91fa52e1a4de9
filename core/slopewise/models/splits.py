"""Validation splits, subsamples and mini-batches of one training set. None depends on any other set."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.models.base import TrainingSet

# With fewer of either class held out, the validation loss is mostly noise, and the samples are better trained on.
MIN_VALIDATION_SAMPLES = 30


@dataclass(frozen=True, eq=False)
class ValidationSplit:
    """The samples to train on, and the validation set, if there is one."""

    training: TrainingSet
    validation: TrainingSet | None = None


def train_validation_split(samples: TrainingSet, share: float, rng: np.random.Generator) -> ValidationSplit:
    """Hold out `share` of each class for validation, in whole blocks, or nothing if either side would be too small."""
    held_out = _block_positions(samples, rng) < share
    enough = (
        min(map(len, _rows_by_class(samples, held_out) + _rows_by_class(samples, ~held_out)))
        >= MIN_VALIDATION_SAMPLES
    )
    return (
        split_by_mask(samples, held_out)
        if enough
        else ValidationSplit(_subset(samples, _rows_by_class(samples, samples.weight > 0)))
    )


def inner_folds(samples: TrainingSet, count: int, rng: np.random.Generator) -> list[ValidationSplit]:
    """Split the samples into `count` folds for tuning. A count of 1 holds out a third of them once."""
    if masks := inner_validation_masks(samples, count, rng):
        return [split_by_mask(samples, held_out) for held_out in masks]
    raise InputError(
        "There are too few landslides to tune the model's settings on. "
        "Use fewer inner folds, or train the model without a search."
    )


def inner_validation_masks(
    samples: TrainingSet, count: int, rng: np.random.Generator
) -> list[NDArray[np.bool_]]:
    """Return each inner fold's mask of validation rows, or an empty list if some side would lack a class."""
    for variant in (
        samples,
        replace(samples, block=None),
    ):  # a few large blocks can leave a fold without a class
        fold = (_block_positions(variant, rng) * (count if count > 1 else 3)).astype(int)
        masks = [fold == number for number in range(count)]
        if all(
            len(rows)
            for held_out in masks
            for rows in _rows_by_class(samples, held_out) + _rows_by_class(samples, ~held_out)
        ):
            return masks
    return []


def subsample(samples: TrainingSet, limit: int, rng: np.random.Generator) -> TrainingSet:
    """Draw at most `limit` samples, keeping each class's share of the weight. The rarer class gets up to half."""
    if len(samples.y) <= limit:
        return samples
    rare, common = sorted(map(rng.permutation, _rows_by_class(samples, samples.weight > 0)), key=len)
    rare = rare[: limit // 2]
    return _subset(samples, [rare, common[: limit - len(rare)]])


def effective_sample_size(samples: TrainingSet) -> float:
    """Return how many equally weighted samples would carry as much information (Kish 1965)."""
    weight = samples.weight.astype(np.float64)
    return float(weight.sum() ** 2 / (weight**2).sum())


def shuffled_rows(samples: TrainingSet, count: int, rng: np.random.Generator) -> Iterator[NDArray[np.intp]]:
    """Yield row numbers, `count` at a time, from endless shuffled passes over the samples.

    A pass holds each row in proportion to its weight (systematic resampling; with equal weights, once). Batches
    then need no weights, and a rare class is in every batch instead of dominating a few.
    """
    size = len(samples.y)
    edges = np.cumsum(samples.weight, dtype=np.float64)
    edges = edges[:-1] * (size / edges[-1])
    waiting = np.empty(0, np.intp)
    while True:
        passes = [waiting]
        for offset in rng.random(max(0, math.ceil((count - len(waiting)) / size))):
            repeats = np.diff(np.ceil(edges - offset).clip(0, size), prepend=0, append=size).astype(np.intp)
            passes.append(rng.permutation(np.repeat(np.arange(size), repeats)))
        drawn, waiting = np.split(np.concatenate(passes), [count])
        yield drawn


def _block_positions(samples: TrainingSet, rng: np.random.Generator) -> NDArray[np.float64]:
    """Give each row its block's random position from 0 to 1, so that any interval holds its share of each class."""
    block = (
        np.arange(len(samples.y))
        if samples.block is None
        else np.unique(samples.block, return_inverse=True)[1]
    )
    landslides, others = (np.bincount(block, (samples.y == label) & (samples.weight > 0)) for label in (1, 0))
    positions, order = np.zeros(len(landslides)), rng.permutation(len(landslides))
    for sizes in (landslides[order], (others * (landslides == 0))[order]):
        positions[order[sizes > 0]] = (np.cumsum(sizes) - sizes / 2)[sizes > 0] / sizes.sum()
    return positions[block]


def split_by_mask(samples: TrainingSet, held_out: NDArray[np.bool_]) -> ValidationSplit:
    """Split the samples so that the rows marked `held_out` are the validation set."""
    return ValidationSplit(
        _subset(samples, _rows_by_class(samples, ~held_out)),
        _subset(samples, _rows_by_class(samples, held_out)),
    )


def _rows_by_class(samples: TrainingSet, among: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    """Return the rows of non-landslides and of landslides that are in `among` and have some weight."""
    return [np.flatnonzero(among & (samples.y == label) & (samples.weight > 0)) for label in (0, 1)]


def _subset(samples: TrainingSet, classes: list[NDArray[np.intp]]) -> TrainingSet:
    """Take the given rows of each class, which keeps the share of the weight that it had. The weights add up to 1."""
    total = samples.weight.sum(dtype=np.float64)
    weights = [
        samples.weight[rows]
        * (samples.weight[samples.y == samples.y[rows[0]]].sum() / total / samples.weight[rows].sum())
        for rows in classes
    ]
    rows = np.concatenate(classes)
    return TrainingSet(samples.x[rows], samples.y[rows], np.concatenate(weights).astype(np.float32))
