"""What every kind of mapping unit offers, so that no later step needs to know which kind it has."""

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
    def factors(self) -> tuple[Factor, ...]: ...

    def values(self, ids: Ids) -> Values:
        """One row per unit, one column per factor."""

    def centres(self, ids: Ids) -> NDArray[np.float64] | None:
        """Each unit's x and y in metres, or None if the units have no place."""

    def areas_m2(self, ids: Ids) -> NDArray[np.float64]: ...

    def background(self, landslide_ids: Ids, rng: np.random.Generator, times: float = 1) -> tuple[Ids, int]:
        """Searched units with no landslide, spread evenly, and how many such units they stand for.

        If they are a draw, it is `times` the usual size.
        """

    def iter_factor_values(self, factor: int) -> Iterator[Values]:
        """One factor's value in every searched unit, a block at a time."""


@runtime_checkable
class MappedUnits(Units, Protocol):
    """Units that lie on the study's grid."""

    @property
    def grid(self) -> Grid: ...

    def locate(self, cells: Ids) -> Ids:
        """The unit that holds each cell, or -1."""

    def is_searched(self, ids: Ids) -> NDArray[np.bool_]: ...

    def rasterize(self, score: Callable[[Values], Values]) -> Strips:
        """The grid, strip by strip, filled with `score` of each unit's values; NaN where there is no unit.

        `score` may be called from several threads at once.
        """
