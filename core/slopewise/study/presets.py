"""Each paper's own model, search and training samples, by name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from slopewise.sampling.protocols import PROTOCOLS
from slopewise.sampling.settings import SamplingSettings
from slopewise.screening.settings import Encoding


@dataclass(frozen=True)
class Preset:
    """`protocol` names the paper's own way of drawing samples and scoring."""

    title: str
    summary: str
    model: str
    optimizer: str
    encoding: Encoding
    protocol: str
    settings: Mapping[str, Any]

    @property
    def sampling(self) -> SamplingSettings:
        return PROTOCOLS[self.protocol].sampling


# The papers use no penalty, stop nothing early and thin no samples.
_AS_PUBLISHED = {
    "ridge": 0.0,
    "validation_share": 0.0,
    "target_error": 0.0,
    "average_weights": False,
    "patience": 0,
    "patience_steps": 0,
    "start_spread": 1.0,
    "fitness_samples": 1_000_000,
}
_WEIGHT_SEARCH = _AS_PUBLISHED | {"hidden": 8, "iterations": 1000}

PRESETS = {
    "pso-dbn": Preset(
        "PSO-DBN",
        "50 particles tune a deep belief network for 10 iterations, on non-landslides far from any landslide.",
        "dbn",
        "pso",
        "minmax",
        "pso-dbn",
        _AS_PUBLISHED
        | {"descent": "sgd", "standardise": False, "inner_folds": 3, "fitness": "misclassified"}
        | {"population": 50, "iterations": 10, "inertia": 0.5, "cognitive": 0.2, "social": 0.5},
    ),
    "drnn": Preset(
        "DRNN",
        "16 layers, half of them and half of the nodes dropped, for 200 passes, on K-means non-landslides.",
        "drnn",
        "adam",
        "zscore",
        "drnn",
        _AS_PUBLISHED
        | {"filters": 64, "hidden": 64, "depth": 16, "node_drop": 0.5, "layer_drop": 0.5, "drop_inputs": True}
        | {"batch_size": 64, "epochs": 200, "learning_rate": 0.001, "rate_decay": 0.7},
    ),
    "bbo-mlp": Preset(
        "BBO-MLP",
        "150 habitats search the weights of a network of eight neurons for 1,000 iterations.",
        "mlp",
        "bbo",
        "zscore",
        "bbo-mlp",
        _WEIGHT_SEARCH | {"population": 150, "mutation_reach": 1.0},
    ),
    "bsa-mlp": Preset(
        "BSA-MLP",
        "400 candidates search the weights of a network of eight neurons for 1,000 iterations.",
        "mlp",
        "bsa",
        "zscore",
        "bbo-mlp",
        _WEIGHT_SEARCH | {"population": 400},
    ),
    "slope-unit-bp": Preset(
        "Slope-unit BP",
        "Three neurons learn from every unit's landslide frequencies, to an error of 0.01 or 10,000 passes.",
        "bp",
        "sgd",
        "frequency",
        "slope-unit-bp",
        _AS_PUBLISHED
        | {"hidden": 3, "standardise": False, "learning_rate": 0.01, "target_error": 0.01, "epochs": 10_000},
    ),
}
