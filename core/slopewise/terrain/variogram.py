"""How unlike two gauges are, as a function of the distance between them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.spatial.distance import pdist

_LAGS = 12


@dataclass(frozen=True)
class Variogram:
    """The spherical model: `nugget` just above no distance, and `partial_sill` more from `range_m` on."""

    nugget: float
    partial_sill: float
    range_m: float

    def __call__(self, distance_m: NDArray[Any]) -> NDArray[Any]:
        reach = np.minimum(distance_m / self.range_m, 1)
        return self.nugget + self.partial_sill * reach * (1.5 - 0.5 * reach * reach)

    def __str__(self) -> str:
        return (
            f"spherical variogram (nugget {self.nugget:.4g}, partial sill {self.partial_sill:.4g}, "
            f"range {self.range_m:,.0f} m)"
        )


def fit_variogram(xy: NDArray[np.floating], values: NDArray[np.floating]) -> Variogram:
    """Least squares on classes of distance. Short ones steer kriging, so they are finest and weigh most.

    For a given range the model is linear in its other two values, so trying ranges needs no starting guess.
    """
    distance_m, semivariance = pdist(xy), pdist(values[:, None], "sqeuclidean") / 2
    ends = np.geomspace(len(xy) // 2, len(distance_m), min(_LAGS, len(xy) // 2)).astype(int)
    lags = np.split(np.argsort(distance_m), ends[:-1])
    lag_m = np.array([distance_m[pairs].mean() for pairs in lags])
    observed = np.array([semivariance[pairs].mean() for pairs in lags])
    weight = np.sqrt([len(pairs) for pairs in lags]) / lag_m
    fits = []
    for range_m in np.geomspace(lag_m[1], 2 * distance_m.max(), 60).tolist():
        terms = np.column_stack([np.ones(len(lags)), Variogram(0, 1, range_m)(lag_m)])
        (nugget, partial_sill), misfit = nnls(terms * weight[:, None], observed * weight)
        fits.append((misfit, Variogram(float(nugget), float(partial_sill), range_m)))
    return min(fits, key=lambda fit: fit[0])[1]
