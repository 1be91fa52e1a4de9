"""Training plans: a model and its optimizers, with every setting decided. Importing this loads no torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import Field, dataclass, fields, replace
from typing import Any, Literal

from slopewise.errors import InputError
from slopewise.models.cost import ModelCost
from slopewise.models.dimensions import Categorical, Range
from slopewise.models.registry import MODELS
from slopewise.models.spec import SearchTarget
from slopewise.models.training.budgets import Budget, apply_budget, apply_budget_to_dimension
from slopewise.models.training.search_space import search_space
from slopewise.optimizers import OPTIMIZERS, SWARMS
from slopewise.options import option

# A swarm that tunes settings pays for a whole training with each candidate.
_TUNING_SWARM = {
    "population": 12,
    "iterations": 8,
    "patience": 4,
    "start_spread": 1.0,
    "fitness_samples": 2000,
}


@dataclass(frozen=True)
class TuningSettings:
    """The settings that say how a swarm scores the candidate settings of a model."""

    inner_folds: int = option(
        1,
        "Inner folds",
        "Candidates are scored on this many folds of the training samples; 1 holds out a third of them.",
        ge=1,
        le=10,
    )
    fitness: Literal["squared_error", "misclassified"] = option(
        "squared_error",
        "Fitness",
        "The error that the search lowers. 'misclassified' is one minus the accuracy, and is noisier.",
    )
    descent: Literal["adam", "sgd"] | None = option(
        None, "Weights fitted by", "The optimizer that trains each candidate network."
    )


@dataclass(frozen=True)
class TuningPlan:
    """A swarm's search of `space`, which names settings of the model or of the optimizer that fits it."""

    optimizer: str
    swarm: Any
    settings: TuningSettings
    space: tuple[tuple[str, Range | Categorical], ...]


@dataclass(frozen=True)
class TrainingPlan:
    """A model to train. `optimizer` fits its weights, if it needs one, and `tuning` first chooses some settings."""

    model: str
    settings: Any
    optimizer: str | None = None
    optimizer_settings: Any = None
    tuning: TuningPlan | None = None

    def cost(self, inputs: int) -> ModelCost:
        """Return the size of the planned model on this many inputs, as its `ModelSpec` declares it."""
        return MODELS[self.model].cost(self.settings, inputs)

    def sections(self) -> dict[str, list[Any]]:
        """Return the settings dataclasses under their titles. No two of them have a field of the same name."""
        sections = {MODELS[self.model].title: [self.settings]}
        if self.optimizer:
            sections[OPTIMIZERS[self.optimizer].title] = [self.optimizer_settings]
        if self.tuning:
            sections[OPTIMIZERS[self.tuning.optimizer].title] = [self.tuning.swarm, self.tuning.settings]
        return sections

    @property
    def all_settings(self) -> list[Any]:
        """The settings dataclasses of the model, its optimizer and its tuning."""
        return [settings for section in self.sections().values() for settings in section]

    def fields(self) -> dict[str, Field[Any]]:
        """Return, by name, the field of every setting that affects this plan."""
        unused = {"weight_limit"} if self.tuning else set()
        if self.tuning and len(MODELS[self.model].gradient_optimizers) < 2:
            unused.add("descent")
        return {
            field.name: field
            for section in self.all_settings
            for field in fields(section)
            if field.name not in unused
        }

    def values(self) -> dict[str, Any]:
        """Return the value of every setting that is not searched."""
        kept = self.fields().keys() - dict(self.tuning.space if self.tuning else ())
        return {
            name: value
            for section in self.all_settings
            for name, value in vars(section).items()
            if name in kept
        }

    def with_settings(self, chosen: Mapping[str, Any]) -> "TrainingPlan":
        """Return the untuned plan at one point of the search space."""
        own, optimizer = (
            section and replace(section, **_keys_of(type(section), chosen))
            for section in (self.settings, self.optimizer_settings)
        )
        return TrainingPlan(self.model, own, self.optimizer, optimizer)


def make_plan(
    model: str,
    optimizer: str | None = None,
    search: SearchTarget | None = None,
    given: Mapping[str, Any] | None = None,
    *,
    defaults: Mapping[str, Any] | None = None,
    budget: Budget = "standard",
    build: Callable[[type, dict[str, Any]], Any] = lambda settings_class, keys: settings_class(**keys),
) -> TrainingPlan:
    """Build the plan for a model from flat keys, as a study file gives them.

    Keys in `given` are final, while `defaults` may be scaled by the budget or replaced by a search. Unknown keys
    are ignored. `build` makes a settings dataclass from its keys, and may check them. An optimizer that does not
    suit the model raises an `InputError`.
    """
    spec, given, defaults = MODELS[model], given or {}, defaults or {}
    optimizer = optimizer or spec.default_optimizer

    def settings(settings_class: type, preferred: Mapping[str, Any], **final: Any) -> Any:
        keys = _keys_of(settings_class, vars(settings_class()) | dict(preferred) | dict(defaults))
        keys = {name: apply_budget(name, value, budget) for name, value in keys.items()}
        return build(settings_class, keys | _keys_of(settings_class, given) | final)

    def fitted_by(name: str | None) -> TrainingPlan:
        fitting = name and settings(OPTIMIZERS[name].settings, spec.optimizer_defaults.get(name, {}))
        return TrainingPlan(model, settings(spec.settings, {}), name, fitting)

    if _search_target(model, optimizer, search) != "settings":
        return fitted_by(optimizer)
    assert optimizer is not None
    descent = given.get("descent") or defaults.get("descent") or next(iter(spec.gradient_optimizers), None)
    if descent not in (spec.gradient_optimizers or (None,)):
        raise InputError(f"the weights of '{model}' cannot be fitted by '{descent}'; leave 'descent' out")
    space = tuple(
        (name, apply_budget_to_dimension(name, dimension, budget))
        for name, dimension in search_space(model, descent).items()
        if name not in given
    )
    searcher = OPTIMIZERS[optimizer]
    swarm = settings(searcher.settings, {**_TUNING_SWARM, **searcher.tuning_defaults, **spec.tuning_defaults})
    tuning = TuningPlan(optimizer, swarm, settings(TuningSettings, {}, descent=descent), space)
    return replace(fitted_by(descent), tuning=tuning)


def group_plans(plans: Sequence[TrainingPlan]) -> list[list[int]]:
    """Group the indices of plans that can train together: untuned ones of the same model and optimizer."""
    groups: dict[object, list[int]] = {}
    for index, plan in enumerate(plans):
        alone = plan.tuning and plan.tuning.space
        groups.setdefault(index if alone else (plan.model, plan.optimizer), []).append(index)
    return list(groups.values())


def _search_target(model: str, optimizer: str | None, search: SearchTarget | None) -> SearchTarget:
    """Return whether the optimizer searches settings or weights, and refuse one that does not suit the model."""
    spec = MODELS[model]
    if optimizer not in (None, *spec.optimizers):
        remedy = f"choose from {', '.join(spec.optimizers)}" if spec.optimizers else "it needs none"
        raise InputError(f"'{model}' cannot be trained by '{optimizer}'; {remedy}")
    if optimizer not in SWARMS:
        if search == "settings":
            raise InputError(f"settings are searched only by the optimizers {', '.join(SWARMS)}")
        return "weights"
    if search not in (None, *spec.searches):
        raise InputError(f"'{optimizer}' can search the settings of '{model}', but not its weights")
    return search or spec.searches[0]


def _keys_of(settings_class: type, keys: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the keys that are fields of the dataclass."""
    return {field.name: keys[field.name] for field in fields(settings_class) if field.name in keys}
