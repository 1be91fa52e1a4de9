"""`ModelSpec`: what the rest of Slopewise knows of a model without loading it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from slopewise.models.cost import ModelCost, default_cost
from slopewise.models.dimensions import SearchSpace
from slopewise.optimizers import GRADIENT_OPTIMIZERS

SearchTarget = Literal["settings", "weights"]


@dataclass(frozen=True)
class ModelSpec:
    """A model's entry in the registry: its description, settings class, optimizers and search space.

    `implementation` names its `FittedModel` subclass as "module:Class", which is imported only when it is used.
    """

    title: str
    summary: str
    settings: type
    implementation: str
    # The optimizers on offer. A network's first is its default; other models use them only for tuning.
    optimizers: tuple[str, ...] = ()
    # What a swarm may search, the default first.
    searches: tuple[SearchTarget, ...] = ("settings",)
    # The encoding of continuous factors. With `fixed_encoding`, no factor may ask for another.
    encoding: Literal["zscore", "minmax", "frequency"] = "zscore"
    fixed_encoding: bool = False
    # Whether the model also sees the terrain around each place.
    uses_context: bool = False
    # Whether it learns on cells by default, even in a study of slope units or polygons.
    learns_on_cells: bool = False
    # Non-landslides for each landslide on cells, unless the study says otherwise.
    negative_ratio: float | None = None
    # Whether it scores its own samples far better than new ones, so that no threshold can be read from them.
    overfits: bool = False
    # The model's size for given settings and a number of inputs, from which its time and memory are estimated.
    cost: Callable[[Any, int], ModelCost] = default_cost
    # The settings that a swarm tunes, and their ranges.
    space: SearchSpace = field(default_factory=dict)
    # By optimizer: values that replace its own defaults, and ranges that replace or extend those of `space`.
    optimizer_defaults: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    optimizer_spaces: Mapping[str, SearchSpace] = field(default_factory=dict)
    # Defaults for the swarm that tunes this model's settings.
    tuning_defaults: Mapping[str, Any] = field(default_factory=dict)

    @property
    def gradient_optimizers(self) -> tuple[str, ...]:
        """The optimizers that can fit a candidate's weights while a swarm tunes its settings."""
        return tuple(name for name in self.optimizers if name in GRADIENT_OPTIMIZERS)

    @property
    def default_optimizer(self) -> str | None:
        """The optimizer used when none is named, or None for a model that needs none."""
        return self.optimizers[0] if self.gradient_optimizers else None
