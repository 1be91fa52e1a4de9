"""Tolerance, VIF and correlation between factors. No label is used, so dropping a factor leaks nothing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slopewise.geodata.factor import Factor
from slopewise.screening.encoding import CircularCode

MAX_VIF = 10.0  # the same as a tolerance under 0.1
_EXACT = 1e-9  # a tolerance this small is single-precision rounding
_MIN_VARIANCE = 1e-12  # stands for none, so that exact repeats can still be inverted
_MAX_ROWS, _MAX_CLASSES = 50_000, 100


@dataclass(frozen=True)
class Collinearity:
    """The linear dependence between factors, from which the VIF of any subset of them is quickly found.

    `products` holds the inner products of the factors' centred, orthonormal columns, and `owner` each column's
    factor.

    A number has one column, a bearing two, a class factor one fewer than its classes, and a constant none.
    """

    names: tuple[str, ...]
    owner: NDArray[np.intp]
    products: NDArray[np.float64]
    families: dict[str, str]  # each factor's `family`, by name

    @classmethod
    def from_values(cls, factors: Sequence[Factor], values: NDArray[np.float32]) -> "Collinearity":
        """Compute the products from a table of factor values, thinned evenly if it is long."""
        values = values[:: math.ceil(len(values) / _MAX_ROWS) or 1]
        bases = [_orthonormal_basis(factor, column) for factor, column in zip(factors, values.T, strict=True)]
        columns = np.hstack(bases)
        owner = np.repeat(np.arange(len(factors)), [basis.shape[1] for basis in bases])
        families = {factor.name: factor.family for factor in factors}
        return cls(tuple(families), owner, columns.T @ columns, families)

    def tolerances(self, among: Sequence[str]) -> NDArray[np.float64]:
        """Return one minus the R² of each factor on the others, with an intercept, averaged over its columns.

        What the others leave unexplained of a factor is the inverse of its own block of the products' inverse.
        """
        places = [self.names.index(name) for name in among]
        used = np.isin(self.owner, places)
        variances, directions = np.linalg.eigh(self.products[np.ix_(used, used)])
        roots = directions / np.sqrt(np.maximum(variances, _MIN_VARIANCE))
        sizes = (np.linalg.svdvals(roots[self.owner[used] == place]) for place in places)
        tolerance = np.array([np.mean(own**-2) if len(own) else 0.0 for own in sizes])
        return np.where(tolerance > _EXACT, tolerance, 0.0)

    def table(self, among: Sequence[str]) -> pd.DataFrame:
        """Tabulate the tolerance and VIF of the named factors, with any problem in the column `flag`."""
        table = pd.DataFrame({"factor": among, "tolerance": self.tolerances(among)})
        table["vif"] = 1 / table["tolerance"]
        constant = np.array([not len(self._columns(name)) for name in among])
        table["flag"] = np.select(
            [constant, table["tolerance"] == 0, table["vif"] > MAX_VIF],
            ["constant", "perfectly collinear", "collinear"],
            "",
        )
        return table

    def factors_to_drop(self, among: Sequence[str]) -> list[str]:
        """List the factors to drop, worst first, so that all the rest have a VIF within `MAX_VIF`.

        Of equals, the later one goes. A factor's spread goes with it, and is not listed.
        """
        kept, dropped = list(among), []
        while len(kept) > 1:
            tolerances = self.tolerances(kept).round(9)
            if tolerances.min() >= 1 / MAX_VIF:
                break
            dropped.append(kept.pop(np.flatnonzero(tolerances == tolerances.min())[-1]))
            kept = [name for name in kept if self.families[name] != dropped[-1]]
        return dropped

    def correlations(self, among: Sequence[str]) -> pd.DataFrame:
        """Return Pearson's r between numbers, and the unsigned canonical correlation with a bearing or classes."""

        def between(first: NDArray[np.intp], second: NDArray[np.intp]) -> float:
            cross = self.products[first[:, None], second]
            if cross.size == 0:
                return np.nan
            return float(cross.item() if cross.size == 1 else np.linalg.norm(cross, 2))

        own = [self._columns(name) for name in among]
        return pd.DataFrame([[between(a, b) for b in own] for a in own], index=among, columns=among)

    def _columns(self, name: str) -> NDArray[np.intp]:
        return np.flatnonzero(self.owner == self.names.index(name))


def _orthonormal_basis(factor: Factor, values: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return centred, orthonormal columns that span a factor. A missing value counts as the average."""
    known = np.isfinite(values)
    if len(np.unique(values[known])) < 2:
        return np.empty((len(values), 0))
    if factor.scale == "categorical":
        codes, counts = np.unique(values[known], return_counts=True)
        columns = values[:, None] == codes[np.argsort(-counts, kind="stable")[:_MAX_CLASSES]]
    else:
        columns = CircularCode().encode(values).T if factor.scale == "circular" else values[:, None]
    columns = columns.astype(np.float64)
    centred = np.where(known[:, None], columns - columns[known].mean(0), 0)
    variances, directions = np.linalg.eigh(centred.T @ centred)
    real = variances > 1e-10 * variances.max()
    return centred @ (directions[:, real] / np.sqrt(variances[real]))
