"""How non-landslides are drawn, and how samples are held out."""

import datetime
from dataclasses import dataclass
from typing import Literal

from slopewise.options import option

ValidationScheme = Literal["spatial", "random", "holdout", "temporal", "test_inventory"]


@dataclass(frozen=True)
class SamplingSettings:
    """For training only: held-out non-landslides are always spread evenly over the mapped area."""

    method: Literal["random", "buffer", "kmeans", "all"] = option(
        "random",
        "Non-landslides",
        "At random, beyond a buffer around the landslides, the one nearest each K-means centre, or all units.",
    )
    ratio: float | None = option(
        None,
        "Per landslide",
        "Default: on cells, the model's own or else one; at random on units and tables, all of them.",
        ge=0.1,
        le=10,
    )
    buffer_m: float | None = option(
        None, "Buffer (m)", "Default: the largest up to 10 km that leaves a tenth of the ground.", gt=0
    )
    share: float = option(
        1.0, "Share used", "Below 1, training is thinned to this share of its samples.", gt=0, le=1
    )

    @property
    def uses_all_units(self) -> bool:
        """True by default on units. The papers' samplers stay as published."""
        return self.method == "random" and self.ratio is None


@dataclass(frozen=True)
class ValidationSettings:
    scheme: ValidationScheme | None = option(
        None,
        "Validation",
        "Default: the test inventory if there is one, else spatial, which holds out whole regions in turn. "
        "Random folds and the holdout mix neighbours, which flatters.",
    )
    folds: int | None = option(
        None,
        "Folds",
        "Default: five regions; for random folds, about log10 of the number of samples.",
        ge=2,
        le=20,
    )
    test_share: float = option(0.3, "Share held out", "For the holdout scheme.", ge=0.05, le=0.9)
    date: datetime.date | None = option(
        None, "Test from", "For the temporal scheme: landslides of this day or later are held out."
    )
