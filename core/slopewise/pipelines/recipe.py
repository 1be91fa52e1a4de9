"""Everything that decides what a pipeline learns, apart from the samples and the seed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from slopewise.models import MODELS
from slopewise.models.plan import Plan
from slopewise.sampling.settings import SamplingSettings
from slopewise.screening.settings import Encoding, ScreeningSettings


@dataclass(frozen=True, init=False)
class Recipe:
    """`encoding` is for the factors whose `screening` names none."""

    plan: Plan
    encoding: Encoding
    sampling: SamplingSettings = field(default_factory=SamplingSettings)
    screening: Mapping[str, ScreeningSettings] = field(default_factory=dict)

    # TEMPORARY, down to `pool_ratio`: until callers use `plan`
    def __init__(self, *old: Any, **keys: Any) -> None:
        if old and isinstance(old[0], str):
            old = (Plan(*old[:4]), MODELS[old[0]].encoding, *old[4:])
        names = ("plan", "encoding", "sampling", "screening")
        vars(self).update(
            {"sampling": SamplingSettings(), "screening": {}} | dict(zip(names, old, strict=False)) | keys
        )

    def __getattr__(self, name: str) -> Any:
        if name in ("model", "settings", "optimizer", "optimizer_settings"):
            return getattr(self.plan, name)
        raise AttributeError(name)

    @property
    def pool_ratio(self) -> float | None:
        """Non-landslides for each landslide on cells: the sampling's, or else the model's own."""
        return self.sampling.ratio or MODELS[self.plan.model].ratio
