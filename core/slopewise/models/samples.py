"""Splitting, thinning and batching one training set, by its own contents and its own random numbers."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from slopewise.models.base import TrainingSet

# With fewer of either class set aside, the validation loss is mostly noise and the samples are better fitted.
FEWEST_VALIDATION_SAMPLES = 30


def split(
    part: TrainingSet, share: float, rng: np.random.Generator
) -> tuple[TrainingSet, TrainingSet | None]:
    """The samples to fit, and `share` of each class to validate on if that is enough to judge by."""
    classes = _shuffled_classes(part, rng)
    counts = [round(share * len(rows)) for rows in classes]
    if min(counts) < FEWEST_VALIDATION_SAMPLES:
        return _subset(part, classes), None
    fitted, aside = zip(*((rows[n:], rows[:n]) for rows, n in zip(classes, counts, strict=True)), strict=True)
    return _subset(part, list(fitted)), _subset(part, list(aside))


def thin(part: TrainingSet, limit: int, rng: np.random.Generator) -> TrainingSet:
    """At most `limit` samples. The rarer class keeps up to half of the places."""
    if len(part.y) <= limit:
        return part
    rare, common = sorted(_shuffled_classes(part, rng), key=len)
    rare = rare[: limit // 2]
    return _subset(part, [rare, common[: limit - len(rare)]])


def effective_size(part: TrainingSet) -> float:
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
    edges *= size / edges[-1]
    waiting = np.empty(0, np.intp)
    while True:
        while len(waiting) < count:
            rows = np.searchsorted(edges[:-1], np.arange(size) + rng.random(), side="right")
            waiting = np.concatenate([waiting, rng.permutation(rows)])
        yield waiting[:count]
        waiting = waiting[count:]


def _shuffled_classes(part: TrainingSet, rng: np.random.Generator) -> list[NDArray[np.intp]]:
    return [rng.permutation(np.flatnonzero((part.y == label) & (part.weight > 0))) for label in (0, 1)]


def _subset(part: TrainingSet, classes: list[NDArray[np.intp]]) -> TrainingSet:
    """The rows given for each class, which keeps the share of the weight that it had. Weights add up to 1."""
    total = part.weight.sum(dtype=np.float64)
    weights = [
        part.weight[rows] * (part.weight[part.y == part.y[rows[0]]].sum() / total / part.weight[rows].sum())
        for rows in classes
    ]
    rows = np.concatenate(classes)
    return TrainingSet(part.x[rows], part.y[rows], np.concatenate(weights).astype(np.float32))
