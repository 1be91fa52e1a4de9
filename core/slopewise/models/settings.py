"""The models' settings, apart from their kernels so that reading them loads no torch."""

from dataclasses import dataclass
from typing import Any

from slopewise.options import option


def _ridge(default: float) -> Any:
    return option(
        default,
        "Ridge penalty",
        "Holds the weights small, the more so the fewer the samples; 0 turns it off.",
        ge=0,
        le=10_000,
    )


def _hidden(default: int) -> Any:
    return option(default, "Hidden neurons", "More neurons can learn more intricate patterns.", ge=1, le=64)


@dataclass(frozen=True)
class LogisticSettings:
    ridge: float = _ridge(1.0)


@dataclass(frozen=True)
class NetworkSettings:
    """What the trainer needs to know of every network."""

    ridge: float = _ridge(4.0)
    validation_share: float = option(
        0.15,
        "Validation share",
        "The share of the training samples set aside to tell when to stop; 0 fits them all.",
        ge=0,
        le=0.5,
    )
    target_error: float = option(
        0.01, "Target error", "Stop once the mean squared training error is this low.", ge=0, le=1
    )


@dataclass(frozen=True)
class MlpSettings(NetworkSettings):
    hidden: int = _hidden(8)


@dataclass(frozen=True)
class BpSettings(NetworkSettings):
    hidden: int = _hidden(3)
    standardise: bool = option(
        True, "Standardise inputs", "Bring the inputs to one scale first, which makes learning far quicker."
    )
