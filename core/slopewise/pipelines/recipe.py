"""Everything that decides what a pipeline learns, apart from the samples and the seed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from slopewise.models.registry import MODELS
from slopewise.models.training.plan import TrainingPlan
from slopewise.sampling.settings import SamplingSettings
from slopewise.screening.settings import Encoding, ScreeningSettings


@dataclass(frozen=True)
class Recipe:
    """The training plan, sampling and encoding of one pipeline.

    `encoding` applies to the factors whose `screening` names none. The `constant_factors` are learnt as they are,
    and then held constant in predictions. `imputes` says whether training fills in the missing values that would
    give the label away.
    """

    plan: TrainingPlan
    encoding: Encoding
    sampling: SamplingSettings = field(default_factory=SamplingSettings)
    screening: Mapping[str, ScreeningSettings] = field(default_factory=dict)
    constant_factors: frozenset[str] = frozenset()
    imputes: bool = True

    @property
    def negative_ratio(self) -> float | None:
        """Non-landslides for each landslide on cells: the sampling's, or else the model's own."""
        return self.sampling.ratio or MODELS[self.plan.model].negative_ratio
