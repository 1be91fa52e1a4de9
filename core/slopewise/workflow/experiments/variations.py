"""The things that an experiment can vary, and the study and the model's entry at each value."""

import math
from collections.abc import Sequence
from dataclasses import Field, asdict, dataclass, fields, replace
from functools import cached_property
from typing import Annotated, Any

import pydantic

from slopewise.errors import InputError
from slopewise.models.registry import MODELS
from slopewise.models.training import search_space
from slopewise.options import option
from slopewise.study.folder import Study
from slopewise.study.settings.faults import describe_bad_value
from slopewise.study.settings.models import ModelEntry
from slopewise.study.settings.study import validate_settings
from slopewise.units.scale import suggested_thresholds
from slopewise.workflow.prepare.steps import align_layers, prepare

_ROUNDING = 1e-9


@dataclass(frozen=True)
class _StudyVariables:
    """The titles and limits of what experiments vary besides the settings of models."""

    draw: int = option(1, "Draw", "Draws are numbered 1, 2, 3 and so on.", ge=0, le=1_000_000)
    seed: int = option(0, "Seed", "A seed is a whole number.", ge=0, lt=2**32)
    training_share: float = option(0.8, "Training share", "Write a share as 0.8 or 80%.", gt=0, le=1)
    threshold_m2: float = option(1e5, "Threshold (m²)", "Give a catchment area in square metres.", gt=0)


_VARIABLES = {field.name: field for field in fields(_StudyVariables)}


def override_entry(entry: ModelEntry, keys: dict[str, Any]) -> ModelEntry:
    """Return a model's entry with some keys replaced, and validated again."""
    return validate_settings(ModelEntry, entry.model_dump(exclude_none=True) | keys, "The experiment")


@dataclass(frozen=True)
class Variation:
    """The variation of one setting of each model. Subclasses vary the study, or several settings at once."""

    study: Study
    setting: str

    def setting_field(self, entry: ModelEntry) -> Field[Any] | None:
        """Return the setting's type, limits and title. A key of the entry itself, such as `encoding`, has none."""
        return _VARIABLES.get(self.setting) or entry.setting_fields().get(self.setting)

    def default_values(self, listed: Sequence[Any]) -> Sequence[Any]:
        """Return the values to try when none are given, from those that the experiment lists."""
        return listed

    def validate_value(self, entry: ModelEntry, value: Any) -> Any:
        """Return the value as the setting's type, or refuse one outside its limits."""
        if (field := self.setting_field(entry)) is None:
            return value
        finite = {"allow_inf_nan": False} if field.type is float else {}
        kind = Annotated[field.type, pydantic.Field(**field.metadata, **finite)]  # type: ignore[name-defined]
        try:
            return pydantic.TypeAdapter(kind).validate_python(value)
        except pydantic.ValidationError as error:
            advice = f" {field.metadata['description']}" if self.setting in _VARIABLES else ""
            raise InputError(
                describe_bad_value(field.metadata["title"], error.errors()[0]) + advice
            ) from None

    def apply(self, entry: ModelEntry, value: Any) -> tuple[Study, ModelEntry]:
        """Return the study and the entry at one checked value."""
        return self.study, override_entry(entry, {self.setting: value})


class RandomSettingsVariation(Variation):
    """A variation that draws at random the settings that a swarm would search. Each value numbers one draw."""

    def apply(self, entry: ModelEntry, value: int) -> tuple[Study, ModelEntry]:
        spec, seed = MODELS[entry.model], self.study.settings.seed * 1000 + value
        if not spec.space:
            raise InputError(f"{spec.title} has no settings to draw at random. Choose another model.")
        if entry.optimizer and entry.effective_search == "settings":
            raise InputError(
                f"{entry.run_name} searches the settings that this experiment draws at random. Choose "
                f"{entry.model} without {entry.optimizer}."
            )
        descent = entry.optimizer if entry.optimizer in spec.gradient_optimizers else None
        [drawn] = search_space.random_settings(entry.model, 1, seed, descent)
        if entry.optimizer:  # it stays, and may lack some of the usual optimizer's settings
            drawn = {name: one for name, one in drawn.items() if name in entry.setting_fields()}
        return self.study, override_entry(entry, drawn)


class SeedVariation(Variation):
    """A variation of the study's seed, which decides the samples, the borders of the folds and the initial weights."""

    def apply(self, entry: ModelEntry, value: int) -> tuple[Study, ModelEntry]:
        return self.study.changed(seed=value), entry


class TrainingShareVariation(Variation):
    """A variation of the share of samples that is trained on.

    The share is of all samples, as in the paper, so it cannot exceed what the folds leave for training.
    """

    @cached_property
    def _largest_share(self) -> float:
        """The share of all samples that the study's validation leaves for training."""
        settings = self.study.settings
        if settings.scheme in ("temporal", "test_inventory"):  # their test samples are extra
            return 1
        if settings.scheme == "holdout":
            return 1 - settings.validation.test_share
        return 1 - 1 / (settings.validation.folds or prepare(self.study).folds.count)

    def default_values(self, listed: Sequence[float]) -> Sequence[float]:
        return [share for share in listed if share <= self._largest_share + _ROUNDING]

    def apply(self, entry: ModelEntry, value: float) -> tuple[Study, ModelEntry]:
        if value > self._largest_share + _ROUNDING:
            raise InputError(
                f"A training share of {100 * value:g}% is more than the "
                f"{math.floor(100 * self._largest_share + _ROUNDING)}% that the study's validation leaves for "
                "training. Give smaller shares, or hold out less."
            )
        sampling = replace(
            entry.sampling_override or self.study.settings.sampling,
            share=min(1.0, value / self._largest_share),
        )
        return self.study, override_entry(entry, {"sampling": asdict(sampling)})


class UnitScaleVariation(Variation):
    """A variation of the size of slope units.

    Spatial folds are drawn from the landslides' own locations, so every scale is held out on the same ground.
    """

    def default_values(self, listed: Sequence[float]) -> Sequence[float]:
        dem = align_layers(self.study).dem if self.study.settings.dem else None
        if dem is None:
            raise InputError("Slope units are cut from a DEM, and the study has none.")
        return suggested_thresholds(dem, self.study.cache)

    def apply(self, entry: ModelEntry, value: float) -> tuple[Study, ModelEntry]:
        units = replace(self.study.settings.units, kind="slope_units", threshold_m2=value, count=None)
        return self.study.changed(units=units), entry
