"""The rows that every run of a study learns from and is scored on."""

from dataclasses import dataclass, fields, replace
from math import ceil
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from slopewise.arrays import Ids, Values
from slopewise.geodata.factor import Factor
from slopewise.units.base import Units
from slopewise.units.cells import CellUnits

PLAINS_RATIO = 0.1  # the most that plains weigh in training, against the rest of the ground
_MOST_OVERDRAW = 20


class PlainsMask(Protocol):
    """Plains and water, which are `share` of the searched ground."""

    @property
    def share(self) -> float: ...

    def contains(self, ids: Ids) -> NDArray[np.bool_]:
        """Whether each of these units is on a plain."""


@dataclass(frozen=True)
class LandslideSites:
    """Landslides placed in units. A large one may have several entries, whose weights then sum to one."""

    unit: Ids
    landslide: Ids
    weight: NDArray[np.floating]
    xy: NDArray[np.float64] | None
    dates: NDArray[np.datetime64] | None = None

    def take(self, entries: NDArray[Any]) -> "LandslideSites":
        return replace(self, **{name: array[entries] for name, array in _arrays(self).items()})


@dataclass(frozen=True)
class Samples:
    """One row per unit: every unit with a landslide, then background units that stand for the rest."""

    factors: tuple[Factor, ...]
    values: Values
    xy: NDArray[np.float64] | None
    landslides: NDArray[np.float64]  # in the row's unit
    area_m2: NDArray[np.float64]  # of the ground that the row stands for
    group: Ids  # rows of one group are never parted by a fold
    trainable: NDArray[np.bool_]
    scorable: NDArray[np.bool_]
    on_plain: NDArray[np.bool_]  # on a plain or on water, and so in no score
    is_subsampled: bool  # the background is a draw from many more units, and training takes only some of it
    has_all_units: bool  # the rows are units of unequal area, and all of them are there to train on
    sites: LandslideSites
    site_rows: Ids  # the row that each entry of `sites` counts in
    plain_weight: float = 1.0  # of a row on a plain in training, with or without a landslide

    def __len__(self) -> int:
        return len(self.values)

    @property
    def label(self) -> NDArray[np.bool_]:
        return self.landslides > 0

    @property
    def weight(self) -> NDArray[np.float64]:
        return row_weights(self.landslides)

    @property
    def scored(self) -> NDArray[np.bool_]:
        """The rows that held-out scores count."""
        return self.scorable & ~self.on_plain

    def off_plains_mask(self, rows: Ids) -> NDArray[np.bool_]:
        """Mark which of some training rows to judge a fit on: those off the plains, or all if those lack a class."""
        kept = ~self.on_plain[rows]
        return kept if len(np.unique(self.label[rows][kept])) == 2 else np.ones(len(rows), bool)

    def take(self, rows: Ids) -> "Samples":
        """Only these rows, which are sorted and include every landslide, to be used whole, plains and all."""
        arrays = {name: array[rows] for name, array in _arrays(self).items() if name != "site_rows"}
        arrays["group"] = np.unique(arrays["group"], return_inverse=True)[1]
        arrays["scorable"], arrays["on_plain"] = arrays["trainable"], np.zeros(len(rows), bool)
        arrays["area_m2"] = arrays["area_m2"] * np.where(
            self.on_plain[rows] & self.is_subsampled, self.plain_weight, 1
        )
        return replace(self, **arrays, site_rows=np.searchsorted(rows, self.site_rows), is_subsampled=False)

    def with_test_set(self, test: "Samples") -> "Samples":
        """These rows to train on, and then the rows of another period or inventory to score on."""
        train = replace(self, scorable=np.zeros(len(self), bool))
        test = replace(
            test,
            trainable=np.zeros(len(test), bool),
            group=test.group + len(self),
            site_rows=test.site_rows + len(self),
        )
        return replace(_joined(train, test), sites=_joined(train.sites, test.sites))


def row_weights(landslides: NDArray[np.floating]) -> NDArray[np.float64]:
    """A row's say in a per-unit score: one, or its part of a landslide that has several samples."""
    return np.where(landslides > 0, np.minimum(landslides, 1), 1.0)


def _arrays(record: Any) -> dict[str, Any]:
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def _joined(first: Any, second: Any) -> Any:
    """One record's arrays after another's. An array that only one of them has is dropped."""
    others = _arrays(second)
    joined = {
        name: np.concatenate([a, others[name]]) if name in others else None
        for name, a in _arrays(first).items()
    }
    return replace(first, **joined)


def build_samples(
    units: Units,
    sites: LandslideSites,
    seed: int,
    stable: Ids | None = None,
    plains: PlainsMask | None = None,
) -> Samples:
    """The user's own `stable` units, if given, are trained on; scores always use the even background."""
    hit, row = np.unique(sites.unit, return_inverse=True)
    background, stands_for, plain_weight = _background(units, hit, plains, np.random.default_rng(seed))
    extra = (
        np.empty(0, np.int64) if stable is None else np.setdiff1d(stable, np.concatenate([hit, background]))
    )
    ids = np.concatenate([hit, background, extra])
    kind = np.repeat([0, 1, 2], [len(hit), len(background), len(extra)])
    values, xy = units.values(ids), units.centres(ids)
    counts = np.concatenate([np.ones(len(hit)), stands_for, np.ones(len(extra))])
    if stable is not None and len(background):  # the user's own places weigh alike, on a plain or off it
        counts[np.isin(ids, stable) & (kind > 0)] = stands_for.min()
    area_m2 = units.areas_m2(ids) * counts
    return Samples(
        factors=units.factors,
        values=values,
        xy=xy,
        landslides=np.bincount(row, sites.weight, minlength=len(ids)).astype(np.float64),
        area_m2=area_m2,
        group=_groups(row, sites.landslide, values if xy is None else xy),
        trainable=np.ones(len(ids), bool) if stable is None else (kind == 0) | np.isin(ids, stable),
        scorable=kind < 2,
        on_plain=plains.contains(ids) if plains else np.zeros(len(ids), bool),
        is_subsampled=bool((stands_for > 1).any()) and stable is None,
        has_all_units=stable is None and bool(np.ptp(units.areas_m2(ids)) > 0),
        sites=sites,
        site_rows=row,
        plain_weight=plain_weight if stable is None else 1.0,
    )


def _background(
    units: Units, hit: Ids, plains: PlainsMask | None, rng: np.random.Generator
) -> tuple[Ids, NDArray[np.float64], float]:
    """Return units with no landslide, how many units each stands for, and the weight of plains in training.

    A pool is drawn larger and then thinned on the plains, so that the slopes get as many rows as if they stood alone.
    """
    times = 1 / max(1 - plains.share, 1 / _MOST_OVERDRAW) if plains else 1
    ids, total = units.background(hit, rng, times)
    stands_for = np.full(len(ids), total / max(len(ids), 1))
    level = plains.contains(ids) if plains else np.zeros(len(ids), bool)
    if level.all() or not level.any():
        return ids, stands_for, 1.0
    area_m2 = units.areas_m2(ids)
    weight = min(1.0, float(PLAINS_RATIO * area_m2[~level].sum() / area_m2[level].sum()))
    if not isinstance(units, CellUnits):
        return ids, stands_for, weight
    thinned = np.flatnonzero(level)[np.linspace(0, level.sum() - 1, ceil(weight * level.sum())).astype(int)]
    stands_for[thinned] *= level.sum() / len(thinned)
    kept = np.union1d(np.flatnonzero(~level), thinned)
    return ids[kept], stands_for[kept], weight


def _groups(row: Ids, landslide: Ids, identity: NDArray[np.floating]) -> Ids:
    """Join the rows of one landslide, and rows that repeat each other's place or, with no place, values."""
    count = len(identity)
    as_bytes = np.ascontiguousarray(identity).view(f"V{identity.shape[1] * identity.itemsize}").ravel()
    twin = np.unique(as_bytes, return_inverse=True)[1]
    start = np.concatenate([np.arange(count), row])
    end = np.concatenate([count + twin, 2 * count + landslide])
    links = coo_array((np.ones(len(start)), (start, end)), shape=(end.max() + 1,) * 2)
    return np.unique(connected_components(links, directed=False)[1][:count], return_inverse=True)[1]
