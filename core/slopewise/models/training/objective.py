"""The weighted mean squared error of networks on one set of samples. The fitters add the ridge penalty to it."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.tensors import chunk_values, to_device
from slopewise.models.training.network import Network


class Objective:
    """One set of samples on the device, with weights that add up to 1.

    It is never padded to the size of another set. That would change the rounding of its sums, and a swarm turns the
    least difference into another result.
    """

    def __init__(self, network: Network, samples: TrainingSet, device: torch.device) -> None:
        self.network = network
        self.x = to_device(np.ascontiguousarray(samples.x.T), device)
        self.y = to_device(samples.y, device)
        self.weight = to_device(samples.weight, device)
        self.max_values = chunk_values(device)

    def error(self, weights: Tensor) -> Tensor:
        """Return the mean squared error of each member, for weights `(members, size)`."""
        score = self.network.scorer(weights)
        error = weights.new_zeros(len(weights))
        for x, y, weight in self.chunks(self.network.width * len(weights)):
            error.addmv_(self.network.squared_errors(score(x), x, y), weight)
        return error

    def chunks(self, values_each: int) -> list[tuple[Tensor, Tensor, Tensor]]:
        """Return the inputs, labels and weights in chunks whose work fits the cache or the memory."""
        rows = max(1, self.max_values // values_each)
        slices = (slice(start, start + rows) for start in range(0, len(self.y), rows))
        return [(self.x[:, chunk], self.y[chunk], self.weight[chunk]) for chunk in slices]


def member_errors(
    objectives: Sequence[Objective | None], weights: Tensor, members: list[int]
) -> NDArray[np.float64]:
    """Return the error of each of `members` on its own objective, and NaN for the rest.

    Members that share an objective are scored together.
    """
    errors = np.full(len(objectives), np.nan)
    for objective in filter(None, dict.fromkeys(objectives[member] for member in members)):
        sharing = [member for member in members if objectives[member] is objective]
        errors[sharing] = objective.error(weights[sharing]).tolist()
    return errors
