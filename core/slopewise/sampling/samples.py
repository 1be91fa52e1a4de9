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
from slopewise.units.members import UnitMembers

PLAINS_RATIO = 0.1  # the most that plains weigh in training, relative to the rest of the area
_MAX_OVERSAMPLING = 20


class PlainsMask(Protocol):
    """Plains and water, which are `share` of the searched area."""

    @property
    def share(self) -> float: ...

    def contains(self, ids: Ids) -> NDArray[np.bool_]:
        """Tell whether each of these units is on a plain."""


@dataclass(frozen=True)
class LandslideSites:
    """Landslides located in mapping units. A large one may have several entries, whose weights sum to one."""

    unit: Ids
    landslide: Ids
    weight: NDArray[np.floating]
    xy: NDArray[np.float64] | None
    dates: NDArray[np.datetime64] | None = None

    def take(self, entries: NDArray[Any]) -> "LandslideSites":
        """Return only these entries, given as a mask or as indices."""
        return replace(self, **{name: array[entries] for name, array in _arrays(self).items()})


@dataclass(frozen=True)
class UnitCells:
    """The cells inside sampled slope units or polygons, for a model that learns on cells and is scored on units.

    The model learns from `samples`, and `rows` has the row of each one's unit, or -1 if that was left out. It scores
    a unit from its `members`.
    """

    samples: "Samples"
    rows: Ids
    members: UnitMembers

    def within(self, split: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Turn a mask of the units' rows into one of the cell samples."""
        return np.append(split, False)[self.rows]


@dataclass(frozen=True)
class Samples:
    """Rows of factor values: one for each unit with a landslide, then background units that stand for the rest."""

    factors: tuple[Factor, ...]
    ids: Ids  # of each row's unit
    values: Values
    xy: NDArray[np.float64] | None
    landslides: NDArray[np.float64]  # in the row's unit
    area_m2: NDArray[np.float64]  # of the ground that the row stands for
    group: Ids  # the rows of one group always share a fold
    trainable: NDArray[np.bool_]
    scorable: NDArray[np.bool_]
    on_plain: NDArray[np.bool_]  # on a plain or on water, and so in no score
    is_subsampled: bool  # the background is a draw from many more units, and training takes only some of it
    has_all_units: bool  # the rows are units of unequal area, and all of them are there to train on
    sites: LandslideSites
    site_rows: Ids  # the row that each entry of `sites` counts in
    plain_weight: float = 1.0  # of a row on a plain in training, with or without a landslide
    cells: UnitCells | None = None  # what the model learns from and scores, if not the rows' own values

    def __len__(self) -> int:
        return len(self.values)

    @property
    def label(self) -> NDArray[np.bool_]:
        """Whether each row has a landslide."""
        return self.landslides > 0

    @property
    def weight(self) -> NDArray[np.float64]:
        """Each row's weight in a per-unit score; see `row_weights`."""
        return row_weights(self.landslides)

    @property
    def scored(self) -> NDArray[np.bool_]:
        """The rows that held-out scores count."""
        return self.scorable & ~self.on_plain

    def off_plains_mask(self, rows: Ids) -> NDArray[np.bool_]:
        """Tell which training rows to judge a fit on: those off the plains, or all if those lack a class."""
        kept = ~self.on_plain[rows]
        return kept if len(np.unique(self.label[rows][kept])) == 2 else np.ones(len(rows), bool)

    def take(self, rows: Ids) -> "Samples":
        """Return only these rows, to be trained and scored on whole, plains included.

        `rows` must be sorted and include every landslide.
        """
        arrays = {name: array[rows] for name, array in _arrays(self).items() if name != "site_rows"}
        arrays["group"] = np.unique(arrays["group"], return_inverse=True)[1]
        arrays["scorable"], arrays["on_plain"] = arrays["trainable"], np.zeros(len(rows), bool)
        arrays["area_m2"] = arrays["area_m2"] * np.where(
            self.on_plain[rows] & self.is_subsampled, self.plain_weight, 1
        )
        new_row = np.full(len(self) + 1, -1)
        new_row[rows] = np.arange(len(rows))
        cells = self.cells and replace(self.cells, rows=new_row[self.cells.rows])
        return replace(self, **arrays, site_rows=new_row[self.site_rows], is_subsampled=False, cells=cells)

    def with_test_set(self, test: "Samples") -> "Samples":
        """Return these rows for training only, followed by those of another period or inventory for scoring only."""
        train = replace(self, scorable=np.zeros(len(self), bool))
        test = replace(
            test,
            trainable=np.zeros(len(test), bool),
            group=test.group + len(self),
            site_rows=test.site_rows + len(self),
        )
        return replace(_concatenate(train, test), sites=_concatenate(train.sites, test.sites))


def row_weights(landslides: NDArray[np.floating]) -> NDArray[np.float64]:
    """Return each row's weight in a per-unit score: one, or its share of a landslide that has several samples."""
    return np.where(landslides > 0, np.minimum(landslides, 1), 1.0)


def _arrays(record: Any) -> dict[str, Any]:
    """Return the fields of a dataclass that are arrays, by name."""
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def _concatenate(first: Any, second: Any) -> Any:
    """Join the arrays of two records, field by field. An array that only one of them has is dropped."""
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
    """Make a row for each unit that has a landslide, and draw an even background from the other searched units.

    If the user's own `stable` units are given, they are the non-landslides for training. Scores always use the
    background.
    """
    positives, row = np.unique(sites.unit, return_inverse=True)
    background, multiplicity, plain_weight = _background(
        units, positives, plains, np.random.default_rng(seed)
    )
    extra = (
        np.empty(0, np.int64)
        if stable is None
        else np.setdiff1d(stable, np.concatenate([positives, background]))
    )
    ids = np.concatenate([positives, background, extra])
    is_positive = np.arange(len(ids)) < len(positives)
    values, xy = units.values(ids), units.centres(ids)
    counts = np.concatenate([np.ones(len(positives)), multiplicity, np.ones(len(extra))])
    if stable is not None and len(background):  # the user's own places weigh alike, on a plain or off it
        counts[np.isin(ids, stable) & ~is_positive] = multiplicity.min()
    area_m2 = units.areas_m2(ids) * counts
    return Samples(
        factors=units.factors,
        ids=ids,
        values=values,
        xy=xy,
        landslides=np.bincount(row, sites.weight, minlength=len(ids)).astype(np.float64),
        area_m2=area_m2,
        group=_groups(row, sites.landslide, values if xy is None else xy),
        trainable=np.ones(len(ids), bool) if stable is None else is_positive | np.isin(ids, stable),
        scorable=np.arange(len(ids)) < len(positives) + len(background),
        on_plain=plains.contains(ids) if plains else np.zeros(len(ids), bool),
        is_subsampled=bool((multiplicity > 1).any()) and stable is None,
        has_all_units=stable is None and bool(np.ptp(units.areas_m2(ids)) > 0),
        sites=sites,
        site_rows=row,
        plain_weight=plain_weight if stable is None else 1.0,
    )


def _background(
    units: Units, positives: Ids, plains: PlainsMask | None, rng: np.random.Generator
) -> tuple[Ids, NDArray[np.float64], float]:
    """Return units with no landslide, how many units each stands for, and the weight of plains in training.

    Cells are oversampled and then thinned on the plains, so that the slopes get as many rows as they would with no
    plains beside them.
    """
    oversampling = 1 / max(1 - plains.share, 1 / _MAX_OVERSAMPLING) if plains else 1
    ids, total = units.background(positives, rng, oversampling)
    multiplicity = np.full(len(ids), total / max(len(ids), 1))
    on_plain = plains.contains(ids) if plains else np.zeros(len(ids), bool)
    if on_plain.all() or not on_plain.any():
        return ids, multiplicity, 1.0
    area_m2 = units.areas_m2(ids)
    weight = min(1.0, float(PLAINS_RATIO * area_m2[~on_plain].sum() / area_m2[on_plain].sum()))
    if not isinstance(units, CellUnits):
        return ids, multiplicity, weight
    thinned = np.flatnonzero(on_plain)[
        np.linspace(0, on_plain.sum() - 1, ceil(weight * on_plain.sum())).astype(int)
    ]
    multiplicity[thinned] *= on_plain.sum() / len(thinned)
    kept = np.union1d(np.flatnonzero(~on_plain), thinned)
    return ids[kept], multiplicity[kept], weight


def _groups(row: Ids, landslide: Ids, identity: NDArray[np.floating]) -> Ids:
    """Group the rows that must share a fold: those of one landslide, and those of equal `identity`.

    A row's identity is its position or, if there are no coordinates, its factor values.
    """
    count = len(identity)
    as_bytes = np.ascontiguousarray(identity).view(f"V{identity.shape[1] * identity.itemsize}").ravel()
    duplicate = np.unique(as_bytes, return_inverse=True)[1]
    start = np.concatenate([np.arange(count), row])
    end = np.concatenate([count + duplicate, 2 * count + landslide])
    links = coo_array((np.ones(len(start)), (start, end)), shape=(end.max() + 1,) * 2)
    return np.unique(connected_components(links, directed=False)[1][:count], return_inverse=True)[1]
