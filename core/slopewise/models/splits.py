"""Splitting, thinning and batching one training set, by its own contents and its own random numbers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.models.base import TrainingSet

# With fewer of either class set aside, the validation loss is mostly noise and the samples are better fitted.
MIN_VALIDATION_SAMPLES = 30


@dataclass(frozen=True, eq=False)
class ValidationSplit:
    """The samples to fit, and any that are set aside to judge the fit."""

    training: TrainingSet
    validation: TrainingSet | None = None


def train_validation_split(part: TrainingSet, share: float, rng: np.random.Generator) -> ValidationSplit:
    """Set `share` of each class aside, if that is enough to judge by."""
    aside = _places(part, rng) < share
    enough = min(map(len, _classes(part, aside) + _classes(part, ~aside))) >= MIN_VALIDATION_SAMPLES
    return (
        split_by_mask(part, aside)
        if enough
        else ValidationSplit(_subset(part, _classes(part, part.weight > 0)))
    )


def inner_folds(part: TrainingSet, count: int, rng: np.random.Generator) -> list[ValidationSplit]:
    """`count` folds, each set aside in turn; for a count of 1, a third is set aside once."""
    if asides := inner_validation_masks(part, count, rng):
        return [split_by_mask(part, aside) for aside in asides]
    raise InputError("There are too few landslides to tune settings on. Use fewer inner folds, or no search.")


def inner_validation_masks(
    part: TrainingSet, count: int, rng: np.random.Generator
) -> list[NDArray[np.bool_]]:
    """The rows that each inner fold sets aside; no folds if some side would lack a class."""
    for dealt in (part, replace(part, block=None)):  # a few large blocks can leave a fold without a class
        fold = (_places(dealt, rng) * (count if count > 1 else 3)).astype(int)
        asides = [fold == turn for turn in range(count)]
        if all(len(rows) for aside in asides for rows in _classes(part, aside) + _classes(part, ~aside)):
            return asides
    return []


def subsample(part: TrainingSet, limit: int, rng: np.random.Generator) -> TrainingSet:
    """At most `limit` samples. The rarer class keeps up to half of the places."""
    if len(part.y) <= limit:
        return part
    rare, common = sorted(map(rng.permutation, _classes(part, part.weight > 0)), key=len)
    rare = rare[: limit // 2]
    return _subset(part, [rare, common[: limit - len(rare)]])


def effective_sample_size(part: TrainingSet) -> float:
    """How many equally weighted samples would carry as much information (Kish 1965)."""
    weight = part.weight.astype(np.float64)
    return float(weight.sum() ** 2 / (weight**2).sum())


def shuffled_rows(part: TrainingSet, count: int, rng: np.random.Generator) -> Iterator[NDArray[np.intp]]:
    """Row numbers, `count` at a time, from endless shuffled passes.

    A pass holds each row in proportion to its weight (systematic resampling; with equal weights, once).
    Batches then need no weights, and a rare class is in every batch instead of jolting a few.
    """
    size = len(part.y)
    edges = np.cumsum(part.weight, dtype=np.float64)
    edges = edges[:-1] * (size / edges[-1])
    waiting = np.empty(0, np.intp)
    while True:
        passes = [waiting]
        for offset in rng.random(max(0, math.ceil((count - len(waiting)) / size))):
            times = np.diff(np.ceil(edges - offset).clip(0, size), prepend=0, append=size).astype(np.intp)
            passes.append(rng.permutation(np.repeat(np.arange(size), times)))
        drawn, waiting = np.split(np.concatenate(passes), [count])
        yield drawn


def _places(part: TrainingSet, rng: np.random.Generator) -> NDArray[np.float64]:
    """A random place from 0 to 1 for each block's rows, such that any stretch has its share of either class."""
    block = np.arange(len(part.y)) if part.block is None else np.unique(part.block, return_inverse=True)[1]
    landslides, others = (np.bincount(block, (part.y == label) & (part.weight > 0)) for label in (1, 0))
    places, order = np.zeros(len(landslides)), rng.permutation(len(landslides))
    for sizes in (landslides[order], (others * (landslides == 0))[order]):
        places[order[sizes > 0]] = (np.cumsum(sizes) - sizes / 2)[sizes > 0] / sizes.sum()
    return places[block]


def split_by_mask(part: TrainingSet, aside: NDArray[np.bool_]) -> ValidationSplit:
    return ValidationSplit(_subset(part, _classes(part, ~aside)), _subset(part, _classes(part, aside)))


def _classes(part: TrainingSet, among: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    return [np.flatnonzero(among & (part.y == label) & (part.weight > 0)) for label in (0, 1)]


def _subset(part: TrainingSet, classes: list[NDArray[np.intp]]) -> TrainingSet:
    """The rows given for each class, which keeps the share of the weight that it had. Weights add up to 1."""
    total = part.weight.sum(dtype=np.float64)
    weights = [
        part.weight[rows] * (part.weight[part.y == part.y[rows[0]]].sum() / total / part.weight[rows].sum())
        for rows in classes
    ]
    rows = np.concatenate(classes)
    return TrainingSet(part.x[rows], part.y[rows], np.concatenate(weights).astype(np.float32))
