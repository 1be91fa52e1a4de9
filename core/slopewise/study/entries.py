"""A `[[models]]` entry, checked against the settings that its model and optimizer declare."""

from collections.abc import Sequence
from dataclasses import fields
from itertools import count
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from slopewise.models import MODELS
from slopewise.optimizers import OPTIMIZERS
from slopewise.study.files import Name


class ModelEntry(BaseModel):
    """Every further key is a setting of the model or of its optimizer."""

    model_config = ConfigDict(extra="allow", frozen=True)

    model: str = Field(description="The model's name.")
    optimizer: str | None = Field(None, description="Default: the model's own.")
    search: Literal["weights"] | None = Field(None, description="What a swarm searches.")
    name: Name | None = Field(None, description="Needed only to tell two entries apart.")

    @model_validator(mode="after")
    def _is_known(self) -> "ModelEntry":
        if self.model not in MODELS:
            raise ValueError(f"there is no model '{self.model}'; choose from {', '.join(MODELS)}")
        offered = MODELS[self.model].optimizers
        if self.optimizer not in (None, *offered):
            remedy = f"choose from {', '.join(offered)}" if offered else "it needs none"
            raise ValueError(f"'{self.model}' cannot be trained by '{self.optimizer}'; {remedy}")
        known = [field.name for settings in self.settings() if settings for field in fields(settings)]
        for key in self.model_extra or ():
            if key not in known:
                raise ValueError(f"{self.run_name} has no setting '{key}'; it has {', '.join(known)}")
        return self

    @property
    def run_name(self) -> str:
        return self.name or "-".join(filter(None, [self.model, self.optimizer]))

    @property
    def used_optimizer(self) -> str | None:
        return self.optimizer or next(iter(MODELS[self.model].optimizers), None)

    def settings(self) -> tuple[Any, Any]:
        """The model's settings and its optimizer's, or None for a model that has none."""
        spec, optimizer, given = MODELS[self.model], self.used_optimizer, self.model_extra or {}
        own = TypeAdapter[Any](spec.settings).validate_python(given)
        if optimizer is None:
            return own, None
        given = {**spec.optimizer_defaults.get(optimizer, {}), **given}
        return own, TypeAdapter(OPTIMIZERS[optimizer].settings).validate_python(given)

    def trained_by(self, optimizer: str) -> dict[str, Any]:
        """The entry with another optimizer: the model's settings stay, and the old optimizer's go."""
        own = {field.name for field in fields(MODELS[self.model].settings)}
        return self.model_dump(include={"model", *own}) | {"optimizer": optimizer}


def with_entry(
    entries: Sequence[ModelEntry], index: int, written: dict[str, Any] | None
) -> list[dict[str, Any]]:
    """The entries with one replaced, added or, for None, removed. A second of a kind is numbered."""
    others = [entry.model_dump() for entry in entries]
    taken = {entry.run_name for place, entry in enumerate(entries) if place != index}
    if written and not written.get("name"):
        name = ModelEntry.model_construct(**written).run_name
        if name in taken:
            written = written | {"name": next(f"{name} {n}" for n in count(2) if f"{name} {n}" not in taken)}
    others[index : index + 1] = [written] if written else []
    return others


DEFAULT_ENTRIES = (ModelEntry(model="logistic"), ModelEntry(model="mlp"))
