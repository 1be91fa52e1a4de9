"""The interface of every kind of mapping unit, so that no later step needs to know which kind it has."""

from collections.abc import Callable, Iterator
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Ids, Values
from slopewise.geodata.factor import Factor
from slopewise.geodata.grid import Grid

Strips = Iterator[tuple[slice, Values]]


class Units(Protocol):
    """Numbered pieces of ground with factor values. *Searched* units are those that samples may come from."""

    @property
    def factors(self) -> tuple[Factor, ...]:
        """The factors, in the order of the columns of `values`."""

    def values(self, ids: Ids) -> Values:
        """Return the factor values, with one row for each unit and one column for each factor."""

    def centres(self, ids: Ids) -> NDArray[np.float64] | None:
        """Return each unit's x and y in metres, or None if the units have no coordinates."""

    def areas_m2(self, ids: Ids) -> NDArray[np.float64]:
        """Return each unit's area."""

    def background(self, landslide_ids: Ids, rng: np.random.Generator, times: float = 1) -> tuple[Ids, int]:
        """Return searched units with no landslide, spread evenly, and how many such units they stand for.

        If they are a sample of all such units, the sample is `times` the usual size.
        """

    def iter_factor_values(self, factor: int) -> Iterator[Values]:
        """Yield one factor's value in every searched unit, a block at a time."""


@runtime_checkable
class MappedUnits(Units, Protocol):
    """Units that lie on the study's grid."""

    @property
    def grid(self) -> Grid:
        """The grid that the units lie on."""

    def locate(self, cells: Ids) -> Ids:
        """Return the id of the unit that holds each cell, or -1 for none."""

    def is_searched(self, ids: Ids) -> NDArray[np.bool_]:
        """Return whether each unit lies where landslides were looked for."""

    def rasterize(self, score: Callable[[Values], Values]) -> Strips:
        """Yield the grid strip by strip, filled with `score` of each unit's values, and NaN outside the units.

        `score` may be called from several threads at once.
        """
