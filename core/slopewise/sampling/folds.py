"""Splitting the samples into folds, so that each can be held out in turn."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Ids
from slopewise.errors import InputError
from slopewise.sampling.samples import Samples
from slopewise.sampling.settings import ValidationSettings

MIN_LANDSLIDES = 10
MIN_LANDSLIDES_PER_FOLD = 20
_DEFAULT_REGIONS = 5
_REGION_ATTEMPTS = 8
_MIN_ROWS_PER_CLASS = 2
_BLOCKS = 60  # over all folds


@dataclass(frozen=True)
class Folds:
    """The fold in which each row is held out, or -1 for none. `block` numbers compact patches within the folds."""

    scheme: str
    fold: Ids
    block: Ids
    notes: tuple[str, ...] = ()

    @property
    def count(self) -> int:
        """The number of folds."""
        return int(self.fold.max()) + 1

    def held_out_masks(self, samples: Samples) -> list[NDArray[np.bool_]]:
        """Return, for each fold, a mask of the rows that it is scored on."""
        return [(self.fold == index) & samples.scored for index in range(self.count)]


def make_folds(samples: Samples, settings: ValidationSettings, seed: int) -> Folds:
    """Assign the samples to folds by the validation scheme, and to blocks within each fold.

    All runs of a study share the folds. A study that cannot be scored is refused here, before any training.
    """
    _require_both_classes(samples)
    rng = np.random.default_rng(seed)
    scheme, count, notes = settings.scheme or "spatial", settings.folds or _DEFAULT_REGIONS, []
    order = _random_order(samples, rng)
    if scheme == "spatial" and samples.xy is None:
        scheme, fold = "random", (order * count).astype(np.int64)
        notes.append(
            "The table has no coordinates, so its folds are random. Add columns of x and y for spatial folds."
        )
    elif scheme == "spatial":
        count, fold = _spatial_folds(samples, settings.folds, rng)
        if count < (settings.folds or _DEFAULT_REGIONS):
            notes.append(
                f"The study area is divided into only {count} regions for validation. With more, one of them would "
                "lack landslides or non-landslides."
            )
    elif scheme == "random":
        count = settings.folds or paper_fold_count(_sample_count(samples), len(samples.factors))
        fold = (order * count).astype(np.int64)
    else:
        held_out = order < settings.test_share if scheme == "holdout" else samples.scorable
        count, fold = 1, np.where(held_out, 0, -1)
    if not _is_usable(samples, fold, count):
        raise InputError(
            "A fold would be left without landslides or without non-landslides, because the samples are few or "
            "clustered. Lower `folds` under [validation], or use smaller mapping units."
        )

    block = np.empty(len(samples), np.int64)
    for index in range(-1, count):
        block[fold == index] = assign_spatial_blocks(
            samples, np.flatnonzero(fold == index), _BLOCKS // count, rng
        )
    fewest = min(
        samples.weight[(fold == index) & samples.label & ~samples.on_plain].sum() for index in range(count)
    )
    if fewest < MIN_LANDSLIDES_PER_FOLD:
        notes.append(
            f"One fold holds only {fewest:.0f} landslide samples. With fewer than about "
            f"{MIN_LANDSLIDES_PER_FOLD}, scores are too noisy to say which model is best."
        )
    return Folds(scheme, fold, block + (fold + 1) * _BLOCKS, tuple(notes))


def paper_fold_count(samples: int, factors: int) -> int:
    """Return the PSO-DBN paper's K: about log10 of the samples, leaving each fold over three samples a factor.

    >>> paper_fold_count(1336, 8)
    3
    """
    return max(2, min(round(np.log10(samples)), (samples - 1) // (3 * factors)))


def assign_spatial_blocks(samples: Samples, rows: Ids, count: int, rng: np.random.Generator) -> Ids:
    """Divide rows into up to `count` compact blocks, or at random if they have no coordinates.

    The rows of one group stay in one block.
    """
    group = np.unique(samples.group[rows], return_inverse=True)[1]
    if samples.xy is None or not len(rows):
        return rng.permutation(len(rows))[group] % count
    places, positives = _group_centres(samples.xy[rows], group), samples.label[rows]
    return partition_space(places, places[positives], samples.weight[rows][positives], count, rng)


def _spatial_folds(samples: Samples, wanted: int | None, rng: np.random.Generator) -> tuple[int, Ids]:
    """Divide the study area into regions, and return their number and each row's region.

    Where landslides cluster, a region may hold nothing else. Other borders are then tried and, unless their number
    is given, fewer regions.
    """
    assert samples.xy is not None and samples.sites.xy is not None
    places = _group_centres(samples.xy, samples.group)
    for count in np.repeat([wanted] if wanted else range(_DEFAULT_REGIONS, 2, -1), _REGION_ATTEMPTS).tolist():
        fold = partition_space(places, samples.sites.xy, samples.sites.weight, count, rng)
        if _is_usable(samples, fold, count):
            break
    return count, fold


def _sample_count(samples: Samples) -> int:
    """Count the samples as the papers would: one non-landslide for each landslide, if the background is a draw."""
    return 2 * round(samples.landslides.sum()) if samples.is_subsampled else len(samples)


def partition_space(
    xy: NDArray[np.float64],
    sites: NDArray[np.float64],
    weight: NDArray[np.floating],
    count: int,
    rng: np.random.Generator,
) -> Ids:
    """Divide the area into `count` convex regions with equal weights of `sites`, and return each point's region.

    The area is bisected again and again, across the sites' longest extent so that regions stay compact. Each
    dividing line is turned at random by up to 30 degrees.
    """
    if count == 1 or len(sites) < 2:
        return np.zeros(len(xy), np.int64)
    (xx, xy_product), (_, yy) = np.cov(sites.T)
    angle = np.arctan2(2 * xy_product, xx - yy) / 2 + np.radians(rng.uniform(-30, 30))
    axis = np.array([np.cos(angle), np.sin(angle)])
    along, first = sites @ axis, count // 2
    order = np.argsort(along)
    last = int(np.abs(np.cumsum(weight[order])[:-1] - weight.sum() * first / count).argmin())
    threshold = along[order[last : last + 2]].mean()
    near, near_sites = xy @ axis <= threshold, along <= threshold
    region = np.empty(len(xy), np.int64)
    region[near] = partition_space(xy[near], sites[near_sites], weight[near_sites], first, rng)
    region[~near] = first + partition_space(
        xy[~near], sites[~near_sites], weight[~near_sites], count - first, rng
    )
    return region


def _group_centres(xy: NDArray[np.float64], group: Ids) -> NDArray[np.float64]:
    """Return the centroid of each row's group."""
    sums = np.column_stack([np.bincount(group, coordinate) for coordinate in xy.T])
    return (sums / np.bincount(group)[:, None])[group]


def _random_order(samples: Samples, rng: np.random.Generator) -> NDArray[np.float64]:
    """Give each row a random position in [0, 1), shared within its group and evenly spread within its class."""
    weight = np.bincount(samples.group, samples.weight)
    has_landslide = np.bincount(samples.group, samples.label) > 0
    place = np.empty(len(weight))
    for members in (np.flatnonzero(has_landslide), np.flatnonzero(~has_landslide)):
        shuffled = rng.permutation(members)
        place[shuffled] = (np.cumsum(weight[shuffled]) - weight[shuffled] / 2) / weight[shuffled].sum()
    return place[samples.group]


def _require_both_classes(samples: Samples) -> None:
    """Refuse samples that have too few landslides or non-landslides to train on."""
    positives = samples.label & samples.trainable
    total, places = round(samples.landslides[positives].sum()), len(np.unique(samples.group[positives]))
    negatives = np.count_nonzero(~samples.label & samples.trainable)
    if total < MIN_LANDSLIDES:
        raise InputError(
            f"The study has {total} usable landslides, and a model needs at least {MIN_LANDSLIDES}. "
            "Check the inventory or the label column, any filter on it, and the mapped area."
        )
    if places < MIN_LANDSLIDES:
        raise InputError(
            f"The landslides fall in only {places} different units, and a model needs at least {MIN_LANDSLIDES}. "
            "Use smaller units or cells."
        )
    if negatives < MIN_LANDSLIDES:
        raise InputError(
            f"The study has {negatives} non-landslide samples, and a model needs at least {MIN_LANDSLIDES}: it "
            "cannot learn from one class. Add ground or rows without landslides, or use smaller units."
        )


def _is_usable(samples: Samples, fold: Ids, count: int) -> bool:
    """Tell whether every fold has both classes, in its held-out rows and in its training rows."""
    splits = [(fold == index) & samples.scored for index in range(count)]
    splits += [(fold != index) & samples.trainable for index in range(count)]
    return all(np.bincount(samples.label[rows], minlength=2).min() >= _MIN_ROWS_PER_CLASS for rows in splits)
