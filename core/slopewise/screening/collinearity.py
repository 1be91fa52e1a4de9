"""Tolerance, VIF and correlation between factors. No label is used, so dropping a factor leaks nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slopewise.geodata.factor import Factor
from slopewise.screening.encoding import Bearing

MAX_VIF = 10.0  # the same as a tolerance under 0.1
_EXACT = 1e-9  # a tolerance this small is single-precision rounding


@dataclass(frozen=True)
class Collinearity:
    """Inner products of the factors' centred, orthonormal columns. `owner` gives each column's factor.

    A number has one column, a bearing two, a class factor one fewer than its classes, and a constant none.
    """

    names: tuple[str, ...]
    owner: NDArray[np.intp]
    products: NDArray[np.float64]

    @classmethod
    def of(cls, factors: Sequence[Factor], values: NDArray[np.float32]) -> "Collinearity":
        bases = [_basis(factor, column) for factor, column in zip(factors, values.T, strict=True)]
        columns = np.hstack(bases)
        owner = np.repeat(np.arange(len(factors)), [basis.shape[1] for basis in bases])
        return cls(tuple(factor.name for factor in factors), owner, columns.T @ columns)

    def tolerance(self, name: str, among: Sequence[str]) -> float:
        """One minus the R² of a factor on the others, with an intercept, averaged over its columns."""
        own = self._columns([name])
        if not own.any():
            return 0.0
        others = self._columns(among) & ~own
        cross = self.products[np.ix_(others, own)]
        inverse = np.linalg.pinv(self.products[np.ix_(others, others)], 1e-11, hermitian=True)
        tolerance = 1 - float(np.trace(cross.T @ inverse @ cross)) / int(own.sum())
        return tolerance if tolerance > _EXACT else 0.0

    def table(self, among: Sequence[str]) -> pd.DataFrame:
        """Tolerance and VIF of the named factors, with what is wrong in `flag`."""
        table = pd.DataFrame({"factor": among, "tolerance": [self.tolerance(name, among) for name in among]})
        table["vif"] = 1 / table["tolerance"]
        constant = np.array([not self._columns([name]).any() for name in among])
        table["flag"] = np.select(
            [constant, table["tolerance"] == 0, table["vif"] > MAX_VIF],
            ["constant", "perfectly collinear", "collinear"],
            "",
        )
        return table

    def worst_first(self, among: Sequence[str]) -> list[str]:
        """The factors to drop, worst first, until all that are left pass. Of equals, the later one goes."""
        kept, dropped = list(among), []
        while len(kept) > 1:
            tolerances = {name: round(self.tolerance(name, kept), 9) for name in reversed(kept)}
            worst = min(tolerances, key=tolerances.__getitem__)
            if tolerances[worst] >= 1 / MAX_VIF:
                break
            kept.remove(worst)
            dropped.append(worst)
        return dropped

    def correlations(self, among: Sequence[str]) -> pd.DataFrame:
        """Pearson's r between numbers; with a bearing or classes, the unsigned canonical correlation."""

        def between(first: str, second: str) -> float:
            cross = self.products[np.ix_(self._columns([first]), self._columns([second]))]
            if cross.size == 0:
                return np.nan
            return float(cross.item() if cross.size == 1 else np.linalg.norm(cross, 2))

        return pd.DataFrame([[between(a, b) for b in among] for a in among], index=among, columns=among)

    def _columns(self, names: Sequence[str]) -> NDArray[np.bool_]:
        return np.isin(self.owner, [self.names.index(name) for name in names])


def _basis(factor: Factor, values: NDArray[np.float32]) -> NDArray[np.float64]:
    known = np.isfinite(values)
    if len(np.unique(values[known])) < 2:
        return np.empty((len(values), 0))
    if factor.scale == "categorical":
        columns = (values[:, None] == np.unique(values[known])).astype(np.float64)
    else:
        columns = (Bearing().encode(values).T if factor.scale == "circular" else values[:, None]).astype(
            np.float64
        )
    centred = np.where(known[:, None], columns - columns[known].mean(0), 0)
    variances, directions = np.linalg.eigh(centred.T @ centred)
    real = variances > 1e-10 * variances.max()
    return centred @ (directions[:, real] / np.sqrt(variances[real]))
