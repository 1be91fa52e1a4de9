"""How non-landslides are drawn, and how samples are held out."""

from dataclasses import dataclass
from typing import Literal

from slopewise.options import option


@dataclass(frozen=True)
class SamplingSettings:
    ratio: float | None = option(
        None,
        "Non-landslides per landslide",
        "For training only. Default: on cells, one per landslide and at least 2,000; on units and tables, all.",
        ge=0.1,
        le=10,
    )


@dataclass(frozen=True)
class ValidationSettings:
    scheme: Literal["spatial", "random", "holdout"] = option(
        "spatial",
        "Validation",
        "Spatial holds out whole regions in turn. Random folds and the holdout mix neighbours, which flatters.",
    )
    folds: int = option(5, "Folds", "How many parts are held out in turn.", ge=2, le=20)
    test_share: float = option(0.3, "Share held out", "For the holdout scheme.", ge=0.05, le=0.9)
