"""Each paper's settings for its model and its search, by the name of its preset."""

from typing import Any

# The papers use no penalty, average no weights, stop nothing early and do not subsample.
_PLAIN = {
    "ridge": 0.0,
    "validation_share": 0.0,
    "target_error": 0.0,
    "average_weights": False,
    "patience": 0,
    "patience_steps": 0,
    "start_spread": 1.0,
    "fitness_samples": 1_000_000,
}
_WEIGHT_SEARCH = _PLAIN | {"hidden": 8, "iterations": 1000}

PAPER_SETTINGS: dict[str, dict[str, Any]] = {
    "pso-dbn": _PLAIN
    | {"descent": "sgd", "standardise": False, "inner_folds": 3, "fitness": "misclassified"}
    | {"population": 50, "iterations": 10, "inertia": 0.5, "cognitive": 0.2, "social": 0.5},
    "drnn": _PLAIN
    | {"filters": 64, "hidden": 64, "depth": 16, "node_drop": 0.5, "layer_drop": 0.5, "drop_inputs": True}
    | {"batch_size": 64, "epochs": 200, "learning_rate": 0.001, "rate_decay": 0.7},
    "bbo-mlp": _WEIGHT_SEARCH | {"population": 150, "mutation_reach": 1.0},
    "bsa-mlp": _WEIGHT_SEARCH | {"population": 400},
    "slope-unit-bp": _PLAIN
    | {"hidden": 3, "standardise": False, "learning_rate": 0.01, "target_error": 0.01, "epochs": 10_000},
}
