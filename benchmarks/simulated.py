"""Simulated samples for the engine's benchmarks, which must run with no geodata library."""

import numpy as np

from slopewise.models.base import TrainingSet


def simulated_samples(count: int, inputs: int, seed: int) -> TrainingSet:
    """Draw standardised factors, and labels from a non-linear function of them."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((count, inputs), np.float32)
    log_odds = x @ rng.normal(0, 0.4, inputs) + x[:, 0] * x[:, 1] + 2 * np.abs(x[:, 2]) - 1.6
    y = (log_odds > rng.logistic(size=count)).astype(np.float32)
    return TrainingSet(x, y, np.ones_like(y))


def rows_of(samples: TrainingSet, rows: np.ndarray | slice) -> TrainingSet:
    """Select some rows of a training set."""
    return TrainingSet(samples.x[rows], samples.y[rows], samples.weight[rows])
