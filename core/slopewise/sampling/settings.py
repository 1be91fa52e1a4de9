"""How non-landslides are drawn, and how samples are held out."""

import datetime
from dataclasses import dataclass
from typing import Literal

from slopewise.options import option

ValidationScheme = Literal["spatial", "random", "holdout", "temporal", "test_inventory"]


@dataclass(frozen=True)
class SamplingSettings:
    """How non-landslides are drawn for training. Held-out ones are always spread evenly over the searched area."""

    method: Literal["random", "buffer", "kmeans", "all"] = option(
        "random",
        "Non-landslides",
        "How the non-landslides for training are chosen: at random, beyond a buffer around the landslides, as the "
        "unit nearest each K-means cluster centre, or by taking all units.",
    )
    ratio: float | None = option(
        None,
        "Per landslide",
        "How many non-landslides are drawn for each landslide. The default is one. With random sampling it is the "
        "model's own ratio on cells, and all non-landslides on slope units, polygons and tables.",
        ge=0.1,
        le=10,
    )
    buffer_m: float | None = option(
        None,
        "Buffer (m)",
        "How far non-landslides must lie from any landslide. The default is the largest distance, up to 10 km, that "
        "leaves a tenth of the ground to draw from.",
        gt=0,
    )
    share: float = option(
        1.0,
        "Share used",
        "The share of the training samples that is used. At 1, all of them are.",
        gt=0,
        le=1,
    )

    @property
    def uses_all_units(self) -> bool:
        """Whether slope units or polygons are all trained on, as by default. The papers' samplers stay as published."""
        return self.method == "random" and self.ratio is None


@dataclass(frozen=True)
class ValidationSettings:
    """How samples are held out for scoring."""

    scheme: ValidationScheme | None = option(
        None,
        "Validation",
        "How samples are held out for scoring. The default is the test inventory if there is one, and otherwise "
        "spatial, which holds out whole regions in turn. Random folds and the holdout test on the neighbours of "
        "training samples, so their scores are too high.",
    )
    folds: int | None = option(
        None,
        "Folds",
        "How many parts the samples are divided into, each held out in turn. The default is five regions or, for "
        "random folds, about log10 of the number of samples.",
        ge=2,
        le=20,
    )
    test_share: float = option(
        0.3,
        "Share held out",
        "The share of the samples that the holdout scheme keeps for testing.",
        ge=0.05,
        le=0.9,
    )
    date: datetime.date | None = option(
        None, "Test from", "For the temporal scheme: landslides of this day or later are held out."
    )
