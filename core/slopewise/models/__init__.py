"""The models, their training and their registry. Importing this loads neither torch nor scikit-learn."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from slopewise.models.settings import BpSettings, LogisticSettings, MlpSettings


@dataclass(frozen=True)
class ModelSpec:
    """One model. `implementation` names its class, which `pkgutil.resolve_name` imports on use.

    `optimizers` lists the sensible ones, the default first, and `optimizer_defaults` holds the settings
    that this model wants for them in place of their own defaults. `encoding` is for continuous factors.
    """

    title: str
    summary: str
    settings: type
    implementation: str
    optimizers: tuple[str, ...] = ()
    encoding: Literal["zscore", "minmax", "frequency"] = "zscore"
    optimizer_defaults: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


MODELS: dict[str, ModelSpec] = {
    "logistic": ModelSpec(
        "Logistic regression",
        "Adds up the factors, each with one weight: the simple baseline that other models have to beat.",
        LogisticSettings,
        "slopewise.models.logistic:Logistic",
    ),
    "mlp": ModelSpec(
        "Multilayer perceptron (MLP)",
        "A small neural network that can learn curved responses and factors that act together.",
        MlpSettings,
        "slopewise.models.perceptron:Mlp",
        optimizers=("adam", "lm", "pso", "bbo", "bsa"),
    ),
    "bp": ModelSpec(
        "Back-propagation network (BP)",
        "A very small neural network on each class's landslide frequency, which also weighs the factors.",
        BpSettings,
        "slopewise.models.perceptron:Bp",
        optimizers=("sgd", "adam", "lm", "pso", "bbo", "bsa"),
        encoding="frequency",
        optimizer_defaults={"sgd": {"epochs": 10_000, "patience": 3000}},
    ),
}
