"""The optimizers' settings, kept apart from the optimizers so that reading them loads no torch."""

from dataclasses import dataclass
from typing import Any

from slopewise.options import option


def _patience(default: int, title: str = "Patience", counted: str = "iterations") -> Any:
    about = f"Stop after this many {counted} without progress; 0 never stops early."
    return option(default, title, about, ge=0, le=1_000_000)


def _fitness_samples(default: int, title: str) -> Any:
    about = "From a larger training set, only this many samples are drawn."
    return option(default, title, about, ge=100, le=10_000_000)


@dataclass(frozen=True)
class DescentSettings:
    """The settings that all mini-batch gradient optimizers have."""

    batch_size: int = option(128, "Batch size", "Samples seen in one step.", ge=1, le=4096)
    epochs: int = option(
        1000, "Maximum passes", "Training stops after this many passes over the samples.", ge=1, le=100_000
    )
    patience_steps: int = _patience(500, "Patience in steps", "steps")
    average_weights: bool = option(
        True, "Average the weights", "Keep the mean of up to the last hundred steps or so, which is steadier."
    )
    rate_decay: float = option(
        1.0,
        "Rate decay",
        "The learning rate is multiplied by this after each quarter of the passes.",
        gt=0,
        le=1,
    )


@dataclass(frozen=True)
class AdamSettings(DescentSettings):
    """The settings of Adam."""

    learning_rate: float = option(
        0.01, "Learning rate", "About how far one step moves each weight.", gt=0, le=1
    )


@dataclass(frozen=True)
class SgdSettings(DescentSettings):
    """The settings of stochastic gradient descent."""

    learning_rate: float = option(
        0.01, "Learning rate", "How much of the gradient one step follows.", gt=0, le=1
    )
    per_sample: bool = option(
        True, "Rate per sample", "A step adds up its batch's corrections. When off, it takes their mean."
    )
    momentum: float = option(
        0.0, "Momentum", "The share of the last step that carries into the next.", ge=0, lt=1
    )


@dataclass(frozen=True)
class LmSettings:
    """The settings of Levenberg-Marquardt."""

    iterations: int = option(
        100, "Maximum iterations", "Training stops after this many steps.", ge=1, le=10_000
    )
    patience: int = _patience(8)
    damping: float = option(
        0.1, "Initial damping", "Higher values make the first steps shorter and safer.", gt=0, le=1000
    )
    fitness_samples: int = _fitness_samples(10_000, "Samples fitted")


@dataclass(frozen=True)
class SwarmSettings:
    """The settings that all population searches have."""

    population: int = option(50, "Population", "Candidates tried in each iteration.", ge=4, le=2000)
    iterations: int = option(
        1500, "Maximum iterations", "The search stops after this many generations.", ge=1, le=100_000
    )
    patience: int = _patience(300)
    weight_limit: float = option(
        1.0, "Weight limit", "Weights are searched between minus and plus this value.", gt=0, le=100
    )
    start_spread: float = option(
        0.3,
        "Starting spread",
        "The share of the range, about its middle, where the search starts.",
        gt=0,
        le=1,
    )
    fitness_samples: int = _fitness_samples(3000, "Samples for fitness")


@dataclass(frozen=True)
class PsoSettings(SwarmSettings):
    """The settings of particle swarm optimization."""

    inertia: float = option(0.73, "Inertia", "The share of its speed that a particle keeps.", ge=0, le=1)
    cognitive: float = option(1.5, "Own pull (c1)", "The pull toward a particle's own best.", ge=0, le=4)
    social: float = option(1.5, "Swarm's pull (c2)", "The pull toward the swarm's best.", ge=0, le=4)
    speed_limit: float = option(
        0.05, "Speed limit", "The longest step, as a share of the range searched.", gt=0, le=1
    )


@dataclass(frozen=True)
class BboSettings(SwarmSettings):
    """The settings of biogeography-based optimization."""

    mutations: float = option(
        0.3, "Mutations", "About how many of a habitat's values are drawn afresh each time.", ge=0, le=1000
    )
    mutation_reach: float = option(
        0.2,
        "Mutation reach",
        "How far from the best habitat's value a new one may fall, as a share of the range; 1 is anywhere.",
        gt=0,
        le=1,
    )
    elite_share: float = option(
        0.5,
        "Elite share",
        "The share of habitats, from the best down, that may survive into the next generation.",
        gt=0,
        le=1,
    )


@dataclass(frozen=True)
class BsaSettings(SwarmSettings):
    """The settings of backtracking search."""

    mix_rate: float = option(
        1.0, "Mix rate", "The largest share of a candidate's values that one trial changes.", gt=0, le=1
    )
    amplitude: float = option(
        3.0, "Step scale", "Steps are scaled by this times a standard normal number.", gt=0, le=10
    )


@dataclass(frozen=True)
class RandomSearchSettings(SwarmSettings):
    """The settings of random search."""

    reach: float = option(
        0.01,
        "Reach",
        "How far from the best so far a candidate may fall, as a share of the range; 1 is anywhere.",
        gt=0,
        le=1,
    )
