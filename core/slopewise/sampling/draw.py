"""Drawing the rows that one model trains on. Nothing outside its training split affects the draw."""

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
_MIN_SHARE_BEYOND_BUFFER = 0.1
_MAX_CLUSTERS, _COARSE_CLUSTERS = (
    4000,
    32,
)  # K-means takes time in proportion to its clusters times its points


@dataclass(frozen=True)
class TrainingRows:
    """The rows to train on. `notes` say where the non-landslides lie, and whether there were too few."""

    rows: Ids
    buffer_m: float | None = None
    notes: tuple[str, ...] = ()


def sample_training_rows(
    samples: Samples,
    split: NDArray[np.bool_],
    settings: SamplingSettings,
    seed: int,
    negative_ratio: float | None = None,
) -> TrainingRows:
    """Draw training rows from the mask `split`: its landslides, and non-landslides as the settings ask.

    `negative_ratio` is the model's own number of non-landslides for each landslide. It applies on cells, unless the
    settings give a ratio.
    """
    rng, (positives, negatives) = np.random.default_rng(seed), _trainable_rows(samples, split)
    buffer_m, notes, available = None, [], len(negatives)
    if settings.method == "buffer":
        distance_m = _distances_m(samples, positives, negatives)
        buffer_m = settings.buffer_m or min(
            MAX_BUFFER_M, _largest_buffer_m(distance_m, samples.area_m2[negatives])
        )
        negatives = negatives[distance_m >= buffer_m]
        notes.append(f"Training non-landslides lie {buffer_m:,.0f} m or more from any landslide.")
    wanted = _negative_count(samples, settings, positives, negative_ratio) or len(negatives)
    negatives = rng.permutation(negatives)
    if settings.method == "kmeans" and wanted < len(negatives):
        negatives = rng.permutation(_nearest_cluster_centres(samples, positives, negatives, wanted, seed))
    if len(negatives) < wanted and (settings.ratio or settings.method != "random"):
        shortage = "There are only {:,} non-landslides to draw from"
        if buffer_m is not None:
            shortage = "Only {:,} of the {:,} non-landslides lie beyond the buffer"
        notes.append(f"{shortage.format(len(negatives), available)}, where {wanted:,} were asked for.")
    classes = rng.permutation(positives), negatives[:wanted]
    kept = [rows[: max(2, round(settings.share * len(rows)))] for rows in classes]
    return TrainingRows(np.sort(np.concatenate(kept)), buffer_m, tuple(notes))


def require_buffer_fits(
    samples: Samples, splits: Sequence[NDArray[np.bool_]], settings: SamplingSettings
) -> None:
    """Refuse a buffer that leaves too little ground in any split, and name the largest that works in all."""
    if settings.method != "buffer" or settings.buffer_m is None:
        return
    largest_m = np.inf
    for split in splits:
        positives, negatives = _trainable_rows(samples, split)
        largest_m = min(
            largest_m,
            _largest_buffer_m(_distances_m(samples, positives, negatives), samples.area_m2[negatives]),
        )
    if settings.buffer_m > largest_m:
        raise InputError(
            f"A buffer of {settings.buffer_m:,.0f} m leaves less than a tenth of the ground to draw non-landslides "
            f"from. The largest that works is {largest_m:,.0f} m. Set `buffer_m` under [sampling] to that or less."
        )


def balance_class_weights(label: NDArray[np.bool_], weight: NDArray[np.floating]) -> NDArray[np.float64]:
    """Rescale weights so that the two classes weigh the same, with a mean of one.

    >>> balance_class_weights(np.array([True, False, False]), np.ones(3))
    array([1.5 , 0.75, 0.75])
    """
    totals = np.where(label, weight[label].sum(), weight[~label].sum())
    return weight * len(label) / (2 * totals)


def _trainable_rows(samples: Samples, split: NDArray[np.bool_]) -> tuple[Ids, Ids]:
    """Return the split's trainable rows with a landslide, and those without."""
    usable = split & samples.trainable
    return np.flatnonzero(usable & samples.label), np.flatnonzero(usable & ~samples.label)


def _negative_count(
    samples: Samples, settings: SamplingSettings, positives: Ids, negative_ratio: float | None
) -> int | None:
    """Return how many non-landslides to draw, or None for all of them."""
    landslides = samples.weight[positives].sum()
    if settings.method == "all":
        return None
    if settings.ratio is not None or settings.method != "random":
        return max(2, round((settings.ratio or 1) * landslides))
    return (
        max(round((negative_ratio or 1) * landslides), MIN_NEGATIVE_SAMPLES)
        if samples.is_subsampled
        else None
    )


def _distances_m(samples: Samples, positives: Ids, negatives: Ids) -> NDArray[np.float64]:
    """Return the distance from each non-landslide to the nearest landslide."""
    if samples.xy is None:
        raise InputError(
            "A buffer needs coordinates, and the table has none. Add columns of x and y to it, or draw the "
            "non-landslides at random."
        )
    return KDTree(samples.xy[positives]).query(samples.xy[negatives])[0]


def _largest_buffer_m(distance_m: NDArray[np.float64], area_m2: NDArray[np.float64]) -> float:
    """Return the largest buffer that leaves a tenth of the non-landslides' area beyond it."""
    return float(
        np.floor(
            np.quantile(distance_m, 1 - _MIN_SHARE_BEYOND_BUFFER, weights=area_m2, method="inverted_cdf")
        )
    )


def _nearest_cluster_centres(samples: Samples, positives: Ids, negatives: Ids, count: int, seed: int) -> Ids:
    """Sample as the DRNN paper does: run K-means in factor space, and take the unit nearest each centre."""
    rows = np.concatenate([positives, negatives])
    encoder = fit_encoder(
        samples.factors, samples.values[rows], samples.landslides[rows], samples.area_m2[rows], "zscore", {}
    )
    points, first = np.unique(encoder.encode(samples.values[negatives]), axis=0, return_index=True)
    return negatives[first[_central_points(points, count, seed)]]


def _central_points(points: Values, count: int, seed: int) -> Ids:
    """Return the index of the point nearest each of `count` K-means centres.

    For very many clusters, the points are first grouped into a few coarse ones, which share them out by size.
    """
    from sklearn.cluster import KMeans  # slow to load

    if len(points) <= count:
        return np.arange(len(points))
    clusters = count if count <= _MAX_CLUSTERS else _COARSE_CLUSTERS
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
