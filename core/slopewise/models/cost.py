"""About how much time and memory one model takes, on one core of the reference machine. This loads no torch."""

from itertools import pairwise
from typing import Any

# A descent's step passes each sample through each weight three times, and each weight through the optimizer.
_SAMPLE_BY_WEIGHT_S, _WEIGHT_S, _MEMBER_STEP_S = 8e-11, 1.2e-9, 3e-6
# A swarm's step passes each sample through each candidate's weights and activations, and moves each weight.
_SCORE_S, _ACTIVATE_S, _MOVE_S, _SWARM_STEP_S = 1.2e-11, 2.5e-9, 2.5e-8, 8e-5


def weight_count(settings: Any, inputs: int) -> int:
    """A network's weights, or those of an ensemble's networks."""
    if hasattr(settings, "layer_sizes"):
        return sum((below + 1) * above for below, above in pairwise(settings.layer_sizes(inputs)))
    return getattr(settings, "networks", 0) * 48 * inputs


def leaf_count(settings: Any) -> int:
    """The most leaves in a model's trees. Scoring pays for at least 63 a tree."""
    return getattr(settings, "trees", 0) * max(63, getattr(settings, "leaves", 252))


def descent_value_count(batch_size: int, nodes: int, weights: int) -> int:
    """The numbers that one member holds in a step."""
    return 2 * batch_size * nodes + 8 * weights


def full_batch_value_count(settings: Any, weights: int) -> int:
    """A swarm holds several copies of its population, and Levenberg-Marquardt of its square of weights."""
    return 8 * getattr(settings, "population", weights) * weights


def expected_steps(most: int, patience: int) -> int:
    """Training that stops on a plateau tends to do so after about four times its patience."""
    return min(most, 4 * patience) if patience else most


def descent_seconds(steps: int, batch_size: int, weights: int) -> float:
    return steps * (_MEMBER_STEP_S + weights * (batch_size * _SAMPLE_BY_WEIGHT_S + _WEIGHT_S))


def full_batch_seconds(settings: Any, samples: int, weights: int) -> float:
    """For a swarm, which scores its population, or for Levenberg-Marquardt, which does as much for each weight."""
    trials = getattr(settings, "population", weights)
    steps = expected_steps(settings.iterations, settings.patience)
    each = min(samples, settings.fitness_samples) * (weights * _SCORE_S + _ACTIVATE_S) + weights * _MOVE_S
    return steps * (_SWARM_STEP_S + trials * each)
