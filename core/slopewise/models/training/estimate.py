"""Estimates of a plan's time, from its cost, the size of the data and this machine. Importing this loads no torch."""

import math
import time
from functools import cache

import numpy as np

from slopewise.models.cost import (
    descent_seconds,
    expected_steps,
    full_batch_seconds,
)
from slopewise.models.registry import MODELS
from slopewise.models.training.plan import TrainingPlan
from slopewise.models.training.search_space import settings_at
from slopewise.optimizers import GRADIENT_OPTIMIZERS

# All times are seconds on the reference machine. The first is what `_probe_s` measures there.
_PROBE_S = 0.0016
_LAYER_STEP_S = 2e-5  # the interpreter's part in a step, whatever the number of members
_SPLIT_S, _TREE_S = 7e-8, 4e-4  # for each sample and input tried, and for each tree
_SCORE_WEIGHT_S, _SCORE_INPUT_S, _SCORE_LEAF_S = 3.5e-11, 1e-8, 1.5e-10
# The speed that each further core adds, as a share of the first core's.
_FURTHER_CORE = 0.7


def estimate_training_seconds(plan: TrainingPlan, samples: int, inputs: int, sets: int, cores: int) -> float:
    """Estimate the time on a CPU to tune and train a plan on `sets` training sets of about `samples` rows each."""
    seconds = 0.0
    if (tuning := plan.tuning) and (space := dict(tuning.space)):
        plan, swarm, folds = (
            plan.with_settings(settings_at(space, [0.5] * len(space))),
            tuning.swarm,
            tuning.settings.inner_folds,
        )
        fitness_samples = min(swarm.fitness_samples, round(samples * (1 - 1 / (folds if folds > 1 else 3))))
        seconds = swarm.iterations * _batch_seconds(
            plan, fitness_samples, inputs, sets * folds * swarm.population
        )
    seconds += _batch_seconds(plan, samples, inputs, sets)
    if MODELS[plan.model].overfits:
        seconds += _batch_seconds(plan, samples // 2, inputs, 2 * sets)
    return seconds * machine_slowdown() / (1 + _FURTHER_CORE * (cores - 1))


def estimate_scoring_seconds(plan: TrainingPlan, rows: int, inputs: int) -> float:
    """Estimate the time that the plan's trained model takes on a CPU to score `rows` rows."""
    cost = plan.cost(inputs)
    weights = cost.weights * cost.rounds
    return (
        rows
        * (inputs * _SCORE_INPUT_S + weights * _SCORE_WEIGHT_S + cost.leaves * _SCORE_LEAF_S)
        * machine_slowdown()
    )


@cache
def machine_slowdown() -> float:
    """Return this machine's time over the reference machine's, from a few milliseconds of small array operations."""
    return min(_probe_s() for _ in range(5)) / _PROBE_S


def _probe_s() -> float:
    """Time a fixed series of small array operations, in seconds."""
    weights, values = np.full((32, 32), 0.03, np.float32), np.ones((32, 64), np.float32)
    started = time.perf_counter()
    for _ in range(500):
        values = np.tanh(weights @ values + 1)
    return time.perf_counter() - started


def _batch_seconds(plan: TrainingPlan, samples: int, inputs: int, members: int) -> float:
    """Estimate the reference machine's time to train `members` models of an untuned plan together, on one core."""
    cost, optimizer = plan.cost(inputs), plan.optimizer_settings
    if plan.optimizer in GRADIENT_OPTIMIZERS:
        per_pass = math.ceil(samples / optimizer.batch_size)
        steps = expected_steps(optimizer.epochs * per_pass, optimizer.patience_steps)
        steps = (steps + cost.pretraining_epochs * per_pass) * cost.rounds
        overhead = steps * len(cost.layer_sizes) * _LAYER_STEP_S
        return members * descent_seconds(steps, optimizer.batch_size, cost.weights) + overhead
    if plan.optimizer:
        return members * full_batch_seconds(optimizer, samples, cost.weights)
    # A model that needs no optimizer costs at least one tree, and its weights train as the ensemble's do.
    tree = _TREE_S + min(samples, 20_000) * inputs * cost.split_share * _SPLIT_S
    return members * (max(1, cost.trees) * tree + descent_seconds(500, 128, cost.weights))
