"""The size of a model, and the time and memory that training it takes. Importing this loads no torch.

Each model states its size as a `ModelCost`, through `ModelSpec.cost`. Times are for one core of the reference
machine; `training.estimate` scales them to this one. Memory is counted in values of four bytes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from slopewise.optimizers.settings import LmSettings, SwarmSettings

# A descent's step passes each sample through each weight three times, and each weight through the optimizer.
_SAMPLE_BY_WEIGHT_S, _WEIGHT_S, _MEMBER_STEP_S = 8e-11, 1.2e-9, 3e-6
# A swarm's step passes each sample through each candidate's weights and activations, and moves each weight.
_SCORE_S, _ACTIVATE_S, _MOVE_S, _SWARM_STEP_S = 1.2e-11, 2.5e-9, 2.5e-8, 8e-5
# Trees are scored on words of this many bits, one for each leaf, and a tree takes at least one word.
_MIN_LEAVES = 63


@dataclass(frozen=True)
class ModelCost:
    """The sizes from which one model's time and memory are estimated. The defaults describe a linear model."""

    # The weights and biases that train at once, and the nodes in each layer of the network that holds them.
    weights: int = 0
    layer_sizes: tuple[int, ...] = ()
    # How many such networks are trained one after another, and all kept.
    rounds: int = 1
    # Passes over the samples that come before the optimizer's own.
    pretraining_epochs: int = 0
    trees: int = 0
    leaves_per_tree: int = 0
    # The share of the inputs that a tree examines at each split.
    split_share: float = 0.3

    @property
    def leaves(self) -> int:
        """The number of leaves that scoring pays for, over all the trees."""
        return self.trees * max(_MIN_LEAVES, self.leaves_per_tree)


def network_cost(layer_sizes: Sequence[int], rounds: int = 1, pretraining_epochs: int = 0) -> ModelCost:
    """Return the cost of a fully connected network, given the nodes in each layer from the inputs to the output.

    >>> network_cost([10, 8, 1]).weights
    97
    """
    weights = sum((below + 1) * above for below, above in pairwise(layer_sizes))
    return ModelCost(weights, tuple(layer_sizes), rounds, pretraining_epochs)


def default_cost(settings: Any, inputs: int) -> ModelCost:
    """Return the cost assumed for a model that declares none: that of a network with 32 hidden neurons."""
    return network_cost([inputs, 32, 1])


def descent_value_count(batch_size: int, nodes: int, weights: int) -> int:
    """Return how many values one network holds in memory during a step of gradient descent."""
    return 2 * batch_size * nodes + 8 * weights


def full_batch_value_count(settings: SwarmSettings | LmSettings, weights: int) -> int:
    """Return how many values a swarm or Levenberg-Marquardt holds in memory to train one network.

    A swarm keeps several copies of its population, and Levenberg-Marquardt of its square curvature matrix.
    """
    return 8 * _evaluations_per_step(settings, weights) * weights


def expected_steps(max_steps: int, patience: int) -> int:
    """Return the likely number of training steps. Early stopping tends to come after four times the patience."""
    return min(max_steps, 4 * patience) if patience else max_steps


def descent_seconds(steps: int, batch_size: int, weights: int) -> float:
    """Return the time that one network adds to `steps` steps of gradient descent."""
    return steps * (_MEMBER_STEP_S + weights * (batch_size * _SAMPLE_BY_WEIGHT_S + _WEIGHT_S))


def full_batch_seconds(settings: SwarmSettings | LmSettings, samples: int, weights: int) -> float:
    """Return the time that a swarm or Levenberg-Marquardt takes to train one network."""
    steps = expected_steps(settings.iterations, settings.patience)
    each = min(samples, settings.fitness_samples) * (weights * _SCORE_S + _ACTIVATE_S) + weights * _MOVE_S
    return steps * (_SWARM_STEP_S + _evaluations_per_step(settings, weights) * each)


def _evaluations_per_step(settings: SwarmSettings | LmSettings, weights: int) -> int:
    """Count the networks that one step scores. Levenberg-Marquardt does about one network's work for each weight."""
    return settings.population if isinstance(settings, SwarmSettings) else weights
