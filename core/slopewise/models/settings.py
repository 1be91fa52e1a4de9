"""The models' settings, kept apart from the models so that reading them loads no torch."""

from dataclasses import dataclass
from typing import Any, Literal

from slopewise.options import option


def _ridge(default: float) -> Any:
    return option(
        default,
        "Ridge penalty",
        "Keeps the weights small, which limits overfitting. It acts more strongly on few samples; 0 turns it off.",
        ge=0,
        le=10_000,
    )


def _hidden(default: int, title: str = "Hidden neurons", maximum: int = 256) -> Any:
    return option(default, title, "More neurons can learn more intricate patterns.", ge=1, le=maximum)


def _depth(default: int) -> Any:
    return option(default, "Hidden layers", "How many layers of neurons follow each other.", ge=1, le=32)


def _node_drop(default: float) -> Any:
    return option(
        default, "Nodes dropped", "The share of nodes left out of each training step.", ge=0, le=0.9
    )


def _standardise() -> Any:
    return option(
        True, "Standardise inputs", "Bring the inputs to one scale first, which makes learning far quicker."
    )


def _trees(default: int) -> Any:
    return option(default, "Trees", "More trees give a smoother map and take longer.", ge=1, le=2000)


def _leaves(default: int) -> Any:
    return option(
        default,
        "Maximum leaves",
        "The largest number of groups that one tree sorts the samples into.",
        ge=2,
        le=1024,
    )


def _leaf_samples(default: int) -> Any:
    return option(default, "Samples in a leaf", "The fewest samples that a leaf may hold.", ge=1, le=10_000)


def _split_share(default: float) -> Any:
    return option(
        default, "Inputs tried", "The share of the inputs that each split chooses from.", gt=0, le=1
    )


@dataclass(frozen=True)
class LogisticSettings:
    """The settings of logistic regression."""

    ridge: float = _ridge(1.0)


@dataclass(frozen=True)
class FrequencyRatioSettings:
    """The settings of the frequency ratio method, which has none. It uses the classes of the factors' screening."""


@dataclass(frozen=True)
class ForestSettings:
    """The settings of the random forest."""

    trees: int = _trees(100)
    leaves: int = _leaves(126)
    leaf_samples: int = _leaf_samples(10)
    split_share: float = _split_share(0.25)
    splits: Literal["best", "random"] = option(
        "best",
        "Splits",
        "'best' gives Breiman's random forest, and 'random' gives extremely randomised trees.",
    )


@dataclass(frozen=True)
class BoostingSettings:
    """The settings of gradient boosting."""

    trees: int = _trees(150)
    leaves: int = _leaves(8)
    leaf_samples: int = _leaf_samples(20)
    split_share: float = _split_share(0.3)
    learning_rate: float = option(
        0.05, "Learning rate", "The share of each tree's correction that is kept.", gt=0, le=1
    )
    ridge: float = _ridge(10.0)


@dataclass(frozen=True)
class NetworkSettings:
    """The settings that every network has, which the training loop reads."""

    ridge: float = _ridge(4.0)
    validation_share: float = option(
        0.15,
        "Validation share",
        "The share of the training samples held out to decide when to stop; 0 trains on them all.",
        ge=0,
        le=0.5,
    )
    target_error: float = option(
        0.01, "Target error", "Stop once the mean squared training error is this low.", ge=0, le=1
    )


@dataclass(frozen=True)
class MlpSettings(NetworkSettings):
    """The settings of the multilayer perceptron."""

    hidden: int = _hidden(8, maximum=64)


@dataclass(frozen=True)
class BpSettings(MlpSettings):
    """The settings of the back-propagation network."""

    hidden: int = _hidden(3, maximum=64)
    standardise: bool = _standardise()


@dataclass(frozen=True)
class AdaAnnSettings(MlpSettings):
    """The settings of AdaBoost over small perceptrons."""

    rounds: int = option(8, "Networks", "How many networks are trained, one after another.", ge=1, le=200)
    shrinkage: float = option(
        0.5,
        "Shrinkage",
        "How strongly each network's mistakes steer the next; 1 is plain AdaBoost.",
        gt=0,
        le=1,
    )


@dataclass(frozen=True)
class DbnSettings(NetworkSettings):
    """The settings of the deep belief network."""

    ridge: float = _ridge(1.0)
    first_hidden: int = _hidden(32, "Neurons of the first RBM")
    second_hidden: int = _hidden(16, "Neurons of the second RBM")
    rbm_learning_rate: float = option(
        0.1,
        "RBM learning rate",
        "The step size when pre-training each restricted Boltzmann machine (RBM).",
        gt=0,
        le=1,
    )
    rbm_epochs: int = option(
        10, "RBM passes", "Passes over the samples to pre-train each RBM; 0 skips it.", ge=0, le=10_000
    )
    standardise: bool = _standardise()


@dataclass(frozen=True)
class DnnSettings(NetworkSettings):
    """The settings of the deep feed-forward network."""

    ridge: float = _ridge(8.0)
    depth: int = _depth(3)
    hidden: int = _hidden(32)
    node_drop: float = _node_drop(0.1)


@dataclass(frozen=True)
class CnnSettings(NetworkSettings):
    """The settings of the convolutional network."""

    ridge: float = _ridge(8.0)
    filters: int = option(
        16, "Filters", "How many patterns of three neighbouring inputs are looked for.", ge=1, le=256
    )
    hidden: int = _hidden(32)
    node_drop: float = _node_drop(0.1)


@dataclass(frozen=True)
class DrnnSettings(CnnSettings):
    """The settings of the deep random neural network."""

    ridge: float = _ridge(20.0)
    depth: int = _depth(16)
    drop_inputs: bool = option(
        False, "Drop inputs too", "Leave out inputs as often as nodes, as the paper does."
    )
    layer_drop: float = option(
        0.5, "Layers dropped", "The share of hidden layers skipped in each training step.", ge=0, le=0.9
    )
    residual: bool = option(
        True,
        "Residual layers",
        "Each layer adds to its input. When off, it replaces its input, as in the paper.",
    )
