"""A `[[models]]` entry, checked against the settings that its model and optimizer declare."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import count
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from slopewise.errors import InputError
from slopewise.models.registry import MODELS
from slopewise.models.spec import SearchTarget
from slopewise.models.training.budgets import Budget, is_budgeted
from slopewise.models.training.plan import TrainingPlan, make_plan
from slopewise.optimizers import OPTIMIZERS, SWARMS
from slopewise.pipelines.recipe import Recipe
from slopewise.sampling.settings import SamplingSettings
from slopewise.screening.settings import Encoding, ScreeningSettings
from slopewise.study.settings.files import Name, Settings
from slopewise.study.settings.presets import PRESETS, Preset

_adapter = cache(TypeAdapter)


def _without_unset(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in keys.items() if value is not None}


class _SamplingTable(Settings):
    """A holder that validates an entry's `sampling` table, which would otherwise accept any key as the entry does."""

    sampling: SamplingSettings | None = None


class ModelEntry(BaseModel):
    """One model to train, with its optimizer and its settings: a ``[[models]]`` entry of the study file.

    Parameters
    ----------
    model : str
        The model's name, such as ``"logistic"`` or ``"mlp"``. It may be left out with a `preset`.
    optimizer : str, optional
        The optimizer's name, such as ``"adam"`` or ``"bbo"``. By default it is the model's own.
    search : str, optional
        Whether a swarm searches the model's ``"weights"`` or its ``"settings"``.
    preset : str, optional
        The name of a paper's settings, such as ``"pso-dbn"``.
    budget : str
        ``"quick"``, ``"standard"`` or ``"thorough"``. It decides settings such as iterations, unless they are given.
    encoding : str, optional
        The encoding of the factors that name none.
    sampling : SamplingSettings or dict, optional
        The sampling to use in place of the study's.
    learn_on : {"cells", "units"}, optional
        What the model learns on in a study of slope units or polygons. By default the ensemble learns on cells,
        and every other model on units.
    name : str, optional
        The run's name. By default it is made from those of the model and the optimizer.
    **settings
        Any setting of the model or of its optimizer. One that is given is left out of any search.

    Raises
    ------
    ValueError
        If the model, the optimizer, the preset or a setting is unknown, or a value is out of range.

    Examples
    --------
    >>> ModelEntry(model="mlp", optimizer="bbo", hidden=4).run_name
    'mlp-bbo'
    """

    model_config = ConfigDict(extra="allow", frozen=True)

    model: str = Field(
        title="Model", description="The name of the model. It can be left out if a preset is given."
    )
    optimizer: str | None = Field(
        None,
        title="Optimizer",
        description="The optimizer that trains the model. By default it is the model's own.",
    )
    search: SearchTarget | None = Field(
        None,
        title="Searches",
        description="Whether a swarm searches the model's weights or its settings. By default it is what suits "
        "the model.",
    )
    preset: str | None = Field(
        None, title="Model", description="The name of a paper whose settings are used."
    )
    budget: Budget = Field(
        "standard",
        title="Budget",
        description="How much training is done. It decides settings such as the number of iterations, unless "
        "they are given.",
    )
    encoding: Encoding | None = Field(
        None,
        title="Encoding",
        description="The encoding of the factors that do not name their own. By default it is the model's own.",
    )
    sampling: SamplingSettings | None = Field(
        None, description="The sampling that this model uses in place of the study's `[sampling]`."
    )
    learn_on: Literal["cells", "units"] | None = Field(
        None,
        title="Learns on",
        description="What the model learns on in a study of slope units or polygons. On cells, each unit gets the "
        "mean of its cells' odds. On units, the model learns from each unit's own row of factors. By default the "
        "ensemble learns on cells, and every other model on units.",
    )
    name: Name | None = Field(
        None, description="The name of the run. It is needed only to tell two entries apart."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_preset(cls, written: Any) -> Any:
        """Take the model from the preset, if there is one, and check the `sampling` table."""
        if not isinstance(written, dict):
            return written
        _SamplingTable(sampling=written.get("sampling"))
        if (preset := written.get("preset")) is None:
            return written
        if not isinstance(preset, str) or preset not in PRESETS:
            raise ValueError(f"there is no preset '{preset}'; choose from {', '.join(PRESETS)}")
        model = PRESETS[preset].model
        if written.get("model", model) != model:
            raise ValueError(f"the preset '{preset}' is for the model '{model}'; leave `model` out")
        return written | {"model": model}

    @model_validator(mode="after")
    def _is_known(self) -> "ModelEntry":
        """Refuse an unknown model, and any encoding, optimizer or setting that the model does not have."""
        if self.model not in MODELS:
            raise ValueError(f"there is no model '{self.model}'; choose from {', '.join(MODELS)}")
        spec = MODELS[self.model]
        if spec.fixed_encoding and self.encoding not in (None, spec.encoding):
            raise ValueError(f"'{self.model}' takes only the encoding '{spec.encoding}'")
        try:
            known = self.setting_fields()
        except InputError as error:
            raise ValueError(str(error)) from None
        for key in self.explicit_settings:
            if key not in known:
                raise ValueError(
                    f"{self.run_name} has no setting '{key}'; it has {', '.join(known) or 'none'}"
                )
        return self

    @property
    def preset_spec(self) -> Preset | None:
        return PRESETS[self.preset] if self.preset else None

    @property
    def explicit_settings(self) -> dict[str, Any]:
        """The settings that the entry states itself."""
        return self.model_extra or {}

    @property
    def run_name(self) -> str:
        """The entry's `name`, or else its preset or model followed by its optimizer, such as "mlp-bbo"."""
        usual = self.preset_spec and self.optimizer == self.preset_spec.optimizer
        return self.name or "-".join(
            filter(None, [self.preset or self.model, None if usual else self.optimizer])
        )

    @property
    def has_misleading_name(self) -> bool:
        """Whether its name is the default one of another model, optimizer or preset."""
        if pair := parse_run_name(self.run_name):
            return pair not in ((self.model, None), (self.model, self.effective_optimizer))
        return self.run_name in PRESETS and self.run_name != self.preset

    @property
    def effective_optimizer(self) -> str | None:
        """The entry's optimizer, or else its preset's, or else its model's default."""
        return self.optimizer or (
            self.preset_spec.optimizer if self.preset_spec else MODELS[self.model].default_optimizer
        )

    @property
    def effective_search(self) -> SearchTarget | None:
        """What the swarm searches, or None if the optimizer is not a swarm."""
        return (self.search or MODELS[self.model].searches[0]) if self.effective_optimizer in SWARMS else None

    @property
    def effective_encoding(self) -> Encoding:
        """The entry's encoding, or else its preset's, or else its model's default."""
        return self.encoding or (self.preset_spec or MODELS[self.model]).encoding

    @property
    def learns_on_cells(self) -> bool:
        """Whether the model learns on the cells inside slope units or polygons, where a study has those."""
        return self.learn_on == "cells" if self.learn_on else MODELS[self.model].learns_on_cells

    @property
    def sampling_override(self) -> SamplingSettings | None:
        """The sampling that this entry takes in place of the study's."""
        return self.sampling or (self.preset_spec.sampling if self.preset_spec else None)

    @property
    def has_budget(self) -> bool:
        """Whether the budget can change anything."""
        return any(map(is_budgeted, self.setting_fields()))

    def plan(self) -> TrainingPlan:
        """Build the plan of the model and its search, with every setting decided."""
        return make_plan(
            self.model,
            self.effective_optimizer,
            self.search,
            self.explicit_settings,
            defaults=self.preset_spec.settings if self.preset_spec else None,
            budget=self.budget,
            build=lambda kind, keys: _adapter(kind).validate_python(keys),
        )

    def recipe(self, sampling: SamplingSettings, screening: Mapping[str, ScreeningSettings]) -> Recipe:
        """Build the recipe, which holds all that decides what is learnt, from the study's sampling and screening."""
        if MODELS[self.model].fixed_encoding:
            screening = {name: dataclasses.replace(one, encoding=None) for name, one in screening.items()}
        return Recipe(self.plan(), self.effective_encoding, self.sampling_override or sampling, screening)

    def setting_fields(self) -> dict[str, dataclasses.Field[Any]]:
        """Return the fields of the model's and the optimizer's settings, which the entry accepts as further keys."""
        return self.plan().fields()

    def resolved_settings(self) -> dict[str, Any]:
        """Return the entry with every setting written out except those that it searches, so that it repeats the run."""
        used = {
            "optimizer": self.effective_optimizer,
            "search": self.effective_search,
            "encoding": self.effective_encoding,
            "sampling": self.sampling_override and _without_unset(vars(self.sampling_override)),
            "learn_on": None if self.learns_on_cells == MODELS[self.model].learns_on_cells else self.learn_on,
            "name": self.run_name,
        }
        return _without_unset(self.model_dump() | used | self.plan().values())

    def with_optimizer(self, optimizer: str | None, search: SearchTarget | None = None) -> dict[str, Any]:
        """Return the entry's keys with another optimizer or search, and without the old optimizer's settings."""
        own = {field.name for field in dataclasses.fields(MODELS[self.model].settings)}
        kept = self.model_dump(
            include={"model", "preset", "budget", "encoding", "sampling", "learn_on", *own}
        )
        return kept | {"optimizer": optimizer, "search": search}


def parse_run_name(name: str) -> tuple[str, str | None] | None:
    """Return the model and the optimizer that a default run name stands for, or None for any other name.

    >>> parse_run_name("mlp-bbo"), parse_run_name("logistic"), parse_run_name("mlp-2")
    (('mlp', 'bbo'), ('logistic', None), None)
    """
    model, dash, optimizer = name.partition("-")
    return (model, optimizer or None) if model in MODELS and (not dash or optimizer in OPTIMIZERS) else None


def set_model_entry(
    entries: Sequence[ModelEntry], index: int, written: dict[str, Any] | None
) -> list[dict[str, Any]]:
    """Return the entries with the one at `index` replaced or added, or removed if `written` is None.

    An entry whose default name is taken gets a number, such as "mlp 2".
    """
    others = [entry.model_dump() for entry in entries]
    taken = {entry.run_name for position, entry in enumerate(entries) if position != index}
    if written and not written.get("name"):
        name = ModelEntry.model_construct(**written).run_name
        if name in taken:
            written = written | {"name": next(f"{name} {n}" for n in count(2) if f"{name} {n}" not in taken)}
    others[index : index + 1] = [written] if written else []
    return others


def edit_model_entry(
    entries: Sequence[ModelEntry], shown: ModelEntry, edit: Callable[[ModelEntry], dict[str, Any] | None]
) -> list[dict[str, Any]]:
    """Return the entries with an edit applied to the one that a page showed.

    That entry is found by its name and model, since another tab may have moved or changed it meanwhile.
    """
    for index, entry in enumerate(entries):
        if (entry.run_name, entry.model) == (shown.run_name, shown.model):
            if edited := set_model_entry(entries, index, edit(entry)):
                return edited
            raise InputError(f"{shown.run_name} is the only model left. Add another first.")
    raise InputError(f"Not saved: the model {shown.run_name} has meanwhile been removed or replaced.")


DEFAULT_ENTRIES = (ModelEntry(model="ensemble"), ModelEntry(model="logistic"))
