"""Everything that decides what a pipeline learns, apart from the samples and the seed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from slopewise.sampling.settings import SamplingSettings
from slopewise.screening.settings import ScreeningSettings


@dataclass(frozen=True)
class Recipe:
    model: str
    settings: Any
    optimizer: str | None = None
    optimizer_settings: Any = None
    sampling: SamplingSettings = field(default_factory=SamplingSettings)
    screening: Mapping[str, ScreeningSettings] = field(default_factory=dict)
