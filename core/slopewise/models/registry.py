"""The registry of models. To add one, list its `ModelSpec` in `MODELS`, under the name that study files use.

Importing this loads neither torch nor scikit-learn.
"""

from pkgutil import resolve_name

from slopewise.models import settings
from slopewise.models.cost import ModelCost, network_cost
from slopewise.models.dimensions import Categorical, Range, SearchSpace
from slopewise.models.spec import ModelSpec
from slopewise.optimizers import SWARMS

_RATE = Range(0.002, 0.03, log=True)
_RIDGE = Range(0.5, 50.0, log=True)
_DEEP_SPACE: SearchSpace = {
    "learning_rate": Range(0.002, 0.02, log=True),
    "ridge": Range(3.0, 60.0, log=True),
    "node_drop": Range(0.0, 0.3),
}
_DEEP_DEFAULTS = {"adam": {"learning_rate": 0.004, "epochs": 200, "patience_steps": 300}}
# Boosting finds a split from histograms, in about this share of the time that a forest's tree takes.
_HISTOGRAM_COST = 0.3


def _convolutional_cost(own: settings.CnnSettings, inputs: int, hidden_layers: int) -> ModelCost:
    """Count the fully connected layers after the pooled convolution, which has few weights itself."""
    return network_cost([own.filters * max(1, (inputs - 1) // 2), *[own.hidden] * hidden_layers, 1])


MODELS: dict[str, ModelSpec] = {
    "ensemble": resolve_name("slopewise.models.ensemble.settings:SPEC"),
    "logistic": ModelSpec(
        "Logistic regression",
        "Adds up the factors, each with one weight: the simple baseline that other models have to beat.",
        settings.LogisticSettings,
        "slopewise.models.classical.logistic:Logistic",
        cost=lambda own, inputs: ModelCost(),
        optimizers=SWARMS,
        space={"ridge": Range(0.01, 1000.0, log=True)},
    ),
    "frequency_ratio": ModelSpec(
        "Frequency ratio",
        "Adds up how often landslides occur in each factor's class: the classic method, checkable by hand.",
        settings.FrequencyRatioSettings,
        "slopewise.models.classical.frequency_ratio:FrequencyRatio",
        cost=lambda own, inputs: ModelCost(),
        encoding="frequency",
        fixed_encoding=True,
    ),
    "forest": ModelSpec(
        "Random forest",
        "Averages many decision trees, each grown on a random draw of the samples.",
        settings.ForestSettings,
        "slopewise.models.classical.trees:Forest",
        cost=lambda own, inputs: ModelCost(
            trees=own.trees, leaves_per_tree=own.leaves, split_share=own.split_share
        ),
        optimizers=SWARMS,
        overfits=True,
        space={
            "leaf_samples": Range(1, 30, log=True),
            "split_share": Range(0.1, 0.6),
            "splits": Categorical(("best", "random")),
        },
        tuning_defaults={"population": 6, "iterations": 3, "fitness_samples": 1500},
    ),
    "boosting": ModelSpec(
        "Gradient boosting",
        "Adds up small decision trees, each of which corrects the mistakes of those before it.",
        settings.BoostingSettings,
        "slopewise.models.classical.trees:Boosting",
        cost=lambda own, inputs: ModelCost(
            trees=own.trees, leaves_per_tree=own.leaves, split_share=own.split_share * _HISTOGRAM_COST
        ),
        optimizers=SWARMS,
        overfits=True,
        space={
            "learning_rate": Range(0.015, 0.2, log=True),
            "leaves": Range(3, 24, log=True),
            "leaf_samples": Range(5, 60, log=True),
        },
        tuning_defaults={"population": 6, "iterations": 4},
    ),
    "mlp": ModelSpec(
        "Multilayer perceptron (MLP)",
        "A small neural network that can learn curved responses and factors that act together.",
        settings.MlpSettings,
        "slopewise.models.networks.perceptron:Mlp",
        cost=lambda own, inputs: network_cost([inputs, own.hidden, 1]),
        optimizers=("adam", "lm", *SWARMS),
        searches=("weights", "settings"),
        space={"learning_rate": _RATE, "ridge": _RIDGE, "hidden": Categorical((4, 8, 16))},
        # BSA's candidates learn little from each other, so a small population with many iterations does best.
        optimizer_defaults={"bsa": {"population": 16, "iterations": 4000, "patience": 800}},
    ),
    "bp": ModelSpec(
        "Back-propagation network (BP)",
        "A very small neural network on each class's frequency ratio, which also weighs the factors.",
        settings.BpSettings,
        "slopewise.models.networks.perceptron:Bp",
        cost=lambda own, inputs: network_cost([inputs, own.hidden, 1]),
        optimizers=("sgd", "adam", "lm", *SWARMS),
        searches=("weights", "settings"),
        encoding="frequency",
        space={"learning_rate": _RATE, "ridge": _RIDGE, "hidden": Categorical((3, 6))},
        optimizer_defaults={
            "sgd": {"epochs": 10_000, "patience_steps": 3000},
            **{name: {"weight_limit": 1.5} for name in SWARMS},
        },
    ),
    "dbn": ModelSpec(
        "Deep belief network (DBN)",
        "Two layers first learn the factors' patterns without labels, and then learn to recognise landslides.",
        settings.DbnSettings,
        "slopewise.models.networks.dbn:Dbn",
        cost=lambda own, inputs: network_cost(
            [inputs, own.first_hidden, own.second_hidden, 1], pretraining_epochs=own.rbm_epochs
        ),
        optimizers=(*SWARMS, "adam", "sgd"),
        encoding="minmax",
        space={
            "batch_size": Categorical((64, 128)),
            "learning_rate": Range(0.005, 0.05, log=True),
            "rbm_learning_rate": Range(0.01, 0.5, log=True),
            "rbm_epochs": Range(2, 15),
            "epochs": Range(30, 150),
        },
        optimizer_defaults={
            "adam": {"learning_rate": 0.02, "epochs": 300},
            "sgd": {
                "learning_rate": 0.29,
                "per_sample": False,
                "batch_size": 63,
                "epochs": 565,
                "patience_steps": 3000,
            },
        },
        optimizer_spaces={
            "sgd": {
                "batch_size": Range(16, 128),
                "learning_rate": Range(0.01, 0.5),
                "rbm_learning_rate": Range(0.01, 0.5),
                "rbm_epochs": Range(5, 100),
                "epochs": Range(50, 600),
            }
        },
    ),
    "drnn": ModelSpec(
        "Deep random neural network (DRNN)",
        "A very deep network that leaves out nodes and layers at random, which keeps it from overfitting.",
        settings.DrnnSettings,
        "slopewise.models.networks.deep:Drnn",
        cost=lambda own, inputs: _convolutional_cost(own, inputs, 1 + own.depth),
        optimizers=("adam", *SWARMS),
        space=_DEEP_SPACE,
        optimizer_defaults=_DEEP_DEFAULTS,
        tuning_defaults={"population": 5, "iterations": 3},
    ),
    "cnn": ModelSpec(
        "Convolutional network (CNN)",
        "Slides small filters along the list of factors, to find patterns among neighbours in it.",
        settings.CnnSettings,
        "slopewise.models.networks.deep:Cnn",
        cost=lambda own, inputs: _convolutional_cost(own, inputs, 1),
        optimizers=("adam", *SWARMS),
        space=_DEEP_SPACE,
        optimizer_defaults=_DEEP_DEFAULTS,
        tuning_defaults={"population": 6, "iterations": 4},
    ),
    "dnn": ModelSpec(
        "Deep feed-forward network (DNN)",
        "A plain neural network of several layers.",
        settings.DnnSettings,
        "slopewise.models.networks.deep:Dnn",
        cost=lambda own, inputs: network_cost([inputs, *[own.hidden] * own.depth, 1]),
        optimizers=("adam", *SWARMS),
        space={**_DEEP_SPACE, "depth": Range(2, 4)},
        optimizer_defaults=_DEEP_DEFAULTS,
    ),
    "adaann": ModelSpec(
        "AdaBoost of small networks (ADAANN)",
        "Trains small networks one after another, each giving more weight to the last one's mistakes.",
        settings.AdaAnnSettings,
        "slopewise.models.networks.adaboost:AdaAnn",
        cost=lambda own, inputs: network_cost([inputs, own.hidden, 1], rounds=own.rounds),
        optimizers=("adam", *SWARMS),
        space={"learning_rate": _RATE, "ridge": _RIDGE, "shrinkage": Range(0.1, 1.0)},
        optimizer_defaults={"adam": {"epochs": 200, "patience_steps": 200}},
        tuning_defaults={"population": 6, "iterations": 4},
    ),
}
