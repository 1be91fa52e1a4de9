"""Choosing the rows that one model trains on. Nothing outside its training part sways the choice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from slopewise.arrays import Ids, Values
from slopewise.errors import InputError
from slopewise.sampling.samples import Samples
from slopewise.sampling.settings import SamplingSettings
from slopewise.screening.encoding import fit_encoder

MIN_NEGATIVE_SAMPLES = 2000
MAX_BUFFER_M = 10_000.0
_GROUND_LEFT = 0.1
_MOST_CLUSTERS, _PARTS = 4000, 32  # K-means takes time in proportion to its clusters times its points


@dataclass(frozen=True)
class TrainingRows:
    """The rows to train on. `notes` say where the non-landslides lie, and whether there were too few."""

    rows: Ids
    buffer_m: float | None = None
    notes: tuple[str, ...] = ()


def sample_training_rows(
    samples: Samples,
    part: NDArray[np.bool_],
    settings: SamplingSettings,
    seed: int,
    negative_ratio: float | None = None,
) -> TrainingRows:
    """Every landslide of `part`, and non-landslides from it. `pool_ratio` is the model's own ratio on cells."""
    rng, (slides, stable) = np.random.default_rng(seed), _trainable(samples, part)
    buffer_m, notes, offered = None, [], len(stable)
    if settings.method == "buffer":
        distance_m = _distances_m(samples, slides, stable)
        buffer_m = settings.buffer_m or min(
            MAX_BUFFER_M, _largest_buffer_m(distance_m, samples.area_m2[stable])
        )
        stable = stable[distance_m >= buffer_m]
        notes.append(f"Training non-landslides lie {buffer_m:,.0f} m or more from any landslide.")
    wanted = _wanted(samples, settings, slides, negative_ratio) or len(stable)
    stable = rng.permutation(stable)
    if settings.method == "kmeans" and wanted < len(stable):
        stable = rng.permutation(_nearest_cluster_centres(samples, slides, stable, wanted, seed))
    if len(stable) < wanted and (settings.ratio or settings.method != "random"):
        left = "There are only {:,} non-landslides to draw from"
        if buffer_m is not None:
            left = "Only {:,} of the {:,} non-landslides lie beyond the buffer"
        notes.append(f"{left.format(len(stable), offered)}, where {wanted:,} were asked for.")
    classes = rng.permutation(slides), stable[:wanted]
    kept = [rows[: max(2, round(settings.share * len(rows)))] for rows in classes]
    return TrainingRows(np.sort(np.concatenate(kept)), buffer_m, tuple(notes))


def require_buffer_fits(
    samples: Samples, parts: Sequence[NDArray[np.bool_]], settings: SamplingSettings
) -> None:
    """Refuse a buffer that leaves too little ground in any part, naming the largest that works in all."""
    if settings.method != "buffer" or settings.buffer_m is None:
        return
    largest_m = np.inf
    for part in parts:
        slides, stable = _trainable(samples, part)
        largest_m = min(
            largest_m, _largest_buffer_m(_distances_m(samples, slides, stable), samples.area_m2[stable])
        )
    if settings.buffer_m > largest_m:
        raise InputError(
            f"A buffer of {settings.buffer_m:,.0f} m leaves less than a tenth of the ground to draw non-landslides "
            f"from. The largest that works is {largest_m:,.0f} m: set buffer_m to that or less."
        )


def balance_class_weights(label: NDArray[np.bool_], weight: NDArray[np.floating]) -> NDArray[np.float64]:
    """The weights rescaled so that the two classes weigh the same, with a mean of one.

    >>> balance_class_weights(np.array([True, False, False]), np.ones(3))
    array([1.5 , 0.75, 0.75])
    """
    totals = np.where(label, weight[label].sum(), weight[~label].sum())
    return weight * len(label) / (2 * totals)


def _trainable(samples: Samples, part: NDArray[np.bool_]) -> tuple[Ids, Ids]:
    """The part's rows with a landslide, and those without."""
    usable = part & samples.trainable
    return np.flatnonzero(usable & samples.label), np.flatnonzero(usable & ~samples.label)


def _wanted(
    samples: Samples, settings: SamplingSettings, slides: Ids, pool_ratio: float | None
) -> int | None:
    """How many non-landslides to draw; None for all."""
    landslides = samples.weight[slides].sum()
    if settings.method == "all":
        return None
    if settings.ratio is not None or settings.method != "random":
        return max(2, round((settings.ratio or 1) * landslides))
    return max(round((pool_ratio or 1) * landslides), MIN_NEGATIVE_SAMPLES) if samples.is_subsampled else None


def _distances_m(samples: Samples, slides: Ids, stable: Ids) -> NDArray[np.float64]:
    if samples.xy is None:
        raise InputError(
            "A buffer needs coordinates, and the table has none. Give x and y, or draw at random."
        )
    return KDTree(samples.xy[slides]).query(samples.xy[stable])[0]


def _largest_buffer_m(distance_m: NDArray[np.float64], area_m2: NDArray[np.float64]) -> float:
    return float(np.floor(np.quantile(distance_m, 1 - _GROUND_LEFT, weights=area_m2, method="inverted_cdf")))


def _nearest_cluster_centres(samples: Samples, slides: Ids, stable: Ids, count: int, seed: int) -> Ids:
    """The DRNN paper's sample: K-means in factor space, and from each cluster the unit nearest its centre."""
    rows = np.concatenate([slides, stable])
    encoder = fit_encoder(
        samples.factors, samples.values[rows], samples.landslides[rows], samples.area_m2[rows], "zscore", {}
    )
    points, first = np.unique(encoder.encode(samples.values[stable]), axis=0, return_index=True)
    return stable[first[_central_points(points, count, seed)]]


def _central_points(points: Values, count: int, seed: int) -> Ids:
    """For very many clusters, the points are first clustered into parts, which share them out by size."""
    from sklearn.cluster import KMeans  # slow to load

    if len(points) <= count:
        return np.arange(len(points))
    clusters = count if count <= _MOST_CLUSTERS else _PARTS
    # With thousands of clusters, k-means++ would take far longer than the clustering.
    fitted = KMeans(clusters, init="random", n_init=1, max_iter=10, random_state=seed).fit(points)
    if clusters < count:
        parts = [np.flatnonzero(fitted.labels_ == part) for part in range(clusters)]
        shares = np.diff(np.cumsum([0, *map(len, parts)]) * count // len(points)).tolist()
        return np.concatenate(
            [part[_central_points(points[part], n, seed)] for part, n in zip(parts, shares, strict=True) if n]
        )
    offsets = np.linalg.norm(points - fitted.cluster_centers_[fitted.labels_], axis=1)
    nearest_first = np.argsort(offsets, kind="stable")
    return nearest_first[np.unique(fitted.labels_[nearest_first], return_index=True)[1]]
